import { describe, expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../src/model/time.js';
import { startFakeSalt } from '../support/salt/fake-master.js';
import { cloudEvent, keyEvent, startWithMinion } from '../support/salt/minion.js';
import { resultFor, startSaltSystems } from '../support/salt/world.js';
import { A, B, created, destroyed, recordsOf, WEB1 } from '../support/world.js';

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
