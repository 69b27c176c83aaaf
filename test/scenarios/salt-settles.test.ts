import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/model/time.js';
import { startWithDnsOnly } from '../support/dns-only.js';
import { resultFor, startSaltSystems } from '../support/salt/world.js';
import { A, at, B, created, destroyed, recordsOf, WEB1 } from '../support/world.js';

const BY_NAME = { name: 'web1' };
const [OF_A, OF_B] = [A, B].map(({ addresses }) => recordsOf(WEB1, ...addresses));
const minutesAgo = (minutes: number) => new Date(Date.now() - minutes * MINUTE).toISOString();

async function startSite({ runner = false, silence = '0s', bus = false } = {}) {
  const systems = await startSaltSystems(runner);
  systems.salt.settings.silence = silence;
  const sexton = await systems.start({ bus });
  const until = ({ id }, handler: string, words: RegExp) =>
    expect.poll(async () => (await sexton.result(id, handler))?.reason).toMatch(words);
  const statusOf = async ({ id }) => (await sexton.event(id, '?wait=30s')).status;

  /** Moves the clock, and waits until a whole round of asking has followed. */
  async function pass(time: number) {
    const pings = () => systems.salt.calls.filter(({ fun }) => fun === 'test.ping').length;
    sexton.advance(time);
    const before = pings();
    await expect.poll(pings).toBeGreaterThan(before + 1);
  }
  return { ...systems, sexton, until, statusOf, pass };
}

describe('a creation with no time, soon after another', () => {
  it('moves a machine that answers at its new address', async () => {
    const { salt, sexton, records } = await startSite();
    await sexton.settle(created(A));
    salt.addMinion(WEB1, { alive: true, addresses: B.addresses });

    const restart = await sexton.settle(created({ ...A, addresses: B.addresses }));

    expect([restart.status, await records()]).toEqual(['done', OF_B]);
  });

  it('is undone if the machine stays where it was', async () => {
    const { salt, sexton, records, until, statusOf } = await startSite();
    await sexton.settle(created(A));
    salt.addMinion(WEB1, { alive: true, addresses: A.addresses });

    const [late] = await sexton.post(created({ ...A, addresses: B.addresses }));
    await until(late, 'witness', /answers/);
    sexton.advance(15 * MINUTE);

    expect([await statusOf(late), await records()]).toEqual(['done', OF_A]);
  });

  it('replaces the other machine if its own keeps answering under the name', async () => {
    const { salt, sexton, records, until, statusOf } = await startSite();
    await sexton.settle(created(A));
    salt.addMinion(WEB1, { alive: true, ...B });

    const [birth] = await sexton.post(created(B));
    await until(birth, 'witness', /another machine has a key/);
    expect(await records()).toEqual([...OF_A, ...OF_B].sort());
    sexton.advance(15 * MINUTE);

    expect([await statusOf(birth), await records()]).toEqual(['done', OF_B]);
    expect(Object.keys(salt.keysOf(WEB1))).toEqual(['accepted']);
  });
});

describe('a death by name, soon after a creation with no id', () => {
  it('goes on once no new machine has asked to be let in within the boot window', async () => {
    const { salt, sexton, records, until, pass, statusOf } = await startSite();
    const machine = { ...BY_NAME, addresses: A.addresses };
    salt.addMinion(WEB1, { addresses: A.addresses });
    for (const time of [at(0), undefined]) await sexton.settle(created(machine, time));

    const [death] = await sexton.post(destroyed(BY_NAME));
    await until(death, 'witness', /does not answer/);
    await pass(30 * MINUTE);
    expect(await records()).toEqual(OF_A);
    sexton.advance(HOUR);

    expect([await statusOf(death), await records(), salt.keysOf(WEB1)]).toEqual(['done', [], {}]);
  });
});

it('a death at the address of the last restart is not put before it, which would bring the old address back', async () => {
  const { salt, sexton, records, until, statusOf } = await startSite();
  await sexton.settle(created({ ...BY_NAME, addresses: A.addresses }, at(0)));
  salt.addMinion(WEB1, { alive: true, addresses: A.addresses });
  await sexton.settle(created({ ...BY_NAME, addresses: B.addresses }));
  await sexton.outcomeOf(WEB1, 'rebuild.suspected');
  salt.addMinion(WEB1, { alive: false, addresses: B.addresses });

  const [death] = await sexton.post(destroyed({ ...BY_NAME, addresses: B.addresses }));
  await until(death, 'witness', /does not answer/);
  salt.addKey(WEB1, 'denied');
  await until(death, 'witness', /another machine has a key/);
  await statusOf(death);

  expect(await records()).not.toContain(OF_A[0]);
});

