import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/model/time.js';
import { startSaltSystems, WAYS } from '../support/salt/world.js';
import { A, at, B, created, destroyed, WEB1 } from '../support/world.js';

const pemOf = (text: string) => `-----BEGIN PUBLIC KEY-----\n${text}\n-----END PUBLIC KEY-----\n`;
const [KEY_A, KEY_B] = ['a', 'b'].map(pemOf);

const WAITS_FOR_HOLDER = /has yet to show which entries are its own/;

/** A has died and B holds the name. A's death has yet to come, and only the name ties anything to either. */
async function startBeforeLateDeath(runner: boolean) {
  const { salt, start } = await startSaltSystems(runner);
  const sexton = await start({ bus: false, retry: { max: '1s' } });
  await sexton.settle(created({ name: WEB1, instanceId: 'i-b', addresses: ['192.0.2.2'] }, at(20)));
  return {
    salt,
    sexton,
    async lateDeath(handler: string) {
      const [{ id }] = await sexton.post(destroyed({ name: WEB1, addresses: ['192.0.2.1'] }, at(10)));
      const result = async () => (await sexton.result(id, handler)) ?? {};
      return { reason: async () => (await result()).reason, status: async () => (await result()).status };
    },
  };
}

describe.each(WAYS)('a late death, with %s,', (_, runner) => {
  it('is partial over a pending key that denies another', async () => {
    const { salt, sexton, lateDeath } = await startBeforeLateDeath(runner);
    salt.addKey(WEB1, 'pending', { pub: KEY_A });
    salt.addKey(WEB1, 'denied', { pub: KEY_B });

    const { reason, status } = await lateDeath('key');
    await expect.poll(reason).toMatch(WAITS_FOR_HOLDER);
    sexton.advance(HOUR / 4);

    await expect.poll(status).toBe('partial');
    expect(Object.keys(salt.keysOf(WEB1)).sort()).toEqual(['denied', 'pending']);
  });

  it("is partial over a denied key beside the holder's", async () => {
    const { salt, sexton, lateDeath } = await startBeforeLateDeath(runner);
    salt.addMinion(WEB1, { addresses: ['192.0.2.2'], alive: true, pub: KEY_B });
    salt.addKey(WEB1, 'denied', { pub: KEY_A });

    const { reason, status } = await lateDeath('key');
    await expect.poll(reason).toMatch(WAITS_FOR_HOLDER);
    sexton.advance(HOUR / 4);

    await expect.poll(status).toBe('partial');
    expect(Object.keys(salt.keysOf(WEB1)).sort()).toEqual(['accepted', 'denied']);
  });

  it("is done over one pending key, which may well be the holder's", async () => {
    const { salt, lateDeath } = await startBeforeLateDeath(runner);
    salt.addKey(WEB1, 'pending', { pub: KEY_B });

    await expect.poll((await lateDeath('key')).status).toBe('done');
    expect(Object.keys(salt.keysOf(WEB1))).toEqual(['pending']);
  });
});

it("a death is not done while the old cache, with no times, lies under the new machine's key", async () => {
  const { salt, start } = await startSaltSystems(false);
  const sexton = await start({ bus: false, retry: { max: '1s' } });
  await sexton.settle(created(A, at(0)));
  salt.addMinion(WEB1, { ...A, alive: false, pub: KEY_A });
  salt.addKey(WEB1, 'denied', { pub: KEY_B });
  const deletion = salt.hold('key.delete_dict');
  const [{ id }] = await sexton.post(created(B, at(10)));
  await deletion.reached;
  const reading = salt.hold('cache.list');
  deletion.release();
  await reading.reached;
  salt.addMinion(WEB1, { addresses: [], alive: false, pub: KEY_B });
  reading.release();

  await expect.poll(async () => (await sexton.result(id, 'cache'))?.reason).toMatch(WAITS_FOR_HOLDER);
  salt.addMinion(WEB1, { ...B, alive: true, pub: KEY_B });

  await expect.poll(async () => (await sexton.result(id, 'cache')).status).toBe('done');
  expect(salt.cacheOf(WEB1)).toEqual(['data', 'mine']);
});

it("a late death by name is done beside a stopped holder whose grains give that holder's id", async () => {
  const { salt, sexton } = await startBeforeLateDeath(false);
  salt.addMinion(WEB1, { instanceId: 'i-b', addresses: ['192.0.2.2'], alive: false, pub: KEY_B });

  const death = await sexton.settle(destroyed({ name: WEB1 }, at(10)));

  expect([death.status, salt.cacheOf(WEB1)]).toEqual(['done', ['data', 'mine']]);
});

it("takes no denied key for a successor's, where the machine itself may have been kept out all along", async () => {
  const { salt, start } = await startSaltSystems(false);
  const sexton = await start({ bus: false, retry: { max: '1s' } });
  const machine = { name: WEB1, addresses: ['192.0.2.2'] };
  salt.addMinion(WEB1, { addresses: ['192.0.2.1'], alive: false, pub: KEY_A });
  salt.addKey(WEB1, 'denied', { pub: KEY_B });
  await sexton.settle(created(machine));
  sexton.advance(HOUR / 5);
  sexton.advance(HOUR / 5);
  await sexton.settle(created(machine));

  const [{ id }] = await sexton.post(destroyed(machine));

  await expect.poll(async () => (await sexton.result(id, 'witness')).status).toBe('done');
  await expect.poll(async () => (await sexton.result(id, 'cache')).status).toBe('held');
  expect((await sexton.result(id, 'cache')).reason).toMatch(/may have happened before/);
});
