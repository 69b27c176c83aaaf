import { pino } from 'pino';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { draftClaim } from '../../src/engine/intake/claims.js';
import { PermanentError } from '../../src/model/errors.js';
import { CROWDED } from '../../src/model/host.js';
import { keys } from '../../src/store/keys.js';
import { Store } from '../../src/store/store.js';
import { startWithNotebooks, throwing } from '../support/notebook.js';
import { redisServer } from '../support/processes.js';
import { redisOf } from '../support/redis-work.js';
import { A, at, B, created, destroyed, WEB1 } from '../support/world.js';

const LIMIT = 20;
const deathOf = (n: number) => destroyed({ name: 'web1', instanceId: `i-${n}` });
/** The first events of a name do not count, as it is not crowded yet. */
const enoughOf = <T>(eventOf: (n: number) => T) =>
  Array.from({ length: CROWDED + 1 + LIMIT }, (_, n) => eventOf(n));

/** Work is paused, so that none of the events ends. */
async function startWith(events: object[]) {
  const world = await startWithNotebooks({ eventsPerName: LIMIT });
  await world.sexton.admin('POST', '/pause');
  await world.sexton.post(events);
  return world;
}

function counterOfEventsAtHand(sexton) {
  const redis = redisOf(sexton);
  return async () => Number(await redis.hget(keys.host(WEB1), 'n'));
}

describe('a name at its limit', () => {
  it("asks the sender to come back, and stores the other names' events", async () => {
    const { sexton } = await startWith(enoughOf(deathOf));

    const { status, headers, body } = await sexton.hook([
      created(A, at(0)),
      created({ ...B, name: 'db1' }, at(0)),
      { ...created({ name: 'db1', instanceId: 'c' }), id: 'once' },
    ]);

    expect([status, headers.get('retry-after')]).toEqual([503, '5']);
    expect(body.error.message).toContain(`${WEB1} is at its limit of eventsPerName`);
    expect((await sexton.host('web1')).events).toHaveLength(CROWDED + 1 + LIMIT);
    expect((await sexton.host('db1')).events.map(({ type }) => type)).toEqual([
      'instance.created',
      'instance.created',
    ]);
  });

  it('stores nothing of a refused request that has an event with neither an id nor a time', async () => {
    const { sexton } = await startWith(enoughOf(deathOf));

    const { status } = await sexton.hook([
      destroyed({ name: 'db1' }),
      { ...created({ ...B, name: 'db1' }), id: 'once' },
      created(A, at(0)),
    ]);

    expect(status).toBe(503);
    expect((await sexton.admin('GET', '/search?q=db1')).hosts).toEqual([]);
  });

  it('takes the refused event once its work has ended', async () => {
    const { sexton } = await startWith(enoughOf(deathOf));
    const birth = { ...created(A), id: 'once' };
    expect((await sexton.hook(birth)).status).toBe(503);

    await sexton.admin('POST', '/resume');

    await expect
      .poll(async () => (await sexton.hook(birth)).body.events)
      .toMatchObject([{ duplicate: false }]);
  });

  it("still takes duplicates, sightings, its machines' deaths and an operator's command", async () => {
    const birth = { ...created(A, at(0)), id: 'once' };
    const { sexton } = await startWith([birth, ...enoughOf(deathOf)]);
    expect((await sexton.hook(destroyed({ name: 'web1' }))).status).toBe(503);

    expect(await sexton.post([birth, { type: 'node.seen', ...A }, destroyed(A)])).toMatchObject([
      { duplicate: true },
      { status: 'skipped' },
      { status: 'pending' },
    ]);
    expect((await sexton.admin('DELETE', '/hosts/web1')).events).toHaveLength(1);
  });

  it("refuses neither a source that listens nor sexton's own writes", async () => {
    const redis = await redisServer('--appendfsync', 'no');
    await redis.start();
    const options = { allowEviction: false, backlogLimit: 1000, eventsPerName: LIMIT, leaders: {} };
    const log = pino({ level: 'silent' });
    const store = await Store.open({ address: redis.url, ...options }, Date.now, log);
    onTestFinished(() => store.close());
    const claimOf = (n: number) =>
      draftClaim(
        { name: 'ops', uniqueNames: true },
        { type: 'instance.destroyed', name: WEB1, instanceId: `i-${n}`, addresses: [] },
        { arrived: Date.now(), handlers: [{ name: 'dns' }] },
      );
    await store.filer.append(enoughOf(claimOf), 'sender');
    const hostsFor = async (n: number, bearer) =>
      (await store.filer.append([claimOf(n)], bearer)).filings[0].hosts;

    expect(await hostsFor(100, 'sender')).toEqual([]);
    expect(await hostsFor(101, 'listener')).toEqual([WEB1]);
    expect(await hostsFor(102, 'own')).toEqual([WEB1]);
  });
});

