import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/model/time.js';
import { fingerprintOf } from '../../src/systems/salt/index.js';
import { startSaltSystems, WAYS } from '../support/salt/world.js';
import { A, at, B, created, destroyed, WEB1 } from '../support/world.js';

const pemOf = (text: string) => `-----BEGIN PUBLIC KEY-----\n${text}\n-----END PUBLIC KEY-----\n`;
const [KEY_A, KEY_B] = ['a', 'b'].map(pemOf);

// With no bus, only the drop itself has seen which key was the machine's.
describe.each(WAYS)('with %s and no bus', (_, runner) => {
  async function startWithA() {
    const systems = await startSaltSystems(runner);
    const sexton = await systems.start({ bus: false });
    await sexton.settle(created(A, at(0)));
    systems.salt.addMinion(WEB1, { ...A, alive: true, pub: KEY_A });
    return { ...systems, sexton };
  }

  it('a revoked key that was offered again goes at a rebuild, where it would deny the new machine', async () => {
    const { salt, sexton } = await startWithA();
    await sexton.settle({ type: 'key.revoked', ...A });
    salt.addKey(WEB1, 'pending', { pub: KEY_A });
    sexton.advance(HOUR);

    expect([(await sexton.settle(created(B))).status, salt.keysOf(WEB1)]).toEqual(['done', {}]);
  });

  it("a revoked holder's offered key stays at its predecessor's late death", async () => {
    const { salt, sexton } = await startWithA();
    await sexton.settle({ type: 'key.revoked', ...A });
    salt.addKey(WEB1, 'pending', { pub: KEY_A });

    await sexton.settle(destroyed(B));

    expect(salt.keysOf(WEB1)).toEqual({ pending: fingerprintOf(KEY_A) });
  });

  it('a key that outlived a drop of its grains goes at a rebuild, with no operator', async () => {
    const { salt, sexton } = await startWithA();
    await sexton.settle({ type: 'node.deleted', system: 'salt', ...A });
    expect([Object.keys(salt.keysOf(WEB1)), salt.cacheOf(WEB1)]).toEqual([['accepted'], []]);
    salt.addMinion(WEB1, { alive: false, pub: KEY_A });
    salt.emptyCache(WEB1);
    salt.addKey(WEB1, 'denied', { pub: KEY_B });
    sexton.advance(HOUR);

    const birth = await sexton.settle(created(B));

    expect([birth.status, salt.keysOf(WEB1).accepted]).toEqual(['done', undefined]);
  });

  it("a late drop does not tie an unannounced successor's key to the dead machine", async () => {
    const { salt, sexton } = await startWithA();
    salt.addMinion(WEB1, { addresses: B.addresses, alive: true, pub: KEY_B });
    salt.addKey(WEB1, 'denied', { pub: KEY_A });
    await sexton.settle({ type: 'node.deleted', system: 'salt', ...A, time: at(20) });
    salt.addMinion(WEB1, { addresses: B.addresses, alive: false, pub: KEY_B });
    salt.addKey(WEB1, 'denied', { pub: KEY_A });
    sexton.advance(HOUR / 2);

    const [birth] = await sexton.post(created(B));

    // With the runner it is spared for its age, and without it for the doubt.
    await expect
      .poll(() => sexton.result(birth.id, 'key'))
      .toSatisfy(({ status, reason }) => status === 'done' || /or be its own/.test(reason));
    expect(salt.keysOf(WEB1).accepted).toBe(fingerprintOf(KEY_B));
  });

  it('a key that was revoked just before a creation goes only once it denies another', async () => {
    const { salt, sexton } = await startWithA();
    await sexton.settle({ type: 'key.revoked', ...A });
    salt.addKey(WEB1, 'pending', { pub: KEY_A });

    const [birth] = await sexton.post(created(B));
    await expect.poll(async () => (await sexton.result(birth.id, 'key'))?.reason).toMatch(/or be its own/);
    salt.addKey(WEB1, 'denied', { pub: KEY_B });

    await expect.poll(() => salt.keysOf(WEB1)).toEqual({ denied: fingerprintOf(KEY_B) });
  });

  it('a machine that got a new key after a revocation keeps it while it answers', async () => {
    const { salt, sexton } = await startWithA();
    await sexton.settle({ type: 'key.revoked', ...A });
    salt.addMinion(WEB1, { addresses: A.addresses, alive: true, pub: KEY_B });

    const [death] = await sexton.post(destroyed(A));

    await expect.poll(async () => (await sexton.result(death.id, 'witness'))?.reason).toMatch(/answers/);
    expect(salt.keysOf(WEB1)).toEqual({ accepted: fingerprintOf(KEY_B) });
  });
});

describe("an offered key, which may be the dead machine's own as that has no accepted one,", () => {
  it('does not show that a creation with no id was a rebuild', async () => {
    const { salt, start } = await startSaltSystems(false);
    const sexton = await start({ bus: false });
    for (const time of [at(0), undefined]) await sexton.settle(created({ name: 'web1' }, time));
    salt.addKey(WEB1, 'pending', { pub: KEY_A });

    const death = await sexton.settle(destroyed({ name: 'web1' }));

    expect([death.status, Object.keys(salt.keysOf(WEB1))]).toEqual(['held', ['pending']]);
  });

  it('makes the death partial', async () => {
    const { salt, start } = await startSaltSystems(false);
    salt.addMinion(WEB1, { ...A, pub: KEY_A });
    const sexton = await start({}, WEB1);
    await sexton.settle({ type: 'key.revoked', ...A });
    salt.addKey(WEB1, 'pending', { pub: KEY_B });
    salt.bus.fire('salt/auth', { result: true, act: 'pend', id: WEB1, pub: KEY_B });
    const sightings = async () => (await sexton.eventsOf(WEB1)).filter(({ type }) => type === 'node.seen');
    await expect.poll(sightings).toHaveLength(2);

    const death = await sexton.settle(destroyed(A));

    expect([death.status, Object.keys(salt.keysOf(WEB1))]).toEqual(['partial', ['pending']]);
  });
});
