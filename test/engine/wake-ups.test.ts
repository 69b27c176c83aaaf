import { Queue } from 'bullmq';
import { pino } from 'pino';
import { describe, expect, it, onTestFinished } from 'vitest';
import { draftClaim } from '../../src/engine/intake/claims.js';
import { Queues } from '../../src/engine/scheduler/queues.js';
import { bareResult } from '../../src/model/results.js';
import { Store } from '../../src/store/store.js';
import { redisServer } from '../support/processes.js';
import { WEB1 } from '../support/world.js';

const log = pino({ level: 'silent' });

async function startRedis() {
  const redis = await redisServer('--appendfsync', 'no');
  await redis.start();
  return redis;
}

describe('a burst of deaths', () => {
  const hosts = Array.from({ length: 500 }, (_, index) => `node${index}`);
  const wakes = hosts.flatMap((host) => ['key', 'witness'].map((handler) => ({ handler, host })));

  function jobsOf(handler, { port }) {
    const queue = new Queue(handler, { connection: { host: '127.0.0.1', port }, prefix: '{sexton}:queue' });
    onTestFinished(() => queue.close());
    return queue.getWaiting();
  }

  it('wakes the verdict first, and the handlers even if the process is stopping', async () => {
    const redis = await startRedis();
    const queues = new Queues(redis.url, log);

    // A queue that has yet to connect would lose its head start.
    await expect
      .poll(() => Promise.all(['witness', 'key', 'other'].map((name) => queues.waitingJobs(name))))
      .toEqual([0, 0, 0]);

    void queues.wake(wakes);
    void queues.wake([{ handler: 'other', host: WEB1 }]);
    await queues.close();

    const [verdicts, plans] = await Promise.all([jobsOf('witness', redis), jobsOf('key', redis)]);
    const timesOf = (jobs) => jobs.map(({ timestamp }) => timestamp);
    expect([verdicts, plans].map((jobs) => jobs.flatMap(({ data }) => data.hosts).length)).toEqual([
      500, 500,
    ]);
    expect(Math.max(...timesOf(verdicts))).toBeLessThanOrEqual(Math.min(...timesOf(plans)));
  });
});

describe('a verdict', () => {
  async function storeWithDeath() {
    const options = { allowEviction: false, backlogLimit: 10, leaders: { cache: ['key'] } };
    const store = await Store.open({ address: (await startRedis()).url, ...options }, Date.now, log);
    onTestFinished(() => store.close());
    const death = draftClaim(
      { name: 'ops', uniqueNames: true },
      { type: 'instance.destroyed', name: WEB1, addresses: [] },
      { arrived: Date.now(), handlers: [{ name: 'key' }, { name: 'cache' }], hasWitnesses: true },
    );
    await store.filer.append([death]);

    /** Gives those that it wakes. */
    return async function end(handler, status) {
      const { lease, version } = await store.leases.begin(handler, WEB1);
      const outcome = { claims: [death.claim.id], result: bareResult(status), receipts: [] };
      const step = { outcome, wakesOthers: true, release: {} };
      const { wakes } = await store.leases.record(lease, version, step);
      return wakes.map((wake) => wake.handler).sort();
    };
  }

  it('leaves it to a pending handler to wake the one that comes after it', async () => {
    const end = await storeWithDeath();
    expect(await end('witness', 'done')).toEqual(['key']);
    expect(await end('key', 'done')).toEqual(['cache']);
  });

  it('wakes that one itself if the first is not pending', async () => {
    const end = await storeWithDeath();
    await end('key', 'failed');
    expect(await end('witness', 'done')).toEqual(['cache', 'key']);
  });
});
