import { describe, expect, it } from 'vitest';
import { guard } from '../../src/engine/reconcile/guards.js';
import { bareResult } from '../../src/model/results.js';
import { nextTask } from '../../src/model/tasks.js';
import { HOUR, MINUTE } from '../../src/model/time.js';
import { died, hostWith } from '../support/claims.js';
import { startDnsSystem, startWithDnsOnly } from '../support/dns-only.js';
import { startSaltSystems } from '../support/salt/world.js';
import { startSexton } from '../support/sexton.js';
import { startSite } from '../support/site.js';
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
    systems.salt.settings.silence = '0s';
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

  it('takes nothing from an unannounced successor that is silent', async () => {
    const { sexton, salt, plant, records } = await anHourAfterDeath(await startWithSalt());
    await plant(...OF_A);
    salt.addMinion(WEB1, { addresses: A.addresses });

    expect((await sexton.settle(destroyed(A))).status).toBe('held');
    expect([await records(), Object.keys(salt.keysOf(WEB1))]).toEqual([OF_A, ['accepted']]);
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

describe('a death, long after one whose work was never done,', () => {
  it('leaves a Chef run since the first as a sign of life', async () => {
    const { chef, start, everything } = await startSite();
    await chef.addNode(WEB1, { lastRun: Date.now() - 5 * MINUTE });
    const sexton = await start();
    const [first] = await sexton.post(destroyed(A, at(0)));
    await sexton.untilVerdict(first, /ran Chef/);

    const [second] = await sexton.post(destroyed(A));
    await sexton.untilVerdict(second, /ran Chef/);
    sexton.advance(15 * MINUTE);

    expect([await sexton.statusOf(second), await everything()]).toEqual([
      'held',
      [...OF_A, 'client', 'node'],
    ]);
  });

  it('cleans up where that failed', async () => {
    const { settings, plant, records } = await startDnsSystem();
    await plant(...OF_A);
    const { systems } = settings();
    const tsig = { ...systems.bind.tsig, secret: Buffer.from('another secret').toString('base64') };
    const sexton = await startSexton(settings({ systems: { bind: { ...systems.bind, tsig } } }));
    expect((await sexton.settle(destroyed(A, at(0)))).status).toBe('failed');

    await sexton.restart({ systems });

    expect([(await sexton.settle(destroyed(A))).status, await records()]).toEqual(['done', []]);
  });
});

it("a second death is not settled by a verdict that another handler's work on the first has sent for", () => {
  const deaths = [died(0, 'a'), died(60, 'a')];
  const receipts = new Map([[`${deaths[0].id}:dns`, 'done']]);
  const results = new Map([[`${deaths[0].id}:dns`, bareResult('done')]]);
  const task = nextTask(
    { ...hostWith(deaths), receipts, results },
    { name: 'dns', accepts: ['retirement'] },
    new Set(),
  );
  const removal = { key: 'record', summary: 'remove record', destructive: true, tied: true, addresses: [] };
  const verdict = { status: 'reached', verdict: { outcome: 'gone' } };

  const plan = guard(
    { changes: [removal] },
    { task, verdict, progress: {}, gapAt: 0, protection: () => undefined },
  );

  expect(plan.hold).toMatch(/has died before/);
});
