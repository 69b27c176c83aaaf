import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { type Role, startService } from '../../src/app/service.js';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { DAY, MINUTE } from '../../src/model/time.js';
import { apiAt } from '../support/api.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { startDnsSystem } from '../support/dns-only.js';
import { isAlive, privateRedisPid, redisServer } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { web } from '../support/sweeps.js';
import { A, B, created, destroyed, recordsOf, startSystems, WEB1 } from '../support/world.js';

const [BACK_UP, PUT_IN_PLACE] = [
  ...readFileSync('docs/guides/redis.md', 'utf8').matchAll(/```sh\n(.*?)```/gs),
].map(([, commands]) => commands);

const AT_WEB1 = recordsOf(WEB1, ...A.addresses);
const SUCCESSOR = { ...B, addresses: A.addresses };
const ago = (age: number) => new Date(Date.now() - age).toISOString();

const recordsOfAll = (...machines: { name: string; addresses: string[] }[]) =>
  machines.flatMap(({ name, addresses }) => recordsOf(name, ...addresses)).sort();

function inventoryOf(machines: object[]) {
  const path = join(scratchFolder(), 'fleet.json');
  writeFileSync(path, JSON.stringify(machines));
  return { type: 'file', path };
}

/** Starts and stops sexton on one private Redis, and runs the page's commands against it. */
function siteOf(settings: object) {
  const folder = scratchFolder();
  const places = { DATA: join(folder, 'data'), BACKUP: join(folder, 'backup.rdb') };

  /** Its clock is `age` behind. */
  async function start(role: Role, age = 0) {
    const config = loadConfig(writeConfig(folder, { ...settings, log: { level: 'silent' } }), catalog);
    const now = () => Date.now() - age;
    const { url, stop } = await startService(config, { log: createLogger(config), role, now });
    onTestFinished(stop);
    const redis = privateRedisPid(folder);
    return {
      ...apiAt(() => url),
      stop: () => stop().then(() => expect.poll(() => isAlive(redis)).toBe(false)),
    };
  }

  const run = (commands: string) =>
    promisify(execFile)('sh', ['-ec', commands], { env: { PATH: process.env.PATH, ...places } });

  async function backUp() {
    // Redis would wait 5 s for more replicas to ask for the same copy.
    await run('redis-cli -s "$DATA/redis.sock" config set repl-diskless-sync-delay 0');
    await run(BACK_UP);
  }

  /** Leaves a backup that has A's death pending, and lacks the successor that came after it. */
  async function backUpWithDeathPending(age: number) {
    const before = await start('intake', age);
    const [, death] = await before.post([created(A, ago(age + 9 * MINUTE)), destroyed(A, ago(age + MINUTE))]);
    await backUp();
    await before.post(created(SUCCESSOR, ago(age)));
    await before.stop();
    return death;
  }

  return { start, run, backUpWithDeathPending };
}

