import { pino } from 'pino';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { draftClaim } from '../../src/engine/intake/claims.js';
import { Operator } from '../../src/engine/operator.js';
import { CROWDED } from '../../src/model/host.js';
import { Connection } from '../../src/store/connection.js';
import { keys } from '../../src/store/keys.js';
import { Store } from '../../src/store/store.js';
import { startWithNotebooks } from '../support/notebook.js';
import { redisServer } from '../support/processes.js';
import { at, created, destroyed, WEB1 } from '../support/world.js';

const claimOf = (type, subject) =>
  draftClaim(
    { name: 'ops', uniqueNames: true },
    { type, addresses: [], ...subject },
    { arrived: Date.now(), handlers: [{ name: 'dns' }] },
  );
const birth = (name: string) => claimOf('instance.created', { name, instanceId: '101' });
const deaths = (length: number) =>
  Array.from({ length }, () => claimOf('instance.destroyed', { instanceId: '101' }));
const namesOf = (length: number) => Array.from({ length }, (_, n) => `node${n}.example.test`);

/** With no worker, nothing is filed but by the test's own calls. */
async function open(limits = {}) {
  const redis = await redisServer('--appendfsync', 'no');
  await redis.start();
  const options = { allowEviction: false, backlogLimit: 100_000, eventsPerName: 500, leaders: {}, ...limits };
  const store = await Store.open({ address: redis.url, ...options }, Date.now, pino({ level: 'silent' }));
  onTestFinished(() => store.close());
  const { filer, hosts, leases } = store;
  const filingsOf = async (claims) => (await hosts.locate(claims.map(({ claim }) => claim.id))).flat();
  return { store, filer, hosts, leases, redis: redis.client, filingsOf };
}

/** Large ones, which any event of the next minute brings back. */
async function plantArchives(redis, names: string[]) {
  const chunk = JSON.stringify(Object.fromEntries(namesOf(1500).map((_, n) => [`s:e${n}:dns`, 'done'])));
  for (const name of names) await redis.zadd(`{sexton}:archive:${name}`, Date.now() + 60_000, chunk);
}

describe('many deaths with only a reused id', () => {
  it('are stored without a copy of its names for each, and reach them all later', async () => {
    const { filer, redis, filingsOf } = await open();
    await filer.append(namesOf(20).map(birth));
    const flood = deaths(100);

    await filer.append(flood, 'sender');
    expect((await filingsOf(flood)).length).toBeLessThan(300);
    expect(await redis.keys('*:names:*')).toHaveLength(1);

    await filer.resumeSpreading();
    expect(await filingsOf(flood)).toHaveLength(20 * 100);
    expect([await redis.keys('*:names:*'), await redis.hget(keys.control, 'unspread')]).toEqual([[], '0']);
    expect(await redis.keys('*spread*')).toEqual([]);
  });

  it('reach one name after another, so that no name is read again for each few of them', async () => {
    const { filer } = await open();
    await filer.append(namesOf(50).map(birth));
    await filer.append(deaths(1000), 'sender');

    const woken = new Set((await filer.resumeSpreading()).map(({ host }) => host));

    expect(woken.size).toBeLessThan(12);
  });

  it('bring back only a few large archives in one script', async () => {
    const { filer, redis } = await open();
    const names = namesOf(50);
    await filer.append(names.map(birth));
    await filer.append(deaths(1), 'sender');
    await plantArchives(redis, names);
    const run = vi.spyOn(Connection.prototype, 'run');
    onTestFinished(() => run.mockRestore());

    await filer.resumeSpreading();

    expect(await redis.keys('*:archive:*')).toEqual([]);
    expect(run.mock.calls.filter(([script]) => script === 'append').length).toBeGreaterThanOrEqual(25);
  });

  it('bring back only a few of them as they are stored', async () => {
    const { filer, redis } = await open();
    const names = namesOf(50);
    await filer.append(names.map(birth));
    await plantArchives(redis, names);

    await filer.append(deaths(450), 'sender');

    expect((await redis.keys('*:archive:*')).length).toBeGreaterThanOrEqual(47);
  });

  it('each go to the names that the id had when they came', async () => {
    const { filer, filingsOf } = await open();
    await filer.append(namesOf(20).map(birth));
    const before = deaths(2);
    await filer.append(before);
    await filer.append([birth(WEB1)]);
    const after = deaths(1);
    await filer.append(after);

    await filer.resumeSpreading();

    expect(await filingsOf([before[0]])).not.toContain(WEB1);
    expect(await filingsOf(after)).toContain(WEB1);
  });

  it('are refused whole if their names would pass the backlog, which keeps no other event out', async () => {
    const { filer, filingsOf } = await open({ backlogLimit: 50 });
    await filer.append(namesOf(30).map(birth));
    const flood = deaths(3);

    await expect(filer.append(flood, 'sender')).rejects.toThrow('limit of 50 names');
    expect(await filingsOf(flood)).toEqual([]);

    await filer.append(deaths(2), 'sender');
    await expect(filer.append(deaths(1), 'listener')).rejects.toThrow('limit of 50 names');
    await filer.append([claimOf('instance.destroyed', { name: WEB1 })], 'sender');
    await filer.resumeSpreading();
    expect((await filer.append(deaths(1), 'sender')).filings[0].hosts).not.toEqual([]);
  });
});

