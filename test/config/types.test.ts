import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { handlerTypes } from '../../handlers/index.js';
import { catalog } from '../../src/app/catalog.js';
import { loadConfigWithItsTypes } from '../../src/app/load-types.js';
import { loadConfig } from '../../src/config/load.js';
import { sourceTypes } from '../../src/sources/index.js';
import { systemTypes } from '../../src/systems/index.js';
import { scratchFolder, writeConfig } from '../support/config.js';

const FLEET = { fleet: { type: 'file', path: 'fleet.json', poll: '1m' } };

it.each([
  ['systems', systemTypes],
  ['sources', sourceTypes],
  ['handlers', handlerTypes],
])('lists each of the %s under its own type', (section, loaders) => {
  expect(catalog[section].map(({ type }) => type)).toEqual(Object.keys(loaders));
});

it('reads a config with only its types as with all, the source that a poll implies too', async () => {
  const path = writeConfig(scratchFolder(), { systems: FLEET });

  const config = await loadConfigWithItsTypes(path);

  expect(config.sources.map(({ kind }) => kind.type)).toContain('poll');
  expect(config).toEqual(loadConfig(path, catalog));
});

it('reads a config from a pipe', async () => {
  const path = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', [path]);
  const writer = spawn('cp', [writeConfig(scratchFolder(), { systems: FLEET }), path]);
  onTestFinished(() => void writer.kill());

  expect((await loadConfigWithItsTypes(path)).systems).toMatchObject([{ name: 'fleet' }]);
});

it('names every type where one is misspelt', async () => {
  const path = writeConfig(scratchFolder(), { systems: { master: { type: 'slat' } } });

  await expect(loadConfigWithItsTypes(path)).rejects.toThrow(/"slat" is not one of .*salt, chef/);
});