describe('a backup with a death pending, whose name and address a successor has by now', () => {
  it.each([
    ['from yesterday', DAY, ''],
    ['from a moment ago', 0, ''],
    ['from a moment ago, on a new machine', 0, 'rm -r "$DATA"'],
  ])('removes nothing when it is %s', async (_, age, before) => {
    const { settings, plant, records } = await startDnsSystem();
    const fresh = web(2);
    await plant(...AT_WEB1, ...recordsOfAll(fresh));
    const { start, run, backUpWithDeathPending } = siteOf(settings());
    const death = await backUpWithDeathPending(age);

    await run(`${before}\n${PUT_IN_PLACE}`);
    const sexton = await start('all');

    expect((await sexton.event(death.id, '?wait=30s')).results).toMatchObject([
      { status: 'held', reason: expect.stringContaining('went back in time') },
    ]);
    expect((await sexton.settle(destroyed(fresh))).status).toBe('done');
    expect(await records()).toEqual(AT_WEB1);
  });

  it.each([
    ['spares a successor that answers', { alive: true, ...SUCCESSOR }, 'done', AT_WEB1],
    [
      'cleans a machine whose minion is still there, and silent',
      { ...A, writtenAt: Date.now() - 2 * DAY },
      'done',
      [],
    ],
    ['holds where only old cache is left', { key: 'none' }, 'held', AT_WEB1],
  ])('%s, by a fresh verdict', async (_, minion, status, left) => {
    const { settings, salt, plant, records } = await startSystems();
    salt.setRunner(true);
    await plant(...AT_WEB1);
    salt.addMinion(WEB1, minion);
    const { start, run, backUpWithDeathPending } = siteOf(settings());
    const death = await backUpWithDeathPending(DAY);

    await run(PUT_IN_PLACE);
    const sexton = await start('all');

    expect([(await sexton.event(death.id, '?wait=30s')).status, await records()]).toEqual([status, left]);
  });

  it('removes nothing when it is of format 1, which has no heartbeat', async () => {
    const { settings, plant, records } = await startDnsSystem();
    await plant(...AT_WEB1);
    const { start, run } = siteOf(settings());
    const before = await start('intake');
    const [death] = await before.post(destroyed(A));
    await run(`redis-cli -s "$DATA/redis.sock" config set repl-diskless-sync-delay 0
      redis-cli -s "$DATA/redis.sock" hdel '{sexton}:control' beats workedAt\n${BACK_UP}`);
    await before.stop();

    await run(PUT_IN_PLACE);
    const sexton = await start('all');

    expect([(await sexton.event(death.id, '?wait=30s')).status, await records()]).toEqual(['held', AT_WEB1]);
  });

  it('is noticed by a process that runs on while its Redis is restored', async () => {
    const redis = await redisServer('--appendonly', 'yes', '--appendfsync', 'always');
    const [{ settings, plant, records }] = await Promise.all([startDnsSystem(), redis.start()]);
    await plant(...AT_WEB1);
    const sexton = await startSexton(settings({ redis: redis.url }));
    await sexton.admin('POST', '/pause');
    const [death] = await sexton.post(destroyed(A));
    const { dir } = Object.fromEntries([await redis.client.config('GET', 'dir')]);
    const copy = scratchFolder();
    cpSync(dir, copy, { recursive: true });
    await sexton.restart();

    await redis.kill();
    cpSync(copy, dir, { recursive: true });
    await redis.start();
    await expect.poll(async () => (await sexton.request('POST', '/api/v1/resume')).status).toBe(200);

    expect([(await sexton.event(death.id, '?wait=30s')).status, await records()]).toEqual(['held', AT_WEB1]);
  });
});

it.each([
  [14 * MINUTE, 'done'],
  [16 * MINUTE, 'held'],
])(
  'work that was owed before sexton was away for %i ms ends %s, and a release finishes it',
  async (away, status) => {
    const { settings, plant, records } = await startDnsSystem();
    await plant(...AT_WEB1);
    const { start } = siteOf(settings());
    const before = await start('intake', away);
    const [death] = await before.post(destroyed(A));
    await before.stop();

    const sexton = await start('all');

    expect((await sexton.event(death.id, '?wait=30s')).status).toBe(status);
    await sexton.admin('POST', '/release?wait=30s');
    expect(await records()).toEqual([]);
  },
);

it('removes nothing when Redis comes back empty, learns the fleet again, and goes on working', async () => {
  const redis = await redisServer('--appendonly', 'no');
  const [{ settings, inhabit, records }] = await Promise.all([startSystems(), redis.start()]);
  const [listed, unlisted, doomed] = [{ ...web(1), instanceId: 'listed' }, web(2), web(3)];
  await inhabit(listed, unlisted, doomed);
  const base = settings({ redis: redis.url, allowNoPersistence: true });
  const fleet = { ...inventoryOf([listed]), poll: '100ms' };
  const sexton = await startSexton({ ...base, systems: { ...base.systems, fleet } });
  const isKnown = async ({ name }) => (await sexton.request('GET', `/api/v1/hosts/${name}`)).status === 200;
  await expect.poll(() => isKnown(listed)).toBe(true);
  await sexton.admin('POST', '/pause');
  await sexton.post(destroyed(unlisted));

  await redis.kill();
  await redis.start();

  await expect.poll(() => isKnown(listed)).toBe(true);
  expect(await isKnown(unlisted)).toBe(false);
  await expect.poll(() => sexton.status()).toMatchObject({ paused: true, pending: 0 });
  expect(sexton.logs.filter((line) => line.includes('Redis came back empty'))).toHaveLength(1);
  await sexton.admin('POST', '/resume');
  expect((await sexton.settle(destroyed(doomed))).status).toBe('done');
  expect(await records()).toEqual(recordsOfAll(listed, unlisted));
});
