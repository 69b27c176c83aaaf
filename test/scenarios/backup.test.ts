import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { catalog, type Role, startService } from '../../src/service.js';
import { apiAt } from '../support/api.js';
import { ADMIN_TOKEN, DOMAIN, scratchFolder, writeConfig } from '../support/config.js';
import { BIN, isAlive, privateRedisPid, redisServer } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { web } from '../support/sweeps.js';
import { A, at, created, destroyed, recordsOf, startSystems, WEB1 } from '../support/world.js';

const [BACK_UP, PUT_IN_PLACE, TAKE_BACK, ANNOUNCE] = [
  ...readFileSync('docs/redis.md', 'utf8').matchAll(/```sh\n(.*?)```/gs),
].map(([, commands]) => commands);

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
  const places = {
    DATA: join(folder, 'data'),
    BACKUP: join(folder, 'backup.rdb'),
    LIVING: join(folder, 'living.jsonl'),
    SOURCE: 'ops',
  };

  async function start(role: Role, changes: object = {}) {
    const logs: string[] = [];
    const path = writeConfig(folder, { ...settings, log: { format: 'json' }, ...changes });
    const config = loadConfig(path, catalog);
    const log = createLogger(config, { write: (line) => logs.push(line) });
    const { url, stop } = await startService(config, { log, role });
    onTestFinished(stop);
    const redis = privateRedisPid(folder);
    return {
      ...apiAt(() => url),
      url,
      logs,
      stop: () => stop().then(() => expect.poll(() => isAlive(redis)).toBe(false)),
    };
  }

  async function run(commands: string, url = '') {
    const env = { PATH: process.env.PATH, SEXTON_URL: url, SEXTON_TOKEN: ADMIN_TOKEN, ...places };
    const sexton = `sexton() { "${process.execPath}" "${BIN}" "$@"; }`;
    return (await promisify(execFile)('sh', ['-ec', `${sexton}\n${commands}`], { env })).stdout;
  }

  async function backUp() {
    // Redis would wait 5 s for more replicas to ask for the same copy.
    await run('redis-cli -s "$DATA/redis.sock" config set repl-diskless-sync-delay 0');
    await run(BACK_UP);
  }

  function announce(machines: object[], url: string) {
    const now = new Date().toISOString();
    writeFileSync(places.LIVING, machines.map((one) => `${JSON.stringify(created(one, now))}\n`).join(''));
    return run(ANNOUNCE, url);
  }

  return { start, run, backUp, announce };
}

it('restores the private Redis by the documented commands, and old work spares a machine born since', async () => {
  const { settings, inhabit, records } = await startSystems();
  const successor = { ...A, name: WEB1, instanceId: 'successor' };
  const [living, ghost] = [web(2), web(3)];
  await inhabit(A, living, ghost);
  const { start, run, backUp, announce } = siteOf(settings());

  const before = await start('intake');
  expect(before.logs.join()).toContain('starting a new ledger');
  await before.post([created(A, at(0)), created(ghost, at(0))]);
  const [death] = await before.post([destroyed(A, at(5)), destroyed(ghost, at(5))]);
  await backUp();
  const [birth] = await before.post(created(successor, at(10)));
  await before.stop();

  // As on a new machine.
  await run('rm -r "$DATA"');
  await run(PUT_IN_PLACE);
  const intake = await start('intake');
  expect(intake.logs.join()).not.toContain('starting a new ledger');
  expect((await intake.event(death.id)).status).toBe('pending');
  expect((await intake.request('GET', `/api/v1/events/${birth.id}`)).status).toBe(404);
  expect(await run(TAKE_BACK, intake.url)).toContain(WEB1);
  await intake.stop();

  const rehearsal = await start('all', { dryRun: true });
  await announce([successor], rehearsal.url);
  await rehearsal.stop();

  const sexton = await start('all', {
    systems: { ...settings().systems, fleet: inventoryOf([successor, living]) },
    sweep: { inventory: ['fleet'], scope: ['web*'] },
  });
  await sexton.untilIdle();
  expect((await sexton.event(death.id)).status).toBe('skipped');
  expect(await records()).toEqual(recordsOfAll(successor, living, ghost));

  await sexton.post(destroyed(A, at(5)), '?wait=30s');
  const plan = await sexton.admin('POST', '/sweeps');
  await sexton.request('POST', '/api/v1/sweeps/apply?wait=30s', { body: plan });
  expect(await records()).toEqual(recordsOfAll(successor, living));
});

it.each(['ops', 'other'])(
  'writes no old address back after a restore, of machines that "%s" announced',
  async (source) => {
    const { settings, records } = await startSystems();
    const { start, run, backUp, announce } = siteOf(settings());
    const machine = (name: string, instanceId: string, last: number) => ({
      name: `${name}.${DOMAIN}`,
      instanceId,
      addresses: [`192.0.2.${last}`],
    });
    const [born, restarted, moved] = [11, 12, 13].map((last) => machine('db', 'i-db', last));
    const [dead, successor] = [machine('app', 'i-dead', 21), machine('app', 'i-successor', 22)];
    const tell = (sexton, events: object[]) =>
      sexton.request('POST', `/api/v1/events?source=${source}&wait=30s`, { body: events });

    const before = await start('all');
    await tell(before, [created(born, at(0)), created(restarted, at(5)), created(dead, at(0))]);
    await backUp();
    await tell(before, [created(moved, at(10)), destroyed(dead, at(10)), created(successor, at(15))]);
    expect(await records()).toEqual(recordsOfAll(moved, successor));
    await before.stop();

    await run(PUT_IN_PLACE);
    const rehearsal = await start('all', { dryRun: true });
    const plans = await announce([moved, successor], rehearsal.url);
    const wouldAdd = plans.match(/(?<=would add \S+ A )\S+/g) ?? [];
    expect(wouldAdd).toEqual(source === 'ops' ? [] : dead.addresses);
    if (wouldAdd.length > 0)
      await run('sexton retire app --instance-id i-dead --wait || [ $? = 3 ]', rehearsal.url);
    await rehearsal.stop();

    const sexton = await start('all');
    const now = new Date().toISOString();
    await tell(sexton, [created(moved, now), created(successor, now), destroyed(dead, at(10))]);
    await sexton.untilIdle();
    expect(await records()).toEqual(recordsOfAll(moved, successor));
  },
);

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
  expect(sexton.logs.filter((line) => line.includes('Redis came back empty'))).toHaveLength(1);
  expect(await sexton.status()).toMatchObject({ paused: false, pending: 0 });
  expect((await sexton.settle(destroyed(doomed))).status).toBe('done');
  expect(await records()).toEqual(recordsOfAll(listed, unlisted));
});
