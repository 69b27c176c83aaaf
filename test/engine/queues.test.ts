import { Queue } from 'bullmq';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { SECOND } from '../../src/model/time.js';
import { Leases } from '../../src/store/leases.js';
import { gate, startWithNotebooks, throwing } from '../support/notebook.js';
import { redisServer } from '../support/processes.js';
import { A, destroyed, WEB1 } from '../support/world.js';

const ADDRESS = '192.0.2.1';

/** One alone would not go through the queue. */
const TWO_DEATHS = [destroyed(A), destroyed({ name: 'web2' })];

async function startOnOwnRedis(settings = {}, ...options: string[]) {
  const redis = await redisServer(...options);
  await redis.start();
  return { redis, ...(await startWithNotebooks({ redis: redis.url, ...settings })) };
}

function queueOn(redis) {
  const queue = new Queue('book', {
    connection: { host: '127.0.0.1', port: redis.port },
    prefix: '{sexton}:queue',
  });
  onTestFinished(() => queue.close());
  return queue;
}

describe('the traps of the queue', () => {
  it("takes senders' ids that BullMQ would refuse or drop as job ids", async () => {
    const { sexton, book } = await startWithNotebooks();
    for (const id of ['a:b', 12345, 'web1.example.test']) {
      book.write('web1', ADDRESS);
      await sexton.post(
        ['web1', 'web2'].map((name) => ({ ...destroyed({ name }), id })),
        '?wait=30s',
      );
      expect(book.read('web1')).toEqual([]);
    }
  });

  it('loses no event that arrives while its host is worked on, and works on a host once at a time', async () => {
    const { sexton, book } = await startWithNotebooks();
    const stop = gate();
    book.write('web1', ADDRESS);
    book.beforeApply = stop.pass;
    await sexton.post(destroyed(A));
    await stop.reached;

    const [second] = await sexton.post(destroyed({ name: 'web1', instanceId: 'b' }));
    await sexton.settle(destroyed({ name: 'later' }));
    expect(book.calls.filter((call) => call.includes('web1'))).toHaveLength(2);
    stop.open();

    expect((await sexton.event(second.id, '?wait=30s')).status).toBe('done');
  });

  it('wakes open work by the timer when every job is lost', async () => {
    const { sexton, book, redis } = await startOnOwnRedis();
    const queue = queueOn(redis);
    await queue.pause();
    book.write('web1', ADDRESS);
    const [death] = await sexton.post(TWO_DEATHS);
    await expect.poll(() => queue.getJobCountByTypes('paused', 'waiting')).toBeGreaterThan(0);
    await redis.client.del(await redis.client.keys('{sexton}:queue:*'));

    sexton.advance(10 * SECOND);

    expect((await sexton.event(death.id, '?wait=30s')).status).toBe('done');
  });

  it('shows workers that are idle with a backlog in health', async () => {
    const { sexton, redis } = await startOnOwnRedis();
    const queue = queueOn(redis);
    await queue.pause();
    await sexton.post(TWO_DEATHS);
    const health = async () => (await sexton.request('GET', '/healthz')).body;

    await expect
      .poll(() => {
        sexton.advance(20 * SECOND);
        return health();
      })
      .toMatchObject({ error: { code: 'stalled' } });

    const [lone] = await sexton.post(destroyed({ name: 'lone' }));
    await expect
      .poll(async () => (await queue.getJobs(['paused', 'waiting'])).flatMap(({ data }) => data.hosts))
      .toContain(lone.name);
    expect(await health()).toMatchObject({ error: { code: 'stalled' } });

    await queue.resume();
    await expect.poll(health).toEqual({ status: 'ok' });
  });

  it('keeps working after Redis is flushed, and deletes nothing for lost history', async () => {
    const { sexton, book, redis } = await startOnOwnRedis();
    const stop = gate();
    book.write('web1', ADDRESS);
    book.beforePlan = stop.pass;
    await sexton.post(destroyed(A));
    await stop.reached;

    await redis.client.flushall();
    stop.open();
    book.beforePlan = () => {
      book.beforePlan = () => {};
      throwing(new Error('once, so that only the timer can finish it'))();
    };

    const deaths = await sexton.post([destroyed({ name: 'web2' }), destroyed({ name: 'web3' })], '?wait=30s');
    expect(deaths).toMatchObject([{ status: 'done' }, { status: 'done' }]);
    expect(book.read('web1')).toEqual([ADDRESS]);
  });

  it('keeps every key under one hash tag, and no finished job', async () => {
    const { sexton, book, redis } = await startOnOwnRedis();
    book.write('web1', ADDRESS);
    await sexton.post([{ ...destroyed(A), id: 'one' }, destroyed({ name: 'web2' })], '?wait=30s');

    expect((await redis.client.keys('*')).filter((key) => !key.startsWith('{sexton}:'))).toEqual([]);
    await expect.poll(() => redis.client.keys('{sexton}:queue:book:[0-9]*')).toEqual([]);
  });
});

