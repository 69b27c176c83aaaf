import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/model/time.js';
import { CACHED } from '../support/salt/minion.js';
import { resultFor, startSaltSystems } from '../support/salt/world.js';
import { fleetOf, WEB1 } from '../support/world.js';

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
