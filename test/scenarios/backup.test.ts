import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { catalog, type Role, startService } from '../../src/service.js';
import { apiAt } from '../support/api.js';
import { ADMIN_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { BIN, isAlive, privateRedisPid, redisServer } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { web } from '../support/sweeps.js';
import { A, at, created, destroyed, recordsOf, startSystems, WEB1 } from '../support/world.js';

const [BACK_UP, PUT_IN_PLACE, TAKE_BACK] = [
  ...readFileSync('docs/redis.md', 'utf8').matchAll(/```sh\n(.*?)```/gs),
].map(([, commands]) => commands);

const recordsOfAll = (...machines: { name: string; addresses: string[] }[]) =>
  machines.flatMap(({ name, addresses }) => recordsOf(name, ...addresses)).sort();

function inventoryOf(machines: object[]) {
  const path = join(scratchFolder(), 'fleet.json');
  writeFileSync(path, JSON.stringify(machines));
  return { type: 'file', path };
}

it('restores the private Redis by the documented commands, and old work spares a machine born since', async () => {
  const { settings, inhabit, records } = await startSystems();
  const folder = scratchFolder();
  const successor = { ...A, name: WEB1, instanceId: 'successor' };
  const [living, ghost] = [web(2), web(3)];
  await inhabit(A, living, ghost);

  async function start(role: Role) {
    const base = settings({ log: { level: 'silent' }, sweep: { inventory: ['fleet'], scope: ['web*'] } });
    const systems = { ...base.systems, fleet: inventoryOf([successor, living]) };
    const config = loadConfig(writeConfig(folder, { ...base, systems }), catalog);
    const { url, stop } = await startService(config, { log: createLogger(config), role });
    onTestFinished(stop);
    const redis = privateRedisPid(folder);
    return {
      ...apiAt(() => url),
      url,
      stop: () => stop().then(() => expect.poll(() => isAlive(redis)).toBe(false)),
    };
  }

  function run(commands: string, url = '') {
    const places = { DATA: join(folder, 'data'), BACKUP: join(folder, 'backup.rdb') };
    const env = { PATH: process.env.PATH, SEXTON_URL: url, SEXTON_TOKEN: ADMIN_TOKEN, ...places };
    const sexton = `sexton() { "${process.execPath}" "${BIN}" "$@"; }`;
    return promisify(execFile)('sh', ['-ec', `${sexton}\n${commands}`], { env });
  }

  const before = await start('intake');
  await before.post([created(A, at(0)), created(ghost, at(0))]);
  const [death] = await before.post([destroyed(A, at(5)), destroyed(ghost, at(5))]);
  // Redis would wait 5 s for more replicas to ask for the same copy.
  await run('redis-cli -s "$DATA/redis.sock" config set repl-diskless-sync-delay 0');
  await run(BACK_UP);
  const [birth] = await before.post(created(successor, at(10)));
  await before.stop();

  await run(PUT_IN_PLACE);
  const intake = await start('intake');
  expect((await intake.event(death.id)).status).toBe('pending');
  expect((await intake.request('GET', `/api/v1/events/${birth.id}`)).status).toBe(404);
  expect((await run(TAKE_BACK, intake.url)).stdout).toContain(WEB1);
  await intake.stop();

  const sexton = await start('all');
  await sexton.untilIdle();
  expect((await sexton.event(death.id)).status).toBe('skipped');
  expect(await records()).toEqual(recordsOfAll(successor, living, ghost));

  await sexton.post(created(successor, at(10)), '?wait=30s');
  await sexton.post(destroyed(A, at(5)), '?wait=30s');
  const plan = await sexton.admin('POST', '/sweeps');
  await sexton.request('POST', '/api/v1/sweeps/apply?wait=30s', { body: plan });
  expect(await records()).toEqual(recordsOfAll(successor, living));
});

it('removes nothing when Redis comes back empty, learns the fleet again, and goes on working', async () => {
  const redis = await redisServer('--appendonly', 'no');
  const [{ settings, inhabit, records }] = await Promise.all([startSystems(), redis.start()]);
  const [listed, unlisted, doomed] = [{ ...web(1), instanceId: 'listed' }, web(2), web(3)];
  await inhabit(listed, unlisted, doomed);
  const base = settings({ redis: redis.url });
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
  expect(await sexton.status()).toMatchObject({ paused: false, pending: 0 });
  expect((await sexton.settle(destroyed(doomed))).status).toBe('done');
  expect(await records()).toEqual(recordsOfAll(listed, unlisted));
});