it.each([
  ['repeats', () => deathOf(0)],
  ['sightings', (n: number) => ({ type: 'node.seen', name: 'web1', addresses: [`192.0.2.${n + 1}`] })],
])('does not fill a name with %s', async (_, eventOf) => {
  const { sexton } = await startWith(enoughOf(eventOf));
  expect((await sexton.hook(created(B))).status).toBe(200);
});

it.each([
  ['repeats', () => destroyed({ name: 'web1' }, at(5))],
  ["repeats of its machine's death", () => deathOf(0)],
  ['sightings', (n: number) => ({ type: 'node.seen', name: 'web1', addresses: [`192.0.2.${n + 1}`] })],
])('refuses %s at a higher limit, and still takes what is new', async (_, eventOf) => {
  const { sexton } = await startWith([
    created(A, at(0)),
    ...Array.from({ length: 4 * LIMIT }, (_, n) => eventOf(n)),
  ]);

  const { status, body } = await sexton.hook(eventOf(100));

  expect([status, body.error?.message]).toEqual([503, expect.stringContaining('too many events at hand')]);
  expect((await sexton.hook(created(B))).status).toBe(200);
});

it.each([
  ['dated', destroyed(A, at(5))],
  ['undated', destroyed(A)],
])('has room again after %s repeats that shared one clean-up, and does not clean twice', async (_, death) => {
  const { sexton, book } = await startWithNotebooks({ eventsPerName: LIMIT });
  const atHand = counterOfEventsAtHand(sexton);
  book.write('web1', '192.0.2.1');
  await sexton.admin('POST', '/pause');
  await sexton.post(Array(4 * LIMIT).fill(death));
  await sexton.admin('POST', '/resume');

  await expect.poll(atHand).toBeLessThan(CROWDED);
  expect(book.read('web1')).toEqual([]);

  book.write('web1', '192.0.2.1');
  await sexton.admin('POST', '/pause');
  const [repeat] = await sexton.post(death);
  expect(await atHand()).toBeLessThan(CROWDED);
  await sexton.admin('POST', '/resume');
  await sexton.untilIdle();
  expect([(await sexton.event(repeat.id)).status, book.read('web1')]).toEqual(['done', ['192.0.2.1']]);
});

it('has room again after repeats of a death that was first only rehearsed', async () => {
  const { sexton, book } = await startWithNotebooks({ eventsPerName: LIMIT, dryRun: true });
  book.write('web1', '192.0.2.1');
  await sexton.settle(destroyed(A, at(1)));
  await sexton.restart({ dryRun: false });
  await sexton.settle(destroyed(A, at(2)));

  await sexton.post(Array(4 * LIMIT).fill(destroyed(A, at(3))));

  await expect.poll(counterOfEventsAtHand(sexton)).toBeLessThan(CROWDED);
});

it.each([2, 3])(
  'remembers that death %d of three was skipped, when its repeats are archived',
  async (minute) => {
    const { sexton, book } = await startWithNotebooks();
    const skipping = vi.spyOn(book, 'plan').mockResolvedValue({ changes: [], skip: 'it is not mine' });
    const death = destroyed(A, at(minute));
    for (const each of [1, 2, 3]) await sexton.settle(destroyed(A, at(each)));
    await sexton.post(Array(40).fill(death));
    await expect.poll(counterOfEventsAtHand(sexton)).toBeLessThan(CROWDED);
    skipping.mockRestore();
    book.write('web1', '192.0.2.1');

    expect([(await sexton.settle(death)).status, book.read('web1')]).toEqual(['skipped', ['192.0.2.1']]);
  },
);

it('does not fill a name that is rebuilt again and again after one failed event', async () => {
  const { sexton, book } = await startWithNotebooks({ eventsPerName: LIMIT });
  const birthOf = (n: number) => created({ name: 'web1', instanceId: `i-${n}` }, at(2 * n - 120));
  book.beforePlan = throwing(new PermanentError('refused'));
  await sexton.post([birthOf(0), birthOf(1)]);
  await expect.poll(async () => (await sexton.status()).failed).toBeGreaterThan(0);
  await expect.poll(async () => (await sexton.status()).pending).toBe(0);
  book.beforePlan = () => {};

  await sexton.post(enoughOf((n) => birthOf(n + 2)));

  await expect.poll(async () => (await sexton.hook(birthOf(60))).status).toBe(200);
  expect((await sexton.status()).failed).toBeGreaterThan(0);
});
