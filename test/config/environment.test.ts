import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, it, onTestFinished, vi } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { createParts } from '../../src/app/parts.js';
import { loadConfig } from '../../src/config/load.js';
import { evictWith } from '../../src/systems/chef/push/command.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { startSexton } from '../support/sexton.js';

const VARIABLES = {
  T_ADMIN: 'the-admin-token',
  T_REDIS: 'the-redis-password',
  T_HEADER: 'the-netbox-token',
  T_SHARED: 'the-shared-token',
  T_DOMAIN: 'example.test',
  T_CLOUD: 'unknown-to-the-config',
};

const ours = (environment: string) => environment.match(/\bT_\w+(?==)/g)?.sort();

function load() {
  for (const [name, value] of Object.entries(VARIABLES)) vi.stubEnv(name, value);
  const folder = scratchFolder();
  const command = ['sh', '-c', 'env >seen; echo \'["web1"]\''];
  const headers = { a: 'Token ${T_HEADER}', b: '${T_SHARED}', c: '${PATH}' };
  const path = writeConfig(folder, {
    adminToken: '${T_ADMIN}',
    redis: 'redis://:${T_REDIS}@127.0.0.1:1',
    domain: '${T_DOMAIN}',
    systems: {
      netbox: { type: 'http', url: 'http://127.0.0.1:1/', headers },
      fleet: { type: 'command', command, secrets: { T_SHARED: '${T_SHARED}' } },
    },
  });
  return { folder, config: loadConfig(path, catalog) };
}

it("gives a command inventory its own secrets, and none of the config's others", async () => {
  const { folder, config } = load();
  const parts = createParts(config, pino({ level: 'silent' }), (_lock, work) => work());
  onTestFinished(async () => void (await parts.close()));

  await parts.systems.get('fleet').inventory.list();

  const seen = readFileSync(join(folder, 'seen'), 'utf8');
  expect(ours(seen)).toEqual(['T_CLOUD', 'T_DOMAIN', 'T_SHARED']);
  expect(seen).toContain(`PATH=${process.env.PATH}\n`);
});

it('gives none to the command that evicts from Push Jobs', async () => {
  const evict = evictWith(['sh', '-c', 'env'], 30_000, { environment: load().config.programEnvironment });
  expect(ours(await evict('acme', 'web1'))).toEqual(['T_CLOUD', 'T_DOMAIN']);
});

it('gives none to the private Redis', async () => {
  const bin = scratchFolder();
  const wrapper = '#!/bin/sh\nenv >"$0.seen"\nPATH=${PATH#*:} exec redis-server "$@"\n';
  writeFileSync(join(bin, 'redis-server'), wrapper, { mode: 0o755 });
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  vi.stubEnv('T_ADMIN', VARIABLES.T_ADMIN);
  vi.stubEnv('T_CLOUD', VARIABLES.T_CLOUD);

  await startSexton({ adminToken: '${T_ADMIN}' });

  expect(ours(readFileSync(join(bin, 'redis-server.seen'), 'utf8'))).toEqual(['T_CLOUD']);
});
