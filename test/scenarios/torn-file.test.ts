import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { startService } from '../../src/app/service.js';
import { loadConfig } from '../../src/config/load.js';
import { mendTail } from '../../src/store/append-only.js';
import { apiAt } from '../support/api.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { isAlive, privateRedisPid, runCli } from '../support/processes.js';
import { destroyed, fleetOf } from '../support/world.js';

const TAIL = 'data/appendonlydir/appendonly.aof.1.incr.aof';
const BASE = 'data/appendonlydir/appendonly.aof.1.base.rdb';
const EXEC = '*1\r\n$4\r\nEXEC\r\n';
const ZEROS = '\0'.repeat(4096);
const log = pino({ level: 'silent' });

const original = mkdtempSync(join(tmpdir(), 'sexton-test-'));
let acknowledged: string[];
/** The file when the last acknowledgement was given, and the script's writes for one more event. */
let stored: string;
let next: string;

async function running<T>(folder: string, work: (sexton: ReturnType<typeof apiAt>) => Promise<T>) {
  const service = await startService(loadConfig(writeConfig(folder), catalog), { log, role: 'intake' });
  const redis = privateRedisPid(folder);
  try {
    return await work(apiAt(() => service.url));
  } finally {
    await service.stop();
    await expect.poll(() => isAlive(redis)).toBe(false);
  }
}

const read = (folder: string, file = TAIL) => readFileSync(join(folder, file), 'latin1');

function copyWith(content: string, file = TAIL) {
  const folder = scratchFolder();
  cpSync(join(original, 'data'), join(folder, 'data'), { recursive: true });
  writeFileSync(join(folder, file), content, 'latin1');
  return folder;
}

beforeAll(async () => {
  const service = await startService(loadConfig(writeConfig(original), catalog), { log, role: 'intake' });
  const sexton = apiAt(() => service.url);
  acknowledged = [];
  for (const machine of fleetOf(20)) acknowledged.push((await sexton.post(destroyed(machine)))[0].id);
  stored = read(original);
  await sexton.post(destroyed({ name: 'torn' }));
  const later = read(original).slice(stored.length);
  next = later.slice(0, later.indexOf(EXEC, later.indexOf('torn')) + EXEC.length);
  await service.stop();
});
afterAll(() => rmSync(original, { recursive: true, force: true, maxRetries: 10 }));

describe('a torn tail', () => {
  const inValue = () => next.slice(0, next.indexOf('instance.destroyed'));

  it.each([
    ['inside a value', inValue],
    ["between a script's writes", () => next.slice(0, -EXEC.length)],
    ['one byte short', () => next.slice(0, -1)],
    ['with zeros after a whole write', () => ZEROS],
    ['with zeros inside a value', () => inValue() + ZEROS],
  ])('heals %s, with all that was acknowledged and no part of the rest', async (_, tear) => {
    const folder = copyWith(stored + tear());

    const [later] = await running(folder, (sexton) => sexton.post(destroyed({ name: 'later' })));

    // The second start shows that what was written after the cut can be read too.
    await running(folder, async (sexton) => {
      for (const id of [...acknowledged, later.id]) expect((await sexton.event(id)).id).toBe(id);
      expect((await sexton.request('GET', '/api/v1/hosts/torn')).status).toBe(404);
    });
  });

  it('is cut back to a whole command wherever it ends', async () => {
    const folder = copyWith('');
    for (let length = 0; length < next.length; length += 7) {
      writeFileSync(join(folder, TAIL), next + next.slice(0, length) + ZEROS.slice(0, length % 2), 'latin1');
      await mendTail(join(folder, 'data'), log);
      const kept = read(folder).slice(next.length);
      expect(next.slice(kept.length)).toMatch(/^\*\d+\r\n\$/);
      expect(next.slice(kept.length + 1, length)).not.toMatch(/\r\n\*/);
    }
  });

  it('is found behind megabytes of commands, and a value of megabytes', async () => {
    const value = 'x'.repeat(3_000_000);
    const whole = `${stored.repeat(100)}*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$${value.length}\r\n${value}\r\n`;
    const folder = copyWith(`${whole}*3\r\n$3${ZEROS.repeat(300)}`);
    await mendTail(join(folder, 'data'), log);
    expect(read(folder).length).toBe(whole.length);
  });
});

describe('damage', () => {
  const overwritten = (text: string, part: string) => {
    const middle = text.length >> 1;
    return text.slice(0, middle) + part + text.slice(middle + part.length);
  };

  it.each([
    ['garbage in the middle', () => overwritten(stored, 'garbage'.repeat(100)), TAIL],
    ['zeros in the middle', () => overwritten(stored, ZEROS), TAIL],
    ['a length that reaches past the end', () => stored.replace(/\$\d{3}\r/, '$9999999\r'), TAIL],
    ['garbage over the last write', () => `${stored.slice(0, -7)}garbage`, TAIL],
    ['a command that does not exist', () => stored.replace(/HSET\r/i, 'HSEX\r'), TAIL],
    ['a damaged snapshot', () => overwritten(read(original, BASE), 'x'), BASE],
  ])('stops the start and changes nothing, with %s', async (_, damage, file) => {
    const folder = copyWith(damage(), file);

    const starting = startService(loadConfig(writeConfig(folder), catalog), { log });
    onTestFinished(async () => (await starting.catch(() => undefined))?.stop());

    await expect(starting).rejects.toThrow(/Nothing was changed. Copy .* restore it from a backup/);
    expect(read(folder, file)).toBe(damage());
  });

  it('is named by the command, with the file and the place', async () => {
    const folder = copyWith(`${stored}garbage${next}`);
    const { code, stderr } = await runCli(['serve', '--config', writeConfig(folder)]);
    expect(code).toBe(2);
    expect(stderr).toContain(`${join(folder, TAIL)} is damaged after byte ${stored.length}`);
  });
});
