import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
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

  it('blanks a Redis password as it is sent, and the whole of a secret that starts with another', () => {
    const path = writeConfig(scratchFolder(), {
      adminToken: 'pass@word',
      redis: 'redis://:pass%40word-2@redis',
    });
    expect(logged(path, 'pass@word-2').error).toBe('got [secret].');
  });
});

describe('a process that logs', () => {
  function start(file: string, body: string, sizeLimit = 'unlimited') {
    const program = `
      import { setImmediate as nextTurn } from 'node:timers/promises';
      import { createLogger } from './dist/src/config/logger.js';
      const log = createLogger({ log: { level: 'info', format: 'json' }, secrets: [] });
      ${body}`;
    const output = openSync(file, 'a');
    const command = [process.execPath, '--input-type=module', '-e', program];
    const child = spawn('sh', ['-c', `ulimit -f ${sizeLimit} && exec "$@"`, 'sh', ...command], {
      stdio: ['ignore', output, 'inherit', 'ipc'],
    });
    closeSync(output);
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }

  const flood = `for (let line = 0; line < 20_000; line++) await nextTurn(log.info('x'.repeat(1000)));`;

  it.each([1, 5000])(
    'writes each of its %i lines once, though it exits straight after them',
    async (count) => {
      const file = join(scratchFolder(), 'log');
      await once(
        start(file, `for (let n = 0; n < ${count}; n++) log.info({ n }, 'é'); process.exit();`),
        'exit',
      );

      const lines = readFileSync(file, 'utf8').trim().split('\n');
      // A write that is under way at the exit may land after the last one.
      const numbers = lines.map((line) => JSON.parse(line).n).sort((a, b) => a - b);
      expect(numbers).toEqual([...Array(count).keys()]);
    },
  );

  it.runIf(existsSync('/dev/full')).each([
    ['all along', flood],
    ['in its last burst', `for (let line = 0; line < 1000; line++) log.info('x'.repeat(200));`],
    ['when it is flushed', `log.info('stopped'); await new Promise((done) => log.flush(done));`],
    ['at its last line', `log.info('stopped');`],
  ])('is neither ended nor held up by a disk that is full %s', async (_, body) => {
    expect(await once(start('/dev/full', `${body} process.exit(7);`), 'exit')).toEqual([7, null]);
  });

  it('gives a reader that is behind every line, in order, if it flushes before it exits', async () => {
    const program = `
      import { createLogger } from './dist/src/config/logger.js';
      const log = createLogger({ log: { level: 'info', format: 'auto' }, secrets: [] });
      for (let n = 0; n < 5000; n++) log.info({ n }, 'x'.repeat(200));
      console.error('logged');
      await new Promise((done) => log.flush(done));
      process.exit();`;
    const child = spawn(process.execPath, ['--input-type=module', '-e', program]);
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stderr, 'data');

    const lines = (await text(child.stdout)).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).n)).toEqual([...Array(5000).keys()]);
  });

  it('writes the lines that have waited once there is room, with no new line to prompt it', async () => {
    const file = join(scratchFolder(), 'log');
    await once(start(file, `${flood} process.on('message', () => {}).send('logged');`, '8'), 'message');

    truncateSync(file);
    await expect.poll(() => readFileSync(file, 'utf8')).toContain('xxx');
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
