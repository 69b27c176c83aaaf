import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { recipe } from '../handlers/http/harness.js';
import { scratchFolder, writeConfig } from '../support/config.js';

const PASSWORD = { '${ICINGA_PASSWORD}': 'icinga-password' };

function logged(path: string, text: string) {
  const lines: string[] = [];
  const config = loadConfig(path, catalog, { SEXTON_TOKEN: 'admin"token\n', TSIG: 'dHNpZy1zZWNyZXQ=' });
  createLogger(config, { write: (line) => lines.push(line) }).error({ error: `got ${text}.` }, 'it failed');
  return JSON.parse(lines[0]);
}

describe('the log', () => {
  it.each([
    'admin"token',
    'ops-token',
    'whsec_b2xkLXNlY3JldA==',
    'dHNpZy1zZWNyZXQ=',
    'salt-password',
    'redis-password',
  ])('blanks %s, should an error ever repeat it', (secret) => {
    expect(logged('test/fixtures/config/full.yaml', secret)).toEqual({
      level: 'error',
      time: expect.stringMatching(/Z$/),
      pid: process.pid,
      error: 'got [secret].',
      msg: 'it failed',
    });
  });

  it.runIf(existsSync('/dev/full'))(
    'neither ends nor holds up its process while the disk is full',
    async () => {
      const program = `
      import { setImmediate as nextTurn } from 'node:timers/promises';
      import { createLogger } from './dist/src/config/logger.js';
      const log = createLogger({ log: { level: 'info', format: 'json' }, secrets: [] });
      for (let line = 0; line < 20_000; line++) await nextTurn(log.info('x'.repeat(1000)));
      process.exit(7);`;
      const full = openSync('/dev/full', 'w');
      const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
        stdio: ['ignore', full],
      });
      closeSync(full);
      onTestFinished(() => void child.kill('SIGKILL'));

      expect(await once(child, 'exit')).toEqual([7, null]);
    },
  );

  it('blanks a Redis password as it is sent, and the whole of a secret that starts with another', () => {
    const path = writeConfig(scratchFolder(), {
      adminToken: 'pass@word',
      redis: 'redis://:pass%40word-2@redis',
    });
    expect(logged(path, 'pass@word-2').error).toBe('got [secret].');
  });
});

describe.each([
  ['a handler', (headers: object) => ({ handlers: { icinga: { ...recipe('icinga', PASSWORD), headers } } })],
  [
    'an inventory',
    (headers: object) => ({ systems: { fleet: { type: 'http', url: 'https://fleet.test', headers } } }),
  ],
])('with headers for %s, the log', (_, configWith) => {
  const errorWith = (headers: object, text: string) =>
    logged(writeConfig(scratchFolder(), configWith(headers)), text).error;

  it.each([
    ['X-HTTP-Method-Override', 'DELETE'],
    ['accept', 'application/json'],
    ['X-Requested-By', 'sexton'],
  ])('keeps the words of %s: %s', (name, value) => {
    expect(errorWith({ [name]: value }, value)).toBe(`got ${value}.`);
  });

  it.each([
    ['Authorization', 'Bearer abc-def-123', 'Bearer abc-def-123'],
    ['Authorization', 'Bearer abc-def-123', 'abc-def-123'],
    ['X-Accept-Key', 'sesame', 'sesame'],
    ['X-Requested-By', '${TSIG}', 'dHNpZy1zZWNyZXQ='],
  ])('blanks %s: %s, as %s', (name, value, text) => {
    expect(errorWith({ [name]: value }, text)).toBe('got [secret].');
  });
});
