import { describe, expect, it, onTestFinished } from 'vitest';
import { scratchFolder, writeConfig } from '../support/config.js';
import { isAlive, privateRedisPid, redisServer, serve, stopPrivateRedis } from '../support/processes.js';
import { A, at, destroyed, fleetOf, startSystems, WEB1 } from '../support/world.js';

async function setUp(settings = {}) {
  const systems = await startSystems();
  const folder = scratchFolder();
  const config = writeConfig(folder, systems.settings({ brake: { machines: 10_000 }, ...settings }));
  const killRedis = async () => {
    const pid = privateRedisPid(folder);
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => isAlive(pid)).toBe(false);
  };
  onTestFinished(async () => {
    // A killed sexton leaves its Redis running.
    await stopPrivateRedis(folder);
  });
  return { ...systems, folder, config, killRedis };
}

describe('an acknowledged event is never lost', () => {
  it.each(['cache.list', 'test.ping', 'cache.flush'])('when sexton is killed during %s', async (fun) => {
    const { config, folder, salt, inhabit, records } = await setUp();
    await inhabit(A);
    const first = await serve(config);
    const redis = privateRedisPid(folder);
    const call = salt.hold(fun);
    const [death] = await first.post(destroyed(A, at(5)));
    await call.reached;

    await first.end('SIGKILL');
    call.release();
    const second = await serve(config);

    const { status, results } = await second.event(death.id, '?wait=20s');
    expect(status).toBe('done');
    expect(results.map(({ changes }) => changes.length)).toEqual([0, 2, 1]);
    expect([await records(), salt.cacheOf(WEB1)]).toEqual([[], []]);
    expect(privateRedisPid(folder)).toBe(redis);
  });

  it('when sexton and Redis are killed again and again in the middle of a burst', async () => {
    const { config, salt, inhabit, records, killRedis } = await setUp();
    const fleet = fleetOf(400);
    await inhabit(...fleet);
    const unacknowledged = [...fleet];
    const acknowledged: string[] = [];
    let sexton = await serve(config);

    async function sendUntil(count: number) {
      while (acknowledged.length < count && unacknowledged.length > 0) {
        const machine = unacknowledged.shift();
        const answer = await sexton
          .hook({ ...destroyed(machine, at(5)), id: machine.name })
          .catch(() => undefined);
        if (answer?.status === 200) acknowledged.push(answer.body.events[0].id);
        else unacknowledged.push(machine);
      }
    }
    const sending = Promise.all(Array.from({ length: 8 }, () => sendUntil(fleet.length)));

    for (const [count, victims] of [
      [40, ['sexton']],
      [120, ['redis']],
      [200, ['sexton', 'redis']],
      [300, ['redis', 'sexton']],
    ]) {
      await expect.poll(() => acknowledged.length, { interval: 1 }).toBeGreaterThan(count);
      for (const victim of victims) await (victim === 'redis' ? killRedis() : sexton.end('SIGKILL'));
      if (victims.includes('sexton')) sexton = await serve(config);
    }
    await sending;
    await expect.poll(async () => (await sexton.request('GET', '/readyz')).status).toBe(200);
    await sexton.untilIdle();

    const statuses = await Promise.all(acknowledged.map(async (id) => (await sexton.event(id)).status));
    expect(statuses).toEqual(fleet.map(() => 'done'));
    expect(await records()).toEqual([]);
    expect(fleet.flatMap(({ name }) => salt.cacheOf(name))).toEqual([]);
  }, 150_000);

  it('when it is told to stop with work in flight, which it finishes first', async () => {
    const { config, folder, salt, inhabit } = await setUp();
    await inhabit(A);
    const sexton = await serve(config);
    const redis = privateRedisPid(folder);
    const flush = salt.hold('cache.flush');
    const waiting = sexton.post(destroyed(A, at(5)), '?wait=30s');
    await flush.reached;

    const ended = sexton.end('SIGTERM');
    await expect.poll(() => sexton.logs.map(({ msg }) => msg)).toContain('stopping');
    flush.release();

    expect(await waiting).toMatchObject([{ status: 'done' }]);
    expect([await ended, sexton.stderr()]).toEqual([0, '']);
    await expect.poll(() => isAlive(redis)).toBe(false);
  });

  it('when intake and worker are separate processes on one private Redis', async () => {
    const { config, inhabit, records } = await setUp();
    await inhabit(A);
    const [intake, idle] = await Promise.all([
      serve(config, '--role', 'intake'),
      serve(config, '--role', 'intake'),
    ]);
    const [death] = await intake.post(destroyed(A, at(5)));
    await idle.end('SIGTERM');
    expect((await intake.event(death.id)).status).toBe('pending');

    await serve(config, '--role', 'worker');

    expect((await intake.event(death.id, '?wait=30s')).status).toBe('done');
    expect(await records()).toEqual([]);
  });
});

describe('while Redis is away', () => {
  async function expectRefusal(sexton) {
    const { status, headers, body } = await sexton.hook(destroyed({ name: 'refused' }));
    expect([status, headers.get('retry-after'), body.error.code]).toEqual([503, '5', 'unavailable']);
    expect((await sexton.request('GET', '/readyz')).status).toBe(503);
    expect((await sexton.request('GET', '/healthz')).status).toBe(200);
    return body.error.message;
  }

  async function expectRecovery(sexton, records) {
    await expect.poll(async () => (await sexton.request('GET', '/readyz')).status).toBe(200);
    // One alone would not show that the queues are back.
    const deaths = await sexton.post([destroyed(A, at(5)), destroyed({ name: 'web2' })], '?wait=30s');
    expect(deaths).toMatchObject([{ status: 'done' }, { status: 'done' }]);
    expect(await records()).toEqual([]);
    expect(sexton.stderr()).toBe('');
  }

  it('it answers 503 from the start if Redis was never there, and works once it comes', async () => {
    const redis = await redisServer();
    const { config, inhabit, records } = await setUp({ redis: redis.url });
    await inhabit(A);
    const sexton = await serve(config);
    await expectRefusal(sexton);

    await redis.start();

    await expectRecovery(sexton, records);
    expect((await sexton.request('GET', '/api/v1/hosts/refused')).status).toBe(404);
  });

  it('it answers 503 after Redis was killed, and its workers take up work again', async () => {
    const redis = await redisServer();
    await redis.start();
    const { config, inhabit, records } = await setUp({ redis: redis.url });
    await inhabit(A);
    const sexton = await serve(config);
    await sexton.settle(destroyed({ name: 'warm' }));
    await redis.kill();
    await expectRefusal(sexton);

    await redis.start();

    await expectRecovery(sexton, records);
  });

  it('it answers 503 by its own deadline when Redis hangs', async () => {
    const redis = await redisServer();
    await redis.start();
    const { config, inhabit, records } = await setUp({ redis: redis.url });
    await inhabit(A);
    const sexton = await serve(config);
    redis.signal('SIGSTOP');
    expect(await expectRefusal(sexton)).toBe('Redis did not answer within 2.4 s');

    redis.signal('SIGCONT');

    await expectRecovery(sexton, records);
  });

  it('it still stops when told to', async () => {
    const redis = await redisServer();
    const { config } = await setUp({ redis: redis.url });
    const sexton = await serve(config);

    expect([await sexton.end('SIGTERM'), sexton.stderr()]).toEqual([0, '']);
  });
});