describe('a death in doubt', () => {
  it('is not borne out by a key that went for a revocation', async () => {
    const { salt, sexton, records, until, statusOf } = await startSite({ bus: {} });
    await sexton.settle(destroyed(A, minutesAgo(30)));
    await sexton.settle(created(B, minutesAgo(1)));
    salt.addMinion(WEB1, { alive: true, ...B });
    salt.bus.fire(`salt/minion/${WEB1}/start`, { id: WEB1 });
    await sexton.outcomeOf(WEB1, 'node.seen');

    const [repeat] = await sexton.post(destroyed(BY_NAME));
    await until(repeat, 'witness', /answers/);
    await sexton.settle({ type: 'key.revoked', ...B });
    await until(repeat, 'witness', /is gone/);
    sexton.advance(15 * MINUTE);

    expect([await statusOf(repeat), await records()]).toEqual(['held', OF_B]);
  });

  it.each([
    ['is one at an address that was there before the creation', OF_B, 'held'],
    ['is not one at an address that the creation wrote', [], 'done'],
  ])('%s, under a reused name', async (_, there, status) => {
    const { sexton, plant, records } = await startWithDnsOnly();
    const machine = { ...BY_NAME, addresses: B.addresses };
    await sexton.settle(destroyed(A, at(0)));
    await plant(...there);
    await sexton.settle(created(machine));

    const death = await sexton.settle(destroyed(machine));

    expect([death.status, await records()]).toEqual([status, there]);
  });
});

describe('a silence', () => {
  it.each([
    [1, /must last 10m/],
    [12, /must last 12m/],
  ])(
    'is only a restart of a machine that has outlived a death in doubt by %d minutes',
    async (minutes, wait) => {
      const { salt, sexton, records, until, pass, statusOf } = await startSite({
        runner: true,
        silence: '1s',
      });
      await sexton.settle(destroyed(A, minutesAgo(2)));
      await sexton.settle(created(B, minutesAgo(1)));
      salt.addMinion(WEB1, { alive: true, ...B });

      const [repeat] = await sexton.post(destroyed(BY_NAME));
      await until(repeat, 'witness', /answers/);
      await pass(minutes * MINUTE);
      salt.setAlive(WEB1, false);
      await until(repeat, 'witness', wait);
      salt.setAlive(WEB1, true);
      sexton.advance((15 - minutes) * MINUTE);

      expect([await statusOf(repeat), await records()]).toEqual(['skipped', OF_B]);
    },
  );

  it('does not last through a time in which nobody asked', async () => {
    const { salt, sexton, until, pass } = await startSite({ silence: '50s' });
    salt.addMinion(WEB1);
    const [death] = await sexton.post(destroyed(BY_NAME));
    await until(death, 'witness', /must last 50s/);

    await pass(10 * MINUTE);

    expect(Object.keys(salt.keysOf(WEB1))).toEqual(['accepted']);
    sexton.advance(50 * SECOND);
    await expect.poll(() => salt.keysOf(WEB1)).toEqual({});
  });
});

describe("a predecessor's key that nothing ties to it", () => {
  it('goes with no operator once the new machine has had time to start, and is denied', async () => {
    const { salt, sexton } = await startSite();
    salt.addMinion(WEB1, { addresses: A.addresses });
    salt.addKey(WEB1, 'denied');
    await sexton.settle(created(A, at(0)));

    const birth = await sexton.settle(created({ ...B, addresses: A.addresses }, minutesAgo(11)));

    expect([birth.status, Object.keys(salt.keysOf(WEB1))]).toEqual(['done', ['denied']]);
  });

  it('is still to go if its deletion was begun, and its grains have gone since', async () => {
    const { salt, sexton, until } = await startSite();
    await sexton.settle(created(A, at(0)));
    salt.addMinion(WEB1, { addresses: A.addresses });
    salt.faults.lying = true;
    const [death] = await sexton.post(destroyed(A, at(5)));
    await until(death, 'key', /said OK/);

    for (const item of ['data', 'mine']) salt.fleet.cache.flush(`minions/${WEB1}`, item);
    await sexton.post(created(B, at(6)));

    await until(death, 'key', /may deny the new machine/);
  });

  it('is not held before the new machine can have booted', async () => {
    const { salt, sexton, until, statusOf } = await startSite();
    salt.addMinion(WEB1, { addresses: A.addresses });
    await sexton.settle(created(A, at(0)));

    const [birth] = await sexton.post(created(B));
    await until(birth, 'key', /may deny the new machine/);
    expect((await sexton.result(birth.id, 'key')).status).toBe('pending');
    salt.addKey(WEB1, 'denied');

    expect([await statusOf(birth), Object.keys(salt.keysOf(WEB1))]).toEqual(['done', ['denied']]);
  });
});

