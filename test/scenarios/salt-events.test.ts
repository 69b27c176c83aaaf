import { createHmac } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { HOUR, MINUTE } from '../../src/model/time.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { serve } from '../support/processes.js';
import { startFakeSalt } from '../support/salt/fake-master.js';
import { resultFor, startSaltSystems, WAYS } from '../support/salt/world.js';
import { A, B, created, destroyed, fleetOf, recordsOf, WEB1 } from '../support/world.js';

const CACHED = ['data', 'mine'];
const keyEvent = (id: string, act = 'delete') => ['salt/key', { result: true, act, id }] as const;
const cloudEvent = (name: string, what = 'destroyed') =>
  [`salt/cloud/${name}/${what}`, { name, event: what }] as const;

/** web1 is announced, has its records, and is a minion that sexton has learned. */
async function startWithMinion(runner: boolean, settings = {}, minion = { alive: true }) {
  const world = await startSaltSystems(runner);
  world.salt.addMinion(WEB1, { addresses: A.addresses, ...minion });
  const sexton = await world.start(settings, WEB1);
  await sexton.settle(created(A));
  const isUntouched = async () =>
    expect([await world.records(), world.salt.cacheOf(WEB1), world.salt.rotations]).toEqual([
      recordsOf(WEB1, '192.0.2.1'),
      CACHED,
      0,
    ]);
  return { ...world, sexton, isUntouched };
}

describe.each(WAYS)('with %s', (_, runner) => {
  it('cleans Salt and leaves DNS when the key of a running machine is deleted', async () => {
    const { salt, sexton, records } = await startWithMinion(runner);
    salt.removeKey(WEB1);
    salt.bus.fire(...keyEvent(WEB1));

    expect((await sexton.outcomeOf(WEB1, 'key.revoked')).status).toBe('done');
    expect([salt.cacheOf(WEB1), await records()]).toEqual([[], recordsOf(WEB1, '192.0.2.1')]);
  });

  it('cleans everything after salt-cloud -d, which takes the key and leaves the cache', async () => {
    const { salt, sexton, records } = await startWithMinion(runner, {}, { alive: false });
    salt.removeKey(WEB1);
    salt.bus.fire(...cloudEvent(WEB1));

    const death = await sexton.outcomeOf(WEB1, 'instance.destroyed');

    expect(resultFor(death, 'witness')).toMatchObject({
      status: 'done',
      reason: expect.stringContaining('not answer'),
    });
    expect([death.status, salt.cacheOf(WEB1), await records()]).toEqual(['done', [], []]);
  });

  it('does not take its own deletion, coming back, for news, even where that would be a death', async () => {
    const { salt, sexton, records } = await startWithMinion(
      runner,
      { bus: { authoritative: true } },
      { alive: false },
    );
    salt.addKey(WEB1, 'denied');

    await sexton.settle(created(B));
    salt.bus.fire(...keyEvent('marker'));
    await expect.poll(() => sexton.eventsOf('marker')).not.toEqual([]);

    expect((await sexton.eventsOf(WEB1)).map(({ type }) => type)).not.toContain('instance.destroyed');
    expect([salt.rotations, Object.keys(salt.keysOf(WEB1))]).toEqual([1, ['denied']]);
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.2'));
  });

  it('removes on the timer a cache with no accepted key, again when a deleted minion writes it again', async () => {
    const { salt, sexton, records } = await startWithMinion(runner);
    for (const _ of [1, 2]) {
      salt.addMinion('orphan', { key: 'pending' });
      await expect
        .poll(
          () => {
            sexton.advance(MINUTE);
            return salt.cacheOf('orphan');
          },
          { interval: 200 },
        )
        .toEqual([]);
      expect((await sexton.outcomeOf('orphan', 'entry.stale')).status).toBe('done');
    }
    expect([salt.cacheOf(WEB1), Object.keys(salt.keysOf('orphan'))]).toEqual([CACHED, ['pending']]);
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.1'));
  });
});