describe('a waiting room', () => {
  it('is emptied in pieces', async () => {
    const { filer, hosts, redis, filingsOf } = await open();
    const flood = deaths(400);
    await filer.append(flood, 'sender');

    await filer.append([birth(WEB1)], 'sender');
    expect((await hosts.read(WEB1)).events.length).toBeLessThan(200);

    await filer.resumeSpreading();
    expect(await filingsOf(flood)).toEqual(flood.map(() => WEB1));
    expect(await redis.exists(keys.status('unresolved'), keys.emptying)).toBe(0);
  });

  it('has a limit, as has the name that its events go to', async () => {
    const { filer } = await open({ eventsPerName: 10 });
    const refusalOfNext = async () => (await filer.append(deaths(1), 'sender')).filings[0].refusal;
    await filer.append(deaths(CROWDED + 10), 'sender');
    expect(await refusalOfNext()).toBe('repeats');

    expect((await filer.append([birth(WEB1)], 'sender')).filings[0].hosts).toEqual([WEB1]);
    expect([await refusalOfNext(), await refusalOfNext()]).toEqual([undefined, 'repeats']);
  });
});

it("lets a machine's first death into a name that is at both its limits", async () => {
  const { filer } = await open({ eventsPerName: 10 });
  const machines = Array.from({ length: CROWDED + 20 }, (_, n) => ({ name: WEB1, instanceId: `i-${n}` }));
  await filer.append(
    machines.map((machine) => claimOf('instance.created', machine)),
    'sender',
  );
  const refusalOf = async (instanceId: string) =>
    (await filer.append([claimOf('instance.destroyed', { instanceId })], 'sender')).filings[0].refusal;

  expect([await refusalOf('i-1'), await refusalOf('i-1'), await refusalOf('i-2')]).toEqual([
    undefined,
    'repeats',
    undefined,
  ]);
});

it.each([
  ['spread over its names', () => [namesOf(20).map(birth), deaths(2)]],
  ['taken from a waiting room', () => [deaths(150), [birth(WEB1)]]],
])('discards all of a pending event that is still being %s', async (_, requestsOf) => {
  const { store, filer, hosts } = await open();
  for (const request of requestsOf()) await filer.append(request);
  const operator = new Operator(store, { wake: async () => {} }, Date.now, pino({ level: 'silent' }));

  await operator.carryOut({ action: 'discard', scope: 'all', pending: true });

  await filer.resumeSpreading();
  expect(await hosts.withStatus(['pending'])).toEqual([]);
});

