import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { freePort } from '../../scripts/lab/ports.js';
import { CA_NAME, isPuppetInstalled, type PuppetCa, startPuppetCa } from '../../scripts/lab/puppet/ca.js';
import { PATIENCE } from '../../scripts/lab/puppet/java.js';
import { type PuppetDb, startPuppetDb } from '../../scripts/lab/puppet/puppetdb.js';
import { DAY, formatTime, MINUTE } from '../../src/model/time.js';
import { otherIn, startBesideDns, summariesIn } from '../support/beside-dns.js';
import { printed } from '../support/commands.js';
import { scratchFolder } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { startRelay } from '../support/relay.js';
import { created, destroyed, recordsOf } from '../support/world.js';

const ago = (minutes: number) => Date.now() - minutes * MINUTE;
const minutesAgo = (minutes: number) => formatTime(ago(minutes));

describe.skipIf(!isPuppetInstalled())('on a real Puppet CA and PuppetDB', () => {
  let ca: PuppetCa;
  let db: PuppetDb;

  beforeAll(async () => {
    const starting = [startPuppetCa(), startPuppetDb()] as const;
    const settled = await Promise.allSettled(starting);
    // If one fails to start, the other must still be closed.
    [ca, db] = settled.map(({ value }) => value);
    await Promise.all(starting);
    await db.sendFacts('db1');
  }, 2 * PATIENCE);
  afterAll(() => Promise.all([ca?.close(), db?.close()]));

  async function start(system: object = {}, more: object = {}) {
    const settings = { type: 'puppet', url: ca.url, ...ca.files, puppetdb: db.url, ...system };
    const world = await startBesideDns(settings, 'puppet-node', more);
    const { sexton, name, a } = world;
    const untilListed = (host: string) =>
      expect.poll(async () => (await sexton.request('GET', `/api/v1/hosts/${host}`)).status).toBe(200);
    // So that the first listing is over before the test adds its node.
    if (settings.puppetdb) await untilListed('db1');
    return {
      ...world,
      /** `a`, enrolled a week ago with no id in its certificate. */
      async inhabit(lastRun = ago(40)) {
        await Promise.all([
          ca.enrolAt(Date.now() - 7 * DAY, name),
          db.sendFacts(name, { addresses: a.addresses, time: lastRun }),
          world.pointAt(a.addresses[0]),
        ]);
      },
      /** As if it had been running all along: it has the node from PuppetDB's list. */
      async learn() {
        await sexton.restart();
        await untilListed(name);
      },
      /** The certificate's state, and whether the node is active. */
      state: async () => [await ca.stateOf(name), (await db.deactivationOf(name)) === null],
    };
  }

  it('revokes and deletes the certificate, and deactivates the node under its own last stamp', async () => {
    const { sexton, name, a, pointAt, records } = await start();
    const files = await ca.enrol(name, { instanceId: a.instanceId });
    const lastRun = Date.now();
    await Promise.all([db.sendFacts(name, { ...a, time: lastRun - 1 }), db.sendReport(name, lastRun)]);
    await pointAt(a.addresses[0]);
    expect(await ca.admits(files)).toBe(true);

    const death = await sexton.settle(destroyed(a, formatTime(Date.now())));

    expect([death.status, summariesIn(otherIn(death).changes)]).toEqual([
      'done',
      [
        `revoke and delete the certificate ${name}, which cannot be undone`,
        `deactivate the node ${name} in PuppetDB`,
      ],
    ]);
    expect([await ca.stateOf(name), await records()]).toEqual([undefined, []]);
    expect(await db.deactivationOf(name)).toBe(formatTime(lastRun));
    await expect.poll(() => ca.admits(files)).toBe(false);
  });

  it('cleans a short certname for a death with only a name, with no PuppetDB', async () => {
    const { sexton, label } = await start({ puppetdb: undefined });
    await ca.enrolAt(Date.now() - DAY, label);

    const death = await sexton.settle(destroyed({ name: label.toUpperCase() }));

    expect([death.status, await ca.stateOf(label), await db.deactivationOf(label)]).toEqual([
      'done',
      undefined,
      undefined,
    ]);
  });

  it('learns from PuppetDB which name has an instance id', async () => {
    const { sexton, name, a, state } = await start({ poll: '1s' });
    await ca.enrolAt(Date.now() - DAY, name);
    await db.sendFacts(name, { ...a, time: ago(20) });
    await expect
      .poll(async () => (await sexton.request('GET', `/api/v1/hosts/${name}`)).body.machines)
      .toMatchObject([{ instanceIds: [a.instanceId] }]);

    const death = await sexton.settle(destroyed({ instanceId: a.instanceId }));

    expect([death.status, await state()]).toEqual(['done', [undefined, false]]);
  });

  it("does not hold an OpenStack machine's death for the EC2 id in its facts", async () => {
    const { sexton, name, a, learn, state } = await start();
    await ca.enrolAt(Date.now() - DAY, name);
    await db.sendFacts(name, { ...a, instanceId: 'i-0000abcd', time: ago(20) });
    await learn();

    const death = await sexton.settle(
      destroyed({ ...a, instanceId: '0b7e3c1a-1111-4222-8333-444455556666' }),
    );

    expect([death.status, await state()]).toEqual(['done', [undefined, false]]);
  });

  describe('a rebuilt machine', () => {
    it.each([
      ['a week', 'its age', 7 * DAY, false, false],
      ['20 minutes', 'an id in the certificate', 20 * MINUTE, true, false],
      ['20 minutes', 'the address of a run', 20 * MINUTE, false, true],
    ])('enrols with no operator, after one that lived %s, by %s', async (_, __, age, hasId, hasRun) => {
      const { sexton, name, a, b } = await start();
      const born = Date.now() - age;
      await sexton.settle(created(a, formatTime(born)));
      await ca.enrolAt(born + MINUTE, name, hasId ? a : {});
      if (hasRun) await db.sendFacts(name, { addresses: a.addresses, time: ago(10) });
      expect(await ca.request(name)).toBe(400);

      const birth = await sexton.settle(created(b));

      expect(birth.status).toBe('done');
      expect(await ca.admits(await ca.enrol(name))).toBe(true);
      await db.sendFacts(name, b);
      expect(await db.deactivationOf(name)).toBeNull();
    });

    it('enrols at the address of a predecessor that only PuppetDB has shown', async () => {
      const { sexton, name, a, learn } = await start();
      await ca.enrolAt(Date.now() - 7 * DAY, name);
      await db.sendFacts(name, { ...a, time: ago(20) });
      await learn();
      sexton.advance(20 * MINUTE);

      const birth = await sexton.settle(created({ ...a, instanceId: 'i-next' }));

      expect([birth.status, await ca.request(name)]).toEqual(['done', 200]);
    });

    describe('whose predecessor only the CA knows', () => {
      const LOOKS_LIKE_REBUILD = /looks like a rebuild: what has the id i-a/;

      it.each([
        ['a certificate, with the CA alone', { puppetdb: undefined }, true],
        ['a certificate, with PuppetDB too', {}, true],
        ['a request', { puppetdb: undefined }, false],
      ])('is held over %s, and a release takes only that', async (_, system, isSigned) => {
        const { sexton, name, a, b, until, records } = await start(system);
        await (isSigned ? ca.enrolAt(Date.now() - 7 * DAY, name, a) : ca.request(name, a));

        const [{ id }] = await sexton.post(created(b));
        await until(id, 'other', LOOKS_LIKE_REBUILD);
        expect(await ca.request(name)).toBe(400);

        await sexton.admin('POST', `/events/${id}/release`);
        await expect.poll(async () => (await sexton.result(id, 'other')).status).toBe('done');
        expect(await ca.admits(await ca.enrol(name))).toBe(true);
        await expect.poll(records).toEqual(recordsOf(name, b.addresses[0]));
      });

      it("is held no longer once that machine's death has cleaned up", async () => {
        const { sexton, name, a, b, until } = await start({ puppetdb: undefined });
        await ca.enrolAt(Date.now() - 7 * DAY, name, a);
        const [{ id }] = await sexton.post(created(b));
        await until(id, 'other', LOOKS_LIKE_REBUILD);

        await sexton.settle(destroyed(a, minutesAgo(5)));

        await expect.poll(async () => (await sexton.result(id, 'other')).status).toBe('skipped');
        expect(await ca.stateOf(name)).toBeUndefined();
      });

      async function startHeld(system: object = { puppetdb: undefined }) {
        const world = await start(system);
        await ca.enrolAt(Date.now() - 7 * DAY, world.name, world.a);
        const [{ id }] = await world.sexton.post(created(world.b, minutesAgo(2)));
        await world.until(id, 'other', LOOKS_LIKE_REBUILD);
        const statusOf = async (event = id) => (await world.sexton.result(event, 'other'))?.status;
        return {
          ...world,
          id,
          statusOf,
          release: (event = id) => world.sexton.admin('POST', `/events/${event}/release`),
        };
      }

      it("does not take that machine's late death by name for its own", async () => {
        const { sexton, name, b, records, statusOf, release } = await startHeld();
        await release();
        await expect.poll(statusOf).toBe('done');
        await ca.enrol(name, b);

        const death = await sexton.settle(destroyed({ name }));

        expect([death.status, await ca.stateOf(name)]).toEqual(['held', 'signed']);
        expect(await records()).toEqual(recordsOf(name, b.addresses[0]));
      });

      it.each([
        ['a time', true],
        ['no time', false],
      ])('is held again when it is rebuilt once more, with %s', async (_, isDated) => {
        const { sexton, name, statusOf, release } = await startHeld();

        const [{ id }] = await sexton.post(
          created({ name, instanceId: 'i-c', addresses: ['192.0.2.3'] }, isDated ? minutesAgo(0) : undefined),
        );
        await expect.poll(() => statusOf(id)).toBe('held');
        await release(id);

        await expect.poll(() => statusOf(id)).toBe('done');
        expect(await ca.request(name)).toBe(200);
      });

      it('goes through when only a repeat of its creation is released', async () => {
        const { sexton, b, until, statusOf, release } = await startHeld();
        const [{ id }] = await sexton.post(created(b));
        await until(id, 'other', LOOKS_LIKE_REBUILD);

        await release(id);

        await expect.poll(statusOf).toBe('done');
      });

      it('keeps the certificate, though released, once it has run with it', async () => {
        const { name, b, statusOf, release } = await startHeld({});
        await db.sendFacts(name, { addresses: b.addresses });

        await release();

        await expect.poll(statusOf).toBe('skipped');
        expect(await ca.stateOf(name)).toBe('signed');
      });

      it.each([
        ['its own id', (id: string) => ({ instanceId: id })],
        ['its own id in capitals', (id: string) => ({ instanceId: id.replace('b', 'B') })],
        ['no id', () => ({})],
        ["another platform's id", () => ({ instanceId: '101' })],
      ])('is no rebuild if the certificate has %s', async (_, idsOf) => {
        const { sexton, name, b } = await start({ puppetdb: undefined });
        await ca.enrolAt(Date.now() - 7 * DAY, name, idsOf(b.instanceId));

        expect([(await sexton.settle(created(b))).status, await ca.stateOf(name)]).toEqual([
          'done',
          'signed',
        ]);
      });

      it('is no rebuild if the creation is older than the certificate', async () => {
        const { sexton, name, a, b } = await start({ puppetdb: undefined });
        await ca.enrol(name, b);

        const birth = await sexton.settle(created(a, minutesAgo(20)));

        expect([birth.status, await ca.stateOf(name)]).toEqual(['done', 'signed']);
      });

      it('does not wait for the CA if it is protected', async () => {
        const away = { url: `https://127.0.0.1:${await freePort()}`, puppetdb: undefined };
        const { sexton, b } = await start(away, { protect: ['host*'] });

        expect((await sexton.settle(created(b))).status).toBe('skipped');
      });
    });

    it('is held, and not passed over, where nothing tells whose the certificate in its way is', async () => {
      const { sexton, name, a, b, until } = await start();
      await sexton.settle(created(a, minutesAgo(20)));
      await ca.enrolAt(ago(19), name);

      const [{ id }] = await sexton.post(created(b));
      await until(id, 'other', /may keep the new machine out, or be its own/);

      expect(await ca.stateOf(name)).toBe('signed');
    });

    it.each([
      ['request', (name: string) => ca.request(name), 'requested'],
      ['certificate', (name: string) => ca.enrol(name), 'signed'],
    ])('keeps the %s that it gets the moment the old one is gone', async (_, join, expected) => {
      const relay = await startRelay({ url: ca.url, ...ca.files });
      const { sexton, name, a, inhabit } = await start({ url: relay.url });
      await inhabit();
      let joining: Promise<unknown>;
      relay.intercept = async ({ method }) => {
        if (method === 'DELETE' || !relay.requests.some((request) => request.startsWith('DELETE'))) return;
        joining ??= join(name);
        await joining;
      };

      const death = await sexton.settle(destroyed(a));

      expect([death.status, await ca.stateOf(name)]).toEqual(['done', expected]);
    });

    it('keeps a request that the CA takes beside the old certificate, between revocation and deletion', async () => {
      const relay = await startRelay({ url: ca.url, ...ca.files });
      const { sexton, name, a, inhabit } = await start({ url: relay.url });
      await inhabit();
      const isRevoked = () => relay.requests.some((request) => request.startsWith('PUT'));
      relay.intercept = ({ path }) =>
        path.includes('certificate_request') && isRevoked() ? { status: 200, body: 'AAAA' } : undefined;

      const death = await sexton.settle(destroyed(a));

      expect([death.status, await ca.stateOf(name)]).toEqual(['partial', 'revoked']);
    });
  });

  describe('a machine that only PuppetDB has shown, when a creation gives its name a new address', () => {
    it.each([
      ['keeps its certificate if that has no id', undefined, 'held', 'signed'],
      ['keeps its certificate if that has another kind of id', 'vm-12', 'held', 'signed'],
      ['loses it to a machine with another id of its kind', 'i-new', 'done', undefined],
    ])('%s', async (_, instanceId, status, state) => {
      const { sexton, name, a, b, learn } = await start();
      await Promise.all([
        ca.enrolAt(Date.now() - 7 * DAY, name),
        db.sendFacts(name, { ...a, time: ago(20) }),
      ]);
      await learn();
      sexton.advance(5 * MINUTE);

      const birth = await sexton.settle(created({ ...b, instanceId }, formatTime(sexton.now())));

      expect([birth.status, await ca.stateOf(name)]).toEqual([status, state]);
    });
  });

  describe('a successor', () => {
    it.each([
      ['a new address', '192.0.2.2'],
      ['the same address', '192.0.2.1'],
    ])("with %s keeps everything when its predecessor's death comes late", async (_, address) => {
      const { sexton, name, a, b, state, records } = await start();
      await sexton.settle(created({ ...b, addresses: [address] }, minutesAgo(5)));
      await ca.enrol(name);
      await db.sendFacts(name, { addresses: [address] });

      const death = await sexton.settle(destroyed(a, minutesAgo(6)));

      expect([death.status, await state()]).toEqual(['done', ['signed', true]]);
      expect(await records()).toEqual(recordsOf(name, address));
    });

    it('that enrolled before it was announced keeps its certificate and node', async () => {
      const { sexton, name, a, b, state } = await start();
      await sexton.settle(created(a, minutesAgo(30)));
      await ca.enrol(name);
      await db.sendFacts(name, { addresses: b.addresses });

      const death = await sexton.settle(destroyed(a, minutesAgo(10)));

      expect([death.status, await state()]).toEqual(['done', ['signed', true]]);
    });

    it("that has yet to run keeps its certificate, while the old machine's node goes", async () => {
      const { sexton, name, a, learn, state } = await start();
      await db.sendFacts(name, { addresses: a.addresses, time: ago(20) });
      await learn();
      await ca.enrol(name);

      const death = await sexton.settle(destroyed(a, minutesAgo(10)));

      expect([death.status, await state()]).toEqual(['done', ['signed', false]]);
    });

    it.each([
      ['its own id', true, 'done'],
      ['only its address', false, 'held'],
    ])(
      "keeps the old machine's certificate if it has run with that, and reported %s",
      async (_, hasId, status) => {
        const { sexton, name, a, b, state } = await start();
        await sexton.settle(created(a, minutesAgo(9000)));
        await ca.enrolAt(ago(8999), name, a);
        await db.sendFacts(name, {
          addresses: b.addresses,
          instanceId: hasId ? b.instanceId : undefined,
          time: ago(1),
        });

        const birth = await sexton.settle(created(b));

        expect([birth.status, await state()]).toEqual([status, ['signed', true]]);
      },
    );

    it("keeps its certificate if it enrolled within an undated death's reach", async () => {
      const { sexton, name } = await start();
      await ca.enrolAt(ago(5), name);

      const death = await sexton.settle(destroyed({ name }));

      expect([death.status, await ca.stateOf(name)]).toEqual(['held', 'signed']);
    });

    it("may own a request, which goes only with the dead machine's id or for an operator", async () => {
      const { sexton, name, a, b } = await start();
      await ca.request(name, a);
      expect([(await sexton.settle(destroyed(a))).status, await ca.stateOf(name)]).toEqual([
        'done',
        undefined,
      ]);

      await ca.request(name);
      expect([(await sexton.settle(destroyed(b))).status, await ca.stateOf(name)]).toEqual([
        'partial',
        'requested',
      ]);

      await sexton.admin('DELETE', `/hosts/${name}?wait=30s`);
      expect(await ca.stateOf(name)).toBeUndefined();
    });
  });

  describe('a machine that has run since its death', () => {
    it.each([false, true])(
      'keeps all it has in every system, until it really dies (listed: %s)',
      async (isListed) => {
        const { sexton, name, inhabit, learn, state, records, until } = await start();
        await inhabit();
        await db.sendReport(name, ago(2));
        if (isListed) await learn();

        const [{ id }] = await sexton.post(destroyed({ name }, minutesAgo(10)));
        await until(id, 'witness', /ran Puppet at .*, after the death/);
        expect([await state(), await records()]).toEqual([['signed', true], recordsOf(name, '192.0.2.1')]);

        await sexton.post(destroyed({ name }, minutesAgo(0)));
        await sexton.untilIdle();
        expect([await state(), await records()]).toEqual([[undefined, false], []]);
      },
    );

    it('goes with a later death of its id, after the first was held', async () => {
      const { sexton, a, inhabit, state } = await start({}, { patience: '0s' });
      await inhabit(ago(5));
      expect((await sexton.settle(destroyed(a, minutesAgo(10)))).status).toBe('held');

      const death = await sexton.settle(destroyed(a, minutesAgo(1)));

      expect([death.status, await state()]).toEqual(['done', [undefined, false]]);
    });

    it('keeps its certificate through a drop, but not through a revocation that names Puppet, which deletes nothing', async () => {
      const { sexton, name, inhabit, state, records } = await start();
      await inhabit(ago(2));

      await sexton.settle({ type: 'node.deleted', name, system: 'other', time: minutesAgo(10) });
      expect(await ca.stateOf(name)).toBe('signed');

      await sexton.settle({ type: 'key.revoked', name });
      expect(await ca.stateOf(name)).toBe('signed');

      await db.sendFacts(name);
      const revocation = await sexton.settle({ type: 'key.revoked', name, system: 'other' });
      expect(summariesIn(otherIn(revocation).changes)).toEqual([
        `revoke the certificate ${name}, which cannot be undone`,
      ]);
      expect([revocation.status, await state()]).toEqual(['done', ['revoked', true]]);
      expect(await records()).toEqual(recordsOf(name, '192.0.2.1'));
    });
  });

  it("leaves the server's own certificate, one with a server's rights, and sexton's", async () => {
    const { sexton, name } = await start();
    await ca.enrolAt(Date.now() - DAY, name, { extension: '1.3.6.1.4.1.34380.1.3.39=ASN1:UTF8String:true' });

    for (const each of [CA_NAME, name, 'sexton']) {
      const { events } = await sexton.admin('DELETE', `/hosts/${each}?wait=30s`);
      expect([otherIn(await sexton.event(events[0].id)).status, await ca.stateOf(each)]).toEqual([
        'skipped',
        'signed',
      ]);
    }
  });

  it.each([
    ['a revocation', 'url', /^PUT/, /is not revoked/, ['signed', true]],
    ['a deletion', 'url', /^DELETE/, /said OK, but/, ['revoked', false]],
    ['a deactivation', 'puppetdb', /cmd/, /said OK, but/, [undefined, true]],
  ])(
    'never says done while the server says OK to %s and changes nothing',
    async (_, setting, lie, reason, left) => {
      const relay = await startRelay({ url: setting === 'url' ? ca.url : db.url, ...ca.files });
      const { sexton, a, inhabit, state, until } = await start({ [setting]: relay.url });
      await inhabit();
      const ok = { status: setting === 'url' ? 204 : 200, body: '{}' };
      relay.intercept = ({ method, path }) => (lie.test(`${method} ${path}`) ? ok : undefined);

      const [{ id }] = await sexton.post(destroyed(a));
      await until(id, 'other', reason);
      expect(await state()).toEqual(left);

      relay.intercept = () => undefined;
      expect([(await sexton.event(id, '?wait=30s')).status, await state()]).toEqual([
        'done',
        [undefined, false],
      ]);
    },
  );

  it("does not take a proxy's 404 for a certificate that is gone", async () => {
    const relay = await startRelay({ url: ca.url });
    relay.intercept = () => ({ status: 404, body: '<h1>Not Found</h1>' });
    const { sexton, a, until } = await start({ url: relay.url });

    const [{ id }] = await sexton.post(destroyed(a));

    await until(id, 'other', /the Puppet CA answered .* with 404/);
  });

  describe('a sweep', () => {
    it('removes what no inventory has, and a restore brings back the node alone', async () => {
      const { sexton, name, inhabit, sweep, state } = await start();
      await inhabit(Date.now() - DAY);

      await sexton.request('POST', '/api/v1/sweeps/apply?wait=40s', { body: await sweep() });
      expect(await state()).toEqual([undefined, false]);

      const { events } = await sexton.admin('POST', `/hosts/${name}/restore?wait=30s`);
      expect(await state()).toEqual([undefined, true]);
      expect(summariesIn(otherIn(await sexton.event(events[0].id)).left).join()).toMatch(/cannot come back/);
    });

    it('only reports a node that ran Puppet minutes ago', async () => {
      const { inhabit, sweep } = await start();
      await inhabit(ago(20));

      const { ghosts } = await sweep();

      expect(new Set(ghosts.map(({ action }) => action))).toEqual(new Set(['report']));
    });

    it('removes nothing, and says why, when the inventory is empty or the CA lists nothing', async () => {
      const relay = await startRelay({ url: ca.url, ...ca.files });
      const { sexton, inhabit, writeInventory } = await start({ url: relay.url });
      await inhabit(Date.now() - DAY);
      const sweep = async () => JSON.stringify((await sexton.request('POST', '/api/v1/sweeps')).body);

      relay.intercept = ({ path }) => (path.includes('statuses') ? { status: 200, body: '[]' } : undefined);
      expect(await sweep()).toMatch(/lists no certificate/);
      expect(await sweep()).not.toContain('"remove"');

      relay.intercept = () => undefined;
      writeInventory('[]');
      expect(await sweep()).toMatch(/no machine|empty/);
      expect(await sweep()).not.toContain('"remove"');
    });
  });

  it('is set up by init, and check tells a certificate with the rights from one without', async () => {
    const cwd = scratchFolder();
    mkdirSync(join(cwd, 'puppet'));
    const install = (files) => {
      for (const [setting, file] of Object.entries({ ca: 'ca.pem', cert: 'sexton.pem', key: 'sexton.key' }))
        copyFileSync(files[setting], join(cwd, 'puppet', file));
    };
    const run = (line: string) => runCli(line.split(' '), { cwd });
    install(ca.files);
    await run(`init --domain example.test --puppet ${ca.url} --puppetdb ${db.url}`);

    expect(await run('check')).toMatchObject(printed(0, 'lets sexton list, revoke and delete'));

    const stranger = await ca.enrol('stranger');
    install(stranger);
    expect(await run('check')).toMatchObject(printed(1, 'add deploy/puppet/auth-rule.json'));

    install({ ...stranger, key: ca.files.key });
    expect(await run('check')).toMatchObject(printed(1, '`cert` and `key` cannot be used'));
  });
});