describe('a forged event removes nothing', () => {
  it.each([
    ['key.revoked', {}],
    ['instance.destroyed', { authoritative: true }],
  ])('a key deletion, read as %s, is skipped while the key is accepted', async (type, bus) => {
    const { salt, sexton, isUntouched } = await startWithMinion(false, { bus }, { alive: false });
    salt.bus.fire(...keyEvent(WEB1));

    expect((await sexton.outcomeOf(WEB1, type)).status).toBe('skipped');
    await isUntouched();
    expect((await sexton.host(WEB1)).machines).toMatchObject([{ retired: null }]);
  });

  it('the death of a minion that answers is asked about again, then held with its plans', async () => {
    const { salt, sexton, isUntouched } = await startWithMinion(false);
    salt.bus.fire(...cloudEvent(WEB1));
    const witness = async () => (await sexton.eventsOf(WEB1))[0].results[0];
    await expect
      .poll(witness)
      .toMatchObject({ status: 'pending', reason: expect.stringContaining('answers') });

    sexton.advance(15 * MINUTE);
    const death = await sexton.outcomeOf(WEB1, 'instance.destroyed');

    expect(resultFor(death, 'dns')).toMatchObject({ status: 'held', changes: { length: 2 } });
    await isUntouched();
    await sexton.admin('POST', '/hosts/web1/discard');
    expect(await sexton.status()).toMatchObject({ pending: 0, held: 0 });
  });

  it('the death of a host that this master never knew is held, until an operator says otherwise', async () => {
    const { salt, sexton, records } = await startWithMinion(false, { patience: '0s' });
    await sexton.settle(created({ name: 'db1', addresses: ['192.0.2.9'] }));
    salt.addKey('db1', 'pending');
    salt.bus.fire(...cloudEvent('db1'));

    expect((await sexton.outcomeOf('db1', 'instance.destroyed')).status).toBe('held');
    expect(await records()).toHaveLength(4);

    await sexton.admin('POST', '/hosts/db1/release?wait=30s');
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.1'));
  });

  it("the death of a successor is not confirmed by the master's memory of its predecessor", async () => {
    const { salt, sexton, records } = await startWithMinion(false, { patience: '0s' }, { alive: false });
    await sexton.settle(created(B));
    salt.bus.fire(...cloudEvent(WEB1));

    expect((await sexton.outcomeOf(WEB1, 'instance.destroyed')).status).toBe('held');
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.2'));
  });

  it('the death of a running machine is not confirmed by its silence after its key was revoked', async () => {
    const { salt, sexton, records } = await startWithMinion(false, { patience: '0s' });
    await sexton.settle({ type: 'key.revoked', name: 'web1' });
    salt.bus.fire(...cloudEvent(WEB1));

    expect((await sexton.outcomeOf(WEB1, 'instance.destroyed')).status).toBe('held');
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.1'));
  });

  it("a silent minion cannot die in another host's place, nor lend its id to a made-up one", async () => {
    const { salt, start, records } = await startSaltSystems(false);
    salt.addMinion('evil', { instanceId: 'a' });
    const sexton = await start({ patience: '0s' }, 'evil');
    await sexton.settle(created(A));

    salt.bus.fire(...cloudEvent(WEB1));
    salt.bus.fire('salt/cloud/nobody/destroyed', { name: 'nobody', instance_id: 'a' });

    for (const name of [WEB1, 'nobody'])
      expect((await sexton.outcomeOf(name, 'instance.destroyed')).status).toBe('held');
    expect([await records(), salt.rotations]).toEqual([recordsOf(WEB1, '192.0.2.1'), 0]);
  });

  it('the death of a minion that answers another master is held', async () => {
    const { salt, start, settings } = await startSaltSystems(false);
    const second = await startFakeSalt();
    onTestFinished(() => second.close());
    salt.addMinion(WEB1);
    second.addMinion(WEB1, { alive: true });
    const sexton = await start(
      { patience: '0s', systems: { ...settings().systems, second: second.settings } },
      WEB1,
    );
    salt.bus.fire(...cloudEvent(WEB1));

    const death = await sexton.outcomeOf(WEB1, 'instance.destroyed');
    expect(resultFor(death, 'witness')).toMatchObject({
      status: 'held',
      reason: expect.stringContaining('second says'),
    });
  });

  it('a creation writes no record and retires nobody', async () => {
    const { salt, sexton, isUntouched } = await startWithMinion(false);
    salt.bus.fire(`salt/cloud/${WEB1}/created`, {
      name: WEB1,
      instance_id: 'z',
      private_ips: ['192.0.2.66'],
    });
    await expect.poll(() => sexton.eventsOf(WEB1)).toHaveLength(3);

    await isUntouched();
    expect((await sexton.host(WEB1)).machines).toMatchObject([{ instanceIds: ['a'], retired: null }]);
  });
});

describe('confirmWith', () => {
  it('deletes nothing while the witness cannot be asked, and goes on when it can', async () => {
    const { salt, sexton, records } = await startWithMinion(
      false,
      { ops: { confirmWith: 'salt' } },
      { alive: false },
    );
    salt.faults.down = true;
    const [death] = await sexton.post(destroyed(A));
    await expect.poll(async () => (await sexton.result(death.id, 'witness')).reason).toBeTruthy();
    expect(await records()).toHaveLength(2);

    salt.faults.down = false;

    expect((await sexton.event(death.id, '?wait=30s')).status).toBe('done');
    expect([await records(), salt.keysOf(WEB1)]).toEqual([[], {}]);
  });

  it.each([
    [true, ['192.0.2.1', '192.0.2.2']],
    [false, ['192.0.2.2']],
  ])(
    'lets a birth under a shared name replace only a machine that is absent (answering: %s)',
    async (alive, addresses) => {
      const ops = { confirmWith: 'salt', uniqueNames: false };
      const { sexton, records } = await startWithMinion(false, { ops }, { alive });

      expect((await sexton.settle(created(B))).status).toBe('done');
      expect(await records()).toEqual(recordsOf(WEB1, ...addresses));
    },
  );
});