it('lets in what a look-up or its own request will name, at the limit of unresolved events', async () => {
  const { filer } = await open({ backlogLimit: 3 });
  await filer.append(deaths(3), 'sender');
  const refusalsOf = async (...claims) =>
    (await filer.append(claims, 'sender')).filings.map(({ refusal }) => refusal);
  const fromCloud = draftClaim(
    { name: 'cloud', uniqueNames: false, isCloud: true, system: 'cloud' },
    { type: 'instance.created', name: WEB1, instanceId: 'a', addresses: [] },
    { arrived: Date.now(), handlers: [] },
  );
  const death = claimOf('instance.destroyed', { instanceId: 'b' });

  expect(await refusalsOf(death)).toEqual(['unresolved']);
  expect(await refusalsOf(fromCloud)).toEqual([undefined]);
  expect(await refusalsOf(claimOf('instance.created', { name: WEB1, instanceId: 'b' }), death)).toEqual([
    undefined,
    undefined,
  ]);
});

it('tells which events are pending, among more than a call takes arguments', async () => {
  const { store, filer } = await open();
  const { filings } = await filer.append([birth(WEB1)]);
  const others = Array.from({ length: 150_000 }, (_, n) => `e${n}`);

  expect((await store.controls.arePending([...others, filings[0].id])).indexOf(true)).toBe(others.length);
});

it('lets named events into a backlog that is full of unresolved ones, and so drains it', async () => {
  const { sexton } = await startWithNotebooks({ backlog: 3 });
  for (const n of [1, 2, 3]) await sexton.post(destroyed({ instanceId: `i-${n}` }, at(5)));
  const another = destroyed({ instanceId: 'i-4' }, at(5));

  const { status, body } = await sexton.hook([another, created({ name: 'web1', instanceId: 'i-1' }, at(0))]);

  expect([status, body.error.message]).toEqual([503, expect.stringContaining('unresolved events')]);
  expect((await sexton.status()).unresolved).toBe(2);
  expect((await sexton.hook(another)).status).toBe(200);
});

it('reads and begins many large hosts a few at a time', async () => {
  const { filer, hosts, leases, redis } = await open();
  const names = namesOf(3);
  await filer.append(names.map(birth));
  const receipts = Object.fromEntries(Array.from({ length: 2500 }, (_, n) => [`s:e${n}:dns`, 'done']));
  for (const name of names) await redis.hset(keys.host(name), receipts);
  const run = vi.spyOn(Connection.prototype, 'run');
  onTestFinished(() => run.mockRestore());

  const records = await Promise.all(names.map((name) => hosts.read(name)));
  const starts = await Promise.all(names.map((name) => leases.begin('dns', name)));

  expect(records.map(({ receipts }) => receipts.size)).toEqual([2500, 2500, 2500]);
  expect(starts.map(({ record }) => record)).toEqual(records);
  const scripts = run.mock.calls.map(([script]) => script);
  expect(scripts.filter((name) => name === 'read' || name === 'begin')).toEqual([
    'read',
    'read',
    'begin',
    'begin',
  ]);
});

it('hands over crowded hosts that were read together one at a time, with a turn for other work in between', async () => {
  const { filer, hosts, leases } = await open();
  const names = namesOf(5);
  const crowd = (name) => Array.from({ length: 100 }, () => claimOf('instance.destroyed', { name }));
  await filer.append(names.flatMap(crowd));

  let turn = 0;
  let counting = setImmediate(function count() {
    turn++;
    counting = setImmediate(count);
  });
  onTestFinished(() => clearImmediate(counting));

  for (const fetch of [(name) => hosts.read(name), (name) => leases.begin('dns', name)]) {
    const turns = await Promise.all(names.map((name) => fetch(name).then(() => turn)));
    expect(new Set(turns).size).toBe(names.length);
  }
});
