import { describe, expect, it } from 'vitest';
import { describeEvent } from '../../src/cli/render.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/model/time.js';
import { DOMAIN } from '../support/config.js';
import { startDnsSystem, startWithDnsOnly } from '../support/dns-only.js';
import { startSaltSystems } from '../support/salt/world.js';
import { startSexton } from '../support/sexton.js';
import { LONG_AGO, startSite } from '../support/site.js';
import { A, at, B, created, destroyed, fleetOf, recordsOf, WEB1 } from '../support/world.js';

const BY_NAME = destroyed({ name: 'web1' });
const [OF_A, OF_B] = [A, B].map(({ addresses }) => recordsOf(WEB1, ...addresses));
const fromNow = (milliseconds: number) => new Date(Date.now() + milliseconds).toISOString();

describe('after a dry run', () => {
  it.each([
    ['its id', destroyed(A)],
    ['its name', BY_NAME],
  ])('the real death, by %s, cleans up, and is of the same machine', async (_, death) => {
    const { settings, plant, records } = await startDnsSystem();
    await plant(...OF_A);
    const sexton = await startSexton(settings({ dryRun: true }));
    await sexton.settle(created(A, at(0)));
    expect((await sexton.settle(death)).status).toBe('planned');

    await sexton.restart({ dryRun: false });
    sexton.advance(DAY);
    expect(await records()).toEqual(OF_A);

    expect([(await sexton.settle(death)).status, await records()]).toEqual(['done', []]);
    expect((await sexton.host('web1')).machines).toHaveLength(1);
  });
});

describe('a death', () => {
  it.each([10, 180])(
    'that is dated %i minutes before sexton first saw the host is held with its plan, until it is released',
    async (minutes) => {
      const { sexton, plant, records } = await startWithDnsOnly();
      await plant(...OF_A);
      await sexton.settle({ type: 'node.seen', name: 'web1', addresses: A.addresses });

      const death = await sexton.settle(destroyed({ name: 'web1' }, fromNow(-minutes * MINUTE)));

      expect(death.results).toMatchObject([
        {
          status: 'held',
          reason: expect.stringContaining('before sexton first saw'),
          changes: { length: 2 },
        },
      ]);
      await sexton.admin('POST', '/hosts/web1/release');
      expect([(await sexton.event(death.id, '?wait=30s')).status, await records()]).toEqual(['done', []]);
    },
  );

  it.each([5, 50])('of an id that died %i minutes ago at another address cleans up too', async (minutes) => {
    const { sexton, plant, records } = await startWithDnsOnly();
    for (const { addresses } of [A, B]) {
      await plant(...recordsOf(WEB1, ...addresses));
      const death = await sexton.settle(destroyed({ name: 'web1', instanceId: '101', addresses }));
      expect([death.status, await records()]).toEqual(['done', []]);
      sexton.advance(minutes * MINUTE);
    }
  });

  it("with no time follows a creation that its sender's fast clock put in the future", async () => {
    const { sexton, records } = await startWithDnsOnly();
    await sexton.settle(created(A, fromNow(30 * SECOND)));

    expect([(await sexton.settle(destroyed(A))).status, await records()]).toEqual(['done', []]);
    expect((await sexton.host('web1')).machines).toMatchObject([{ retired: expect.any(String) }]);
  });

  it.each([
    ['announced', [created(A, at(0))], A],
    ['that nobody announced', [], { name: 'web1' }],
  ])(
    'that is replayed after the restore of a machine %s cleans up once released',
    async (_, births, machine) => {
      const { sexton, plant, records } = await startWithDnsOnly();
      await plant(...OF_A);
      for (const event of [...births, destroyed(machine, at(20))]) await sexton.settle(event);
      await sexton.admin('POST', '/hosts/web1/restore?wait=30s');
      const replay = await sexton.settle(destroyed(machine, at(20)));
      expect([replay.status, await records()]).toEqual(['held', OF_A]);

      await sexton.admin('POST', '/hosts/web1/release');

      expect([(await sexton.event(replay.id, '?wait=30s')).status, await records()]).toEqual(['done', []]);
      expect((await sexton.host('web1')).machines).toMatchObject([{ retired: expect.any(String) }]);
    },
  );

  it('that is repeated by name adds no machine to the history', async () => {
    const { sexton, plant } = await startWithDnsOnly();
    await plant(...OF_A);

    for (const _ of [1, 2, 3]) await sexton.settle(BY_NAME);

    expect((await sexton.host('web1')).machines).toHaveLength(1);
  });
});

