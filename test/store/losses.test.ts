import { pino } from 'pino';
import { expect, it, onTestFinished } from 'vitest';
import { draftClaim } from '../../src/engine/intake/claims.js';
import { keys } from '../../src/store/keys.js';
import { Store } from '../../src/store/store.js';
import { startWithNotebooks } from '../support/notebook.js';
import { redisServer } from '../support/processes.js';
import { destroyed, WEB1 } from '../support/world.js';

async function start(settings = {}) {
  const redis = await redisServer();
  await redis.start();
  const join = () => startWithNotebooks({ redis: redis.url, ...settings });
  // A failover or a backup takes the pause and the brake back like this.
  const snapshot = () => redis.client.dumpBuffer(keys.control);
  const restore = (dump: Buffer) => redis.client.restore(keys.control, 0, dump, 'REPLACE');
  return { ...(await join()), join, snapshot, restore, flush: () => redis.client.flushall() };
}

const untilNoticed = (sexton, times = 1) =>
  expect.poll(() => sexton.logs.filter((line) => line.includes('Redis came back empty'))).toHaveLength(times);

it('puts a pause back after FLUSHALL, before the very next death is worked on', async () => {
  const { sexton, book, flush } = await start();
  book.write('web1', 'entry');
  await sexton.admin('POST', '/pause?reason=an%20incident');
  await sexton.admin('POST', '/pause?reason=an%20upgrade');

  await flush();
  const [death] = await sexton.post(destroyed({ name: 'web1' }));

  await untilNoticed(sexton);
  await expect.poll(async () => (await sexton.result(death.id, 'book')).reason).toContain('paused');
  expect([(await sexton.status()).paused, book.read('web1')]).toEqual([true, ['entry']]);
  expect((await sexton.status()).pause.reason).toBe('an incident; an upgrade');
  expect(JSON.stringify(await sexton.admin('GET', '/history'))).toMatch(/an upgrade.*an incident/);
});

it('puts a tripped brake back, and not once it has been reset', async () => {
  const { sexton, book, flush } = await start({ brake: { machines: 1 } });
  for (const name of ['web1', 'web2', 'web3']) book.write(name, 'entry');
  for (const name of ['web1', 'web2']) await sexton.settle(destroyed({ name }));
  const { trippedAt } = (await sexton.status()).brake;

  await flush();

  expect((await sexton.settle(destroyed({ name: 'web3' }))).status).toBe('held');
  expect((await sexton.status()).brake).toMatchObject({ tripped: true, trippedAt });

  await sexton.admin('POST', '/discard');
  await flush();
  await untilNoticed(sexton, 2);
  expect((await sexton.status()).brake.tripped).toBe(false);
});

it('does not put back a pause that another process has lifted', async () => {
  const { sexton, join } = await start();
  await sexton.admin('POST', '/pause');
  const other = await join();

  await other.sexton.admin('POST', '/resume');
  // An action makes the first process look.
  await sexton.admin('POST', '/retry');

  expect((await sexton.status()).paused).toBe(false);
});

it('puts a pause back when Redis goes back to an earlier resume, and lifts it at the next', async () => {
  const { sexton, join, snapshot, restore } = await start();
  await sexton.admin('POST', '/resume');
  const earlier = await snapshot();
  for (const action of ['pause', 'resume', 'pause']) await sexton.admin('POST', `/${action}`);

  await restore(earlier);
  await sexton.admin('POST', '/retry');

  expect((await sexton.status()).paused).toBe(true);
  expect(sexton.logs.join()).toContain('Redis had lost the pause');

  const other = await join();
  other.sexton.advance(-60_000);
  await other.sexton.admin('POST', '/resume');
  await sexton.admin('POST', '/retry');
  expect((await sexton.status()).paused).toBe(false);
});

it('puts a trip back when Redis goes back to an earlier reset', async () => {
  const { sexton, book, snapshot, restore } = await start({ brake: { machines: 1 } });
  await sexton.admin('POST', '/discard');
  const earlier = await snapshot();
  await sexton.admin('POST', '/discard');
  sexton.advance(1000);
  for (const name of ['web1', 'web2']) {
    book.write(name, 'entry');
    await sexton.settle(destroyed({ name }));
  }

  await restore(earlier);
  await sexton.admin('POST', '/resume');

  expect((await sexton.status()).brake.tripped).toBe(true);
});

it("takes no resume in another ledger's backup for the end of its pause", async () => {
  const [{ sexton, restore }, earlier] = await Promise.all([start(), start()]);
  await earlier.sexton.admin('POST', '/resume');
  await sexton.admin('POST', '/pause');

  await restore(await earlier.snapshot());
  await sexton.admin('POST', '/retry');

  expect((await sexton.status()).paused).toBe(true);
});

it('lifts a pause that Redis has only just lost', async () => {
  const { sexton, flush } = await start();
  await sexton.admin('POST', '/pause');

  await flush();

  expect(await sexton.admin('POST', '/resume')).toMatchObject({ paused: false });
});

it('records no intent of a worker whose lease has outlasted the pause', async () => {
  const redis = await redisServer('--appendfsync', 'no');
  await redis.start();
  const options = { address: redis.url, allowEviction: false, backlogLimit: 10, leaders: {} };
  const store = await Store.open(options, Date.now, pino({ level: 'silent' }));
  onTestFinished(() => store.close());
  const death = draftClaim(
    { name: 'ops', uniqueNames: true },
    { type: 'instance.destroyed', name: WEB1, addresses: [] },
    { arrived: Date.now(), handlers: [{ name: 'dns' }] },
  );
  await store.filer.append([death]);
  const { lease, version } = await store.leases.begin('dns', WEB1);
  await redis.client.hset(keys.control, 'paused', JSON.stringify({ action: 'pause', time: Date.now() }));
  await store.watch();

  await redis.client.hdel(keys.control, 'paused');

  expect((await store.leases.record(lease, version, { intent: {} })).answer).toBe('paused');
});