describe('a lone host', () => {
  it('goes to an idle worker without a job', async () => {
    const { sexton, book, redis } = await startOnOwnRedis();
    await queueOn(redis).pause();
    book.write('web1', ADDRESS);

    expect((await sexton.settle(destroyed(A))).status).toBe('done');
    expect(await redis.client.keys('{sexton}:queue:book:[0-9]*')).toEqual([]);
  });

  it('keeps no lease that it gets while sexton is stopping', async () => {
    const { sexton, redis } = await startOnOwnRedis();
    const granted = gate();
    const { begin } = Leases.prototype;
    vi.spyOn(Leases.prototype, 'begin').mockImplementationOnce(async function (...given) {
      const grant = await begin.apply(this, given);
      await granted.pass();
      return grant;
    });
    await sexton.post(destroyed(A));
    await granted.reached;
    const lease = `{sexton}:flight:book:${WEB1}`;
    const token = await redis.client.get(lease);
    expect(token).not.toBeNull();
    const workers = async () => String(await redis.client.client('LIST')).includes('cmd=bzpopmin');
    await expect.poll(workers).toBe(true);

    const restarting = sexton.restart();
    await expect.poll(workers).toBe(false);
    granted.open();
    await restarting;

    expect(await redis.client.get(lease)).not.toBe(token);
  });

  it('goes to the queue, where any process can take it, while the worker is busy', async () => {
    const { sexton, book, redis } = await startOnOwnRedis();
    const queue = queueOn(redis);
    await queue.pause();
    const stop = gate();
    book.beforePlan = stop.pass;
    await sexton.post(destroyed(A));
    await stop.reached;

    await sexton.post(destroyed({ name: 'web2' }));

    await expect
      .poll(() => queue.getJobs(['paused', 'waiting']))
      .toMatchObject([{ data: { hosts: ['web2.example.test'] } }]);
    stop.open();
  });
});

describe('a Redis that is given by URL', () => {
  const evicting = ['--maxmemory-policy', 'allkeys-lru'];

  it('is refused if it evicts, unless the operator accepts that', async () => {
    await expect(startOnOwnRedis({}, ...evicting)).rejects.toThrow(
      /allkeys-lru.*set maxmemory-policy to noeviction/,
    );

    const { sexton } = await startOnOwnRedis({ allowEviction: true }, ...evicting);
    expect(sexton.logs.join('')).toContain('allkeys-lru');
  });

  it('is refused with neither an append-only file nor a replica, unless the operator accepts that', async () => {
    await expect(startOnOwnRedis({}, '--appendonly', 'no')).rejects.toThrow(
      /no replica.*"appendonly yes".*allowNoPersistence/,
    );

    const { sexton } = await startOnOwnRedis({ allowNoPersistence: true }, '--appendonly', 'no');
    expect(sexton.logs.join('')).toContain('appendonly off');
  });

  it.each([
    [['--appendfsync', 'everysec'], 'appendfsync everysec'],
    [['--rename-command', 'CONFIG', ''], 'cannot be read'],
  ])('gets a warning with %j', async (options, warning) => {
    const { sexton } = await startOnOwnRedis({}, ...options);
    expect(sexton.logs.filter((line) => line.includes('Redis may lose events')).join('')).toContain(warning);
  });

  it('gets no warning if it syncs every write, and is stamped with the format version', async () => {
    const { sexton, redis } = await startOnOwnRedis();
    expect(sexton.logs.join('')).not.toContain('"warn"');
    expect(await redis.client.hget('{sexton}:control', 'format')).toBe('2');
  });

  it('is refused if a later release wrote to it', async () => {
    const { sexton, redis } = await startOnOwnRedis();
    await redis.client.hset('{sexton}:control', 'format', 99);
    await expect(sexton.restart()).rejects.toThrow(/format 99/);
  });

  it('gets 503 for senders when it is out of memory', async () => {
    const { sexton, redis } = await startOnOwnRedis();
    await redis.client.config('SET', 'maxmemory', 1);

    expect((await sexton.hook(destroyed(A))).status).toBe(503);
    expect((await sexton.request('GET', '/readyz')).status).toBe(503);
  });
});