it('cleans up after a machine whose key was put in place, and that never started', async () => {
  const { salt, sexton } = await startSite({ runner: true });
  await sexton.settle(created(A, at(0)));
  salt.addMinion(WEB1, { writtenAt: Date.now() - 11 * MINUTE });
  for (const item of ['data', 'mine']) salt.fleet.cache.flush(`minions/${WEB1}`, item);

  const death = await sexton.settle(destroyed(A));

  expect(resultFor(death, 'witness').reason).toContain('does not answer');
  expect([death.status, salt.keysOf(WEB1)]).toEqual(['done', {}]);
});

it('knows a successor that joins during the ping by its own key, and so removes that in its turn', async () => {
  const { salt, sexton, statusOf } = await startSite();
  salt.addMinion(WEB1, A);
  await sexton.settle(created(A, at(0)));
  const ping = salt.hold('test.ping');
  const [death] = await sexton.post(destroyed(A, at(1)));
  await ping.reached;
  salt.addMinion(WEB1, { alive: true, ...B });
  ping.release();
  await statusOf(death);

  await sexton.settle(created(B, at(2)));
  salt.setAlive(WEB1, false);
  await sexton.settle(destroyed(B));

  expect(salt.keysOf(WEB1)).toEqual({});
});

describe('a revocation after a clean-up', () => {
  it.each([
    ["has the dead machine's id", [destroyed(A)], A],
    [
      'is dated before a death by name',
      [destroyed(BY_NAME, minutesAgo(2))],
      { ...BY_NAME, time: minutesAgo(30) },
    ],
    [
      "is dated within the dead machine's life",
      [created(A, minutesAgo(40)), destroyed(A)],
      { ...BY_NAME, time: minutesAgo(30) },
    ],
  ])("spares an unannounced successor's key if it %s", async (_, events, subject) => {
    const { salt, sexton } = await startSite();
    salt.addMinion(WEB1, { ...A });
    for (const event of events) await sexton.settle(event);
    expect(salt.keysOf(WEB1)).toEqual({});
    salt.addMinion(WEB1, { alive: true, ...B });

    const { status } = await sexton.settle({ type: 'key.revoked', ...subject });

    expect([status, Object.keys(salt.keysOf(WEB1))]).toEqual(['held', ['accepted']]);
  });

  async function startWithUnannouncedSuccessor() {
    const site = await startSite();
    site.salt.addMinion(WEB1, { ...A });
    expect((await site.sexton.settle(destroyed(BY_NAME))).status).toBe('done');
    const revoke = () => site.sexton.settle({ type: 'key.revoked', ...BY_NAME });
    expect((await revoke()).status).toBe('done');
    site.salt.addMinion(WEB1, { alive: true, ...B });
    return { ...site, revoke, keys: () => Object.keys(site.salt.keysOf(WEB1)) };
  }

  it("is held while it may be the dead machine's, and goes on once it is released", async () => {
    const { keys, sexton, revoke, statusOf } = await startWithUnannouncedSuccessor();

    const late = await revoke();
    expect([late.status, keys()]).toEqual(['held', ['accepted']]);

    await sexton.admin('POST', '/hosts/web1/release');
    expect([await statusOf(late), keys()]).toEqual(['done', []]);
  });

  it('goes on by itself once it is too late for that', async () => {
    const { keys, sexton, revoke } = await startWithUnannouncedSuccessor();
    sexton.advance(20 * MINUTE);

    expect([(await revoke()).status, keys()]).toEqual(['done', []]);
  });
});

it("a death waits for a suspected rebuild before it leaves a key as the holder's", async () => {
  const { salt, start } = await startSaltSystems(false);
  salt.addMinion(WEB1, { addresses: A.addresses });
  const sexton = await start({}, WEB1);
  sexton.advance(30 * MINUTE);
  await sexton.settle(created({ ...B, addresses: A.addresses }));

  const [death] = await sexton.post(destroyed(A));
  await expect.poll(async () => (await sexton.result(death.id, 'key'))?.reason).toMatch(/suspected rebuild/);
  salt.addKey(WEB1, 'denied');

  expect((await sexton.event(death.id, '?wait=30s')).status).toBe('done');
  expect(salt.keysOf(WEB1).accepted).toBeUndefined();
});

it("cache under a silent successor's key may be the dead machine's, where the master tells no times", async () => {
  const { salt, start } = await startSaltSystems(false);
  salt.addMinion(WEB1, { ...A, instanceId: undefined });
  const sexton = await start({}, WEB1);
  salt.addMinion(WEB1);
  salt.bus.fire(`salt/minion/${WEB1}/start`, { id: WEB1 });
  await expect.poll(async () => (await sexton.eventsOf(WEB1)).length).toBe(2);

  const death = await sexton.settle(destroyed(A));

  expect([resultFor(death, 'cache').status, salt.cacheOf(WEB1)]).toEqual(['partial', ['data', 'mine']]);
});
