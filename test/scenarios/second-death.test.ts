import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../src/model/time.js';
import { startWithDnsOnly } from '../support/dns-only.js';
import { startSaltSystems } from '../support/salt/world.js';
import { A, at, created, destroyed, recordsOf, WEB1 } from '../support/world.js';

const OF_A = recordsOf(WEB1, ...A.addresses);

describe('a death, long after its machine was cleaned up', () => {
  async function anHourAfterDeath<World>(world: World) {
    await world.sexton.settle(created(A, at(0)));
    await world.sexton.settle(destroyed(A));
    world.sexton.advance(HOUR);
    return world;
  }

  async function startWithSalt() {
    const systems = await startSaltSystems(false);
    systems.salt.settings.silence = '1s';
    return { ...systems, sexton: await systems.start({ bus: false }) };
  }

  const untilVerdict = (sexton, { id }, words: RegExp) =>
    expect.poll(async () => (await sexton.result(id, 'witness'))?.reason).toMatch(words);

  it('is done if nothing has come back, and shows no second machine', async () => {
    const { sexton } = await anHourAfterDeath(await startWithDnsOnly());

    expect((await sexton.settle(destroyed(A))).status).toBe('done');
    expect((await sexton.host('web1')).machines).toHaveLength(1);
  });

  it('is held over what has come back, as is its repeat, and cleans up once released', async () => {
    const { sexton, plant, records } = await anHourAfterDeath(await startWithDnsOnly());
    await plant(...OF_A);

    const deaths = [await sexton.settle(destroyed(A)), await sexton.settle(destroyed(A))];
    expect([deaths.map(({ status }) => status), await records()]).toEqual([['held', 'held'], OF_A]);

    await sexton.admin('POST', '/hosts/web1/release');
    expect([(await sexton.event(deaths[0].id, '?wait=30s')).status, await records()]).toEqual(['done', []]);
  });

  it('cleans up by itself once the minion has been silent for longer than a new machine takes to start', async () => {
    const { sexton, salt, plant, records } = await anHourAfterDeath(await startWithSalt());
    await plant(...OF_A);
    salt.addMinion(WEB1, A);

    const [death] = await sexton.post(destroyed(A));
    await untilVerdict(sexton, death, /must last 10m/);
    expect(await records()).toEqual(OF_A);
    // Time in which nobody asks is no silence, so the clock moves in steps.
    const statusAfterStep = async () => {
      sexton.advance(MINUTE / 2);
      return (await sexton.event(death.id)).status;
    };
    await expect.poll(statusAfterStep, { interval: 400, timeout: 60_000 }).toBe('done');

    expect([await records(), salt.keysOf(WEB1)]).toEqual([[], {}]);
  });

  it('takes nothing from an unannounced successor that answers', async () => {
    const { sexton, salt, plant, records } = await anHourAfterDeath(await startWithSalt());
    await plant(...OF_A);
    salt.addMinion(WEB1, { alive: true, addresses: A.addresses });

    const [death] = await sexton.post(destroyed(A));
    await untilVerdict(sexton, death, /answers/);
    sexton.advance(15 * MINUTE);

    expect((await sexton.event(death.id, '?wait=30s')).status).toBe('skipped');
    expect([await records(), Object.keys(salt.keysOf(WEB1))]).toEqual([OF_A, ['accepted']]);
  });

  it('is not borne out by the key that went for the first death', async () => {
    const { salt, inhabit, plant, records, start } = await startSaltSystems(false);
    await inhabit(A);
    const sexton = await start({}, WEB1);
    await sexton.settle(destroyed(A));
    expect(salt.keysOf(WEB1)).toEqual({});
    sexton.advance(HOUR);
    await plant(...OF_A);

    expect([(await sexton.settle(destroyed(A))).status, await records()]).toEqual(['held', OF_A]);
  });
});