it("stores every event that shares a sender's id with another, and each only once", async () => {
  const { sexton, plant, records } = await startWithDnsOnly();
  const fleet = fleetOf(5);
  await plant(...fleet.flatMap(({ name, addresses }) => recordsOf(name, ...addresses)));
  const deaths = fleet.map(({ name }) => ({ id: 'job-7', ...destroyed({ name }) }));
  const creation = { id: 'job-7', ...created(B) };

  const first = await sexton.post([...deaths, creation], '?wait=30s');
  const second = await sexton.post([...deaths, creation]);

  expect(first).toMatchObject(Array(6).fill({ duplicate: false, status: 'done' }));
  expect(second).toMatchObject(first.map(({ id }) => ({ id, duplicate: true })));
  expect(await records()).toEqual(OF_B);
});

it("runs an operator's retirement of an id that has died before", async () => {
  const { sexton, plant, records } = await startWithDnsOnly();
  for (const event of [created(A, at(0)), destroyed(A, at(1))]) await sexton.settle(event);
  await plant(...OF_A);

  const { events } = await sexton.admin('DELETE', '/hosts/web1?instanceId=a&wait=30s');

  expect([events[0].status, await records()]).toEqual(['done', []]);
});

describe('a renamed machine', () => {
  const TEMP = { ...A, name: 'temp' };
  const OF_TEMP = `temp.${DOMAIN} A ${A.addresses[0]}`;

  it.each([
    ['its id', A],
    ['its new name alone', { name: 'web1' }],
  ])('leaves nothing under either name when it dies by %s', async (_, machine) => {
    const { sexton, records } = await startWithDnsOnly();
    for (const event of [created(TEMP, at(0)), created(A, at(1))]) await sexton.settle(event);

    const death = await sexton.settle(destroyed(machine, at(20)));

    expect([death.status, await records()]).toEqual(['done', []]);
    expect((await sexton.host('temp')).machines).toMatchObject([{ retired: expect.any(String) }]);
  });

  it('has a death whose report says which name each result is for', async () => {
    const { sexton } = await startWithDnsOnly();
    for (const event of [created(TEMP, at(0)), created(A, at(1))]) await sexton.settle(event);

    const report = describeEvent(await sexton.settle(destroyed(A, at(20)))).join('\n');

    expect(report).toContain(`dns for ${WEB1}: done\n    remove ${WEB1} A`);
    expect(report).toContain(`dns for temp.${DOMAIN}: done\n    remove ${OF_TEMP}`);
  });

  describe.each([
    ['its id', A],
    ['its new name alone', { name: 'web1' }],
  ])('whose dated death gives %s', (_, machine) => {
    it.each(['021', '102', '120', '201', '210'])(
      'leaves nothing if events come in order %s',
      async (order) => {
        const { sexton, plant, records } = await startWithDnsOnly();
        await plant(OF_TEMP);
        const events = [created(TEMP, at(0)), created(A, at(1)), destroyed(machine, at(20))];

        for (const index of order) await sexton.settle(events[Number(index)]);
        await sexton.untilIdle();

        expect(await records()).toEqual([]);
      },
    );
  });

  it.each(['web1', 'temp'])('gets both names back when %s is restored', async (name) => {
    const { sexton, records } = await startWithDnsOnly();
    for (const event of [created(TEMP, at(0)), created(A, at(1))]) await sexton.settle(event);
    const before = await records();
    await sexton.admin('DELETE', '/hosts/web1?wait=30s');
    expect(await records()).toEqual([]);

    const { events } = await sexton.admin('POST', `/hosts/${name}/restore?wait=30s`);

    expect([events.map(({ status }) => status), await records()]).toEqual([['done', 'done'], before]);
  });

  it('is not its own rival for the address when only its earlier name is restored', async () => {
    const { sexton, records } = await startWithDnsOnly();
    for (const event of [created(TEMP, at(0)), created(A, at(1)), destroyed(TEMP, at(2))])
      await sexton.settle(event);

    const { hosts } = await sexton.admin('POST', '/hosts/temp/restore?wait=30s');

    expect([hosts, await records()]).toMatchObject([[{ refused: null }], expect.arrayContaining([OF_TEMP])]);
  });

  async function startRenamedMinion(alive: boolean) {
    const site = await startSite();
    await site.salt.addMinion(WEB1, { alive, addresses: A.addresses, ...LONG_AGO });
    const sexton = await site.start({ retry: { max: '1s' } });
    for (const event of [created(A, at(0)), created({ ...A, name: 'final' }, at(1))])
      await sexton.settle(event);
    const before = await site.everything();
    const [death] = await sexton.post([destroyed({ name: 'final' }, at(20))]);
    return { ...site, sexton, before, death };
  }

  it('loses nothing while its minion answers under the earlier name', async () => {
    const { sexton, everything, before, death } = await startRenamedMinion(true);

    await sexton.untilVerdict(death, /the minion web1\S* answers/);
    sexton.advance(HOUR);

    expect([await sexton.statusOf(death), await everything()]).toEqual(['held', before]);
  });

  it('must stay silent under the earlier name, since a death by name is proven under neither', async () => {
    const { sexton, everything, before, death } = await startRenamedMinion(false);
    await sexton.untilVerdict(death, /web1\S* does not answer.*must last 20s/);
    expect(await everything()).toEqual(before);

    sexton.advance(20 * SECOND);
    const copy = async () => (await sexton.host('web1')).events.find(({ id }) => id === death.id);
    await expect.poll(copy, { timeout: 30_000 }).toMatchObject({ instanceId: null });
    const later = () => {
      sexton.advance(10 * SECOND);
      return everything();
    };
    await expect.poll(later, { timeout: 30_000, interval: 500 }).toEqual([]);
  });

  it('keeps its new name when its old one is said to be gone', async () => {
    const { sexton, records } = await startWithDnsOnly();
    for (const event of [created(TEMP, at(0)), created(A, at(1)), destroyed(TEMP, at(2))])
      await sexton.settle(event);

    expect(await records()).toEqual(OF_A);
  });

  it.each([
    ['address', { ...A, addresses: B.addresses }, 'ops'],
    ['source', A, 'other'],
  ])('is no machine of another %s that has the same id', async (_, machine, source) => {
    const { sexton, records } = await startWithDnsOnly();
    await sexton.settle(created(TEMP, at(0)));

    for (const event of [created(machine, at(1)), destroyed(machine, at(2))])
      await sexton.settle(event, source);

    expect(await records()).toContain(OF_TEMP);
  });
});