it('takes one event by both the bus and the reactor as one', async () => {
  const { salt, start, settings } = await startSaltSystems(false);
  const reactor = { type: 'salt-reactor', system: 'salt', secrets: 'reactor-secret' };
  const sexton = await start({ sources: { ...settings().sources, reactor } });
  const fired = new Promise((resolve) =>
    salt.bus.on('event', (event) => event.tag === 'salt/key' && resolve(event)),
  );
  salt.bus.fire(...keyEvent(WEB1));
  const { id } = await sexton.outcomeOf(WEB1, 'key.revoked');

  const body = JSON.stringify(await fired);
  const headers = {
    'X-Signature': `sha256=${createHmac('sha256', 'reactor-secret').update(body).digest('hex')}`,
  };
  const answer = await (
    await fetch(`${sexton.url()}/hooks/reactor`, { method: 'POST', headers, body })
  ).json();

  expect(answer.events).toMatchObject([{ id, duplicate: true }]);
});

it('finds a key that went while the bus was cut, once', async () => {
  const { salt, sexton, streams } = await startWithMinion(false);
  salt.removeKey(WEB1);
  streams.drop();

  expect((await sexton.outcomeOf(WEB1, 'key.revoked')).status).toBe('done');
  expect(salt.cacheOf(WEB1)).toEqual([]);

  salt.addMinion('later');
  streams.drop();
  await sexton.outcomeOf('later', 'node.seen');
  expect((await sexton.eventsOf(WEB1)).filter(({ type }) => type === 'key.revoked')).toHaveLength(1);
});

it('keeps one row for a minion, however often it signs in', async () => {
  const { salt, sexton } = await startWithMinion(false);
  for (let n = 0; n < 50; n++) salt.bus.fire(`salt/minion/${WEB1}/start`, { id: WEB1, cmd: '_minion_event' });
  salt.addMinion('marker');
  salt.bus.fire('salt/minion/marker/start', { id: 'marker', cmd: '_minion_event' });
  await sexton.outcomeOf('marker', 'node.seen');

  expect((await sexton.eventsOf(WEB1)).filter(({ type }) => type === 'node.seen')).toHaveLength(1);
});

it('has one of several processes listen, and another take over when that one is killed', async () => {
  const { salt, streams, settings } = await startSaltSystems(false);
  const config = writeConfig(scratchFolder(), settings());
  const first = await serve(config);
  await expect.poll(() => streams.listening()).toHaveLength(1);
  const second = await serve(config);
  await second.settle(destroyed({ name: 'warm' }));
  expect(streams.handshakes).toHaveLength(1);

  await first.end('SIGKILL');
  salt.addMinion(WEB1);

  await expect.poll(async () => (await second.request('GET', `/api/v1/hosts/${WEB1}`)).status).toBe(200);
  expect(streams.listening()).toHaveLength(1);
});

describe('mineTtl', () => {
  const settings = { bus: false, poll: '100ms', cache: { mineTtl: '90m' } };
  const stale = { written: { mine: Date.now() - 2 * HOUR } };

  it('drops the mine data, and only that, of a minion that stopped updating, unless it is protected', async () => {
    const { salt, start } = await startSaltSystems(true);
    for (const { name } of fleetOf(3)) salt.addMinion(name);
    for (const name of [WEB1, 'ns1']) salt.addMinion(name, stale);
    const sexton = await start({ ...settings, protect: 'ns*' });

    expect(await sexton.outcomeOf(WEB1, 'entry.stale')).toMatchObject({
      status: 'done',
      reason: expect.stringContaining('2h ago'),
    });
    expect((await sexton.outcomeOf('ns1', 'entry.stale')).status).toBe('skipped');
    expect([salt.cacheOf(WEB1), salt.cacheOf('ns1'), salt.rotations]).toEqual([['data'], CACHED, 0]);

    salt.addMinion('later', stale);
    await sexton.outcomeOf('later', 'entry.stale');
    expect(await sexton.eventsOf('ns1')).toHaveLength(1);
  });

  it('holds when most of the fleet looks stale, and a release spares what has been updated since', async () => {
    const { salt, start } = await startSaltSystems(true);
    const [recovered, ...others] = fleetOf(4).map(({ name }) => name);
    for (const name of [recovered, ...others]) salt.addMinion(name, stale);
    const sexton = await start(settings);
    await expect.poll(sexton.status).toMatchObject({ pending: 0, held: 4 });
    expect(resultFor(await sexton.outcomeOf(recovered, 'entry.stale'), 'cache').reason).toContain('4 of 4');

    salt.addMinion(recovered);
    await sexton.admin('POST', '/release?wait=30s');

    expect([recovered, ...others].map(salt.cacheOf)).toEqual([CACHED, ['data'], ['data'], ['data']]);
  });
});