describe('a machine that DHCP has moved, and that dies with its name and its new address', () => {
  const DEATH = destroyed({ name: 'web1', addresses: B.addresses });

  async function startWithHolder() {
    const world = await startWithDnsOnly();
    await world.sexton.settle(created({ name: 'web1', addresses: A.addresses }, fromNow(-2 * HOUR)));
    return world;
  }

  it('is partial, as it may as well be a namesake', async () => {
    const { sexton, records } = await startWithHolder();
    const { id, status } = await sexton.settle(DEATH);
    expect([status, await records()]).toEqual(['partial', OF_A]);
    expect((await sexton.result(id, 'dns')).reason).toMatch(/retire it by name/);
  });

  it('is partial though an earlier machine of the name had that address', async () => {
    const { sexton, records } = await startWithDnsOnly();
    await sexton.settle(destroyed({ name: 'web1', addresses: B.addresses }, fromNow(-3 * HOUR)));
    await sexton.settle(created({ name: 'web1', addresses: A.addresses }, fromNow(-2 * HOUR)));
    expect([(await sexton.settle(DEATH)).status, await records()]).toEqual(['partial', OF_A]);
  });

  it.each([
    ['is partial though its key goes, while its old address stays', { addresses: B.addresses }, 'partial'],
    ['is partial if it still answers at that address', { addresses: B.addresses, alive: true }, 'partial'],
    ['is done if the holder answers at its own address', { addresses: A.addresses, alive: true }, 'done'],
  ])('%s', async (_, minion, status) => {
    const { salt, start, records } = await startSaltSystems(true);
    const sexton = await start({ bus: false });
    await sexton.settle(created({ name: 'web1', addresses: A.addresses }, fromNow(-50 * MINUTE)));
    salt.addMinion(WEB1, minion);
    expect([(await sexton.settle(DEATH)).status, await records()]).toEqual([status, OF_A]);
  });

  it('is done where the name has that address too, as a round-robin name does', async () => {
    const { sexton, plant, records } = await startWithHolder();
    await plant(...OF_B);
    expect([(await sexton.settle(DEATH)).status, await records()]).toEqual(['done', OF_A]);
  });
});

it('a released death is partial over what it would have removed before another creation came', async () => {
  const { sexton, plant, records } = await startWithDnsOnly();
  await plant(...OF_A);
  await sexton.settle(created({ name: 'web1' }));
  const death = await sexton.settle(BY_NAME);
  await sexton.settle(created({ name: 'web1' }));
  await expect.poll(async () => (await sexton.result(death.id, 'dns')).changes).toEqual([]);

  await sexton.admin('POST', '/hosts/web1/release');

  expect([(await sexton.event(death.id, '?wait=30s')).status, await records()]).toEqual(['partial', OF_A]);
});
