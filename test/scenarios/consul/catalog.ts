import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SEXTON_RULES, startConsul } from '../../../scripts/lab/consul.js';
import { catalog } from '../../../src/app/catalog.js';
import { checkUp } from '../../../src/app/check.js';
import { loadConfig } from '../../../src/config/load.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { consulSettings, lab, startOnConsul } from '../../support/consul/cluster.js';
import { startSexton } from '../../support/sexton.js';
import { linesOf } from '../../support/sweeps.js';
import { at, created, destroyed } from '../../support/world.js';

const machine = (name: string, n: number) => ({ name, instanceId: `i-${n}`, addresses: [`192.0.2.${n}`] });
const register = ({ name, addresses }, more = {}) =>
  lab.register({ Node: name, Address: addresses[0], ...more });

function sweeping(scope: string, living: object[]) {
  const path = join(scratchFolder(), 'fleet.json');
  writeFileSync(path, JSON.stringify(living));
  return { systems: { fleet: { type: 'file', path } }, sweep: { inventory: ['fleet'], scope: [scope] } };
}

async function entryOf(name: string) {
  const parts = await Promise.all([lab.node(name), lab.services(name), lab.checks(name)]);
  return JSON.stringify(parts, (key, value) => (key.endsWith('Index') ? undefined : value));
}

describe('an external node', () => {
  it('goes with its machine, and a restore brings it back with its services and checks', async () => {
    const db = machine('db', 1);
    await register(db, {
      ID: randomUUID(),
      NodeMeta: { rack: 'r1' },
      Service: {
        ID: 'pg-1',
        Service: 'pg',
        Port: 5432,
        Tags: ['main'],
        Meta: { v: '16' },
        Weights: { Passing: 3 },
      },
      Checks: [
        { CheckID: 'up', Name: 'up', Status: 'passing' },
        {
          CheckID: 'pg',
          Name: 'pg',
          ServiceID: 'pg-1',
          Status: 'warning',
          Definition: { HTTP: 'http://db.example.test', Interval: '10s', Header: { key: ['hunter2'] } },
        },
      ],
    });
    const before = await entryOf('db');
    const sexton = await startOnConsul();
    expect(await sexton.seen()).toContainEqual(
      expect.objectContaining({ spelling: 'db', addresses: db.addresses }),
    );

    const death = await sexton.settle(destroyed(db));

    expect([death.status, await lab.node('db')]).toEqual(['done', undefined]);
    const shown = JSON.stringify([death, await sexton.admin('GET', '/hosts/db/journal'), sexton.logs]);
    expect([shown.includes('hunter2'), shown.includes(lab.settings.token)]).toEqual([false, false]);

    expect((await sexton.admin('POST', '/hosts/db/restore?wait=30s')).events).toMatchObject([
      { status: 'done' },
    ]);
    expect(await entryOf('db')).toEqual(before);
  });

  it('is not restored over a successor', async () => {
    await register(machine('mq', 2));
    const sexton = await startOnConsul();
    await sexton.settle(destroyed(machine('mq', 2)));
    await register(machine('mq.example.test', 3));

    const { hosts } = await sexton.admin('POST', '/hosts/mq/restore?wait=30s');

    expect(hosts[0].refused).toContain('has a node mq.example.test');
    expect(await lab.node('mq')).toBeUndefined();
  });

  it("stays if it is the successor's when the death comes late, and goes if it is at the dead one's address", async () => {
    await Promise.all([
      register(machine('new', 5)),
      register(machine('old', 6)),
      register(machine('same', 8)),
    ]);
    const sexton = await startOnConsul();
    const heir = { ...machine('same', 8), instanceId: 'i-9' };
    await sexton.post([machine('new', 5), machine('old', 7), heir].map((born) => created(born, at(10))));

    const dead = [machine('new', 4), machine('old', 6), machine('same', 8)];
    const deaths = await sexton.post(
      dead.map((gone) => destroyed(gone, at(5))),
      '?wait=30s',
    );

    expect(deaths).toMatchObject([{ status: 'done' }, { status: 'done' }, { status: 'done' }]);
    const nodes = await Promise.all(dead.map(({ name }) => lab.node(name)));
    expect(nodes.map((node) => node?.Address)).toEqual(['192.0.2.5', undefined, '192.0.2.8']);
  });

  it("is not one if an agent wrote it, though the agent's member and serfHealth are missing", async () => {
    await register(machine('early', 10), { NodeMeta: { 'consul-network-segment': '' } });
    const sexton = await startOnConsul();

    const [{ id }] = await sexton.post(destroyed(machine('early', 10)));

    await expect.poll(async () => (await sexton.result(id, 'node')).reason).toContain('no such member');
    expect(await lab.node('early')).toBeDefined();
  });
});

describe('a sweep', () => {
  it('removes the nodes that no inventory has, and takes no holder of pins for a machine', async () => {
    const [ghost, ...living] = [11, 12, 13].map((n) => machine(`web${n}`, n));
    await Promise.all([ghost, ...living].map((each) => register(each)));
    await register(machine('web12-pins', 12), { NodeMeta: { 'sexton-pinned-for': 'web12.example.test' } });
    const sexton = await startOnConsul(sweeping('web*', living));

    const plan = await sexton.admin('POST', '/sweeps');
    expect(linesOf(plan)).toEqual(['remove web11.example.test node']);
    await sexton.request('POST', '/api/v1/sweeps/apply?wait=40s', { body: plan });
    await sexton.settle(destroyed({ name: 'web12-pins' }));

    const nodes = await Promise.all(['web11', 'web12', 'web12-pins'].map((name) => lab.node(name)));
    expect(nodes.map((node) => node?.Node)).toEqual([undefined, 'web12', 'web12-pins']);
    expect(await sexton.seen()).not.toContainEqual(expect.objectContaining({ spelling: 'web12-pins' }));
  });
});

it('pins and removes with no token, in a cluster that has ACLs off', async () => {
  const open = await startConsul({ acl: { enabled: false } });
  onTestFinished(() => open.close());
  await open.register({ Node: 'free', Address: '192.0.2.30' });
  const sexton = await startSexton({
    systems: { consul: { type: 'consul', url: open.url } },
    handlers: {
      node: { type: 'consul-node', system: 'consul' },
      pins: { type: 'consul-pins', system: 'consul' },
    },
  });

  const pinned = await sexton.request('PUT', '/api/v1/hosts/free/meta', { body: { state: 'busy' } });
  expect(pinned.body).toMatchObject({ status: 'done' });
  await expect.poll(async () => (await sexton.admin('GET', '/hosts?system=consul')).hosts).toHaveLength(2);
  const death = await sexton.settle(destroyed({ name: 'free' }));
  expect([death.status, await open.node('free')]).toEqual(['done', undefined]);
});

describe('a token', () => {
  async function problems(settings: object) {
    const sections = await checkUp(loadConfig(writeConfig(scratchFolder(), settings), catalog));
    return sections
      .filter(({ subject }) => ['system consul', 'handler node'].includes(subject))
      .flatMap(({ findings }) =>
        findings.filter(({ level }) => level !== 'ok').map(({ message }) => message),
      );
  }

  it.each([
    ['nothing', 'key_prefix "" { policy = "read" }'],
    ['only a part', 'node_prefix "consul" { policy = "write" }'],
  ])('that sees %s is found at the start and by check, and nothing passes for clean', async (_, rules) => {
    await register(machine('hidden', 20));
    const system = { token: await lab.tokenWith(rules) };
    const settings = consulSettings({ system, ...sweeping('hid*', [machine('hidden2', 21)]) });
    const sexton = await startSexton(settings);

    await expect.poll(() => sexton.logs.join()).toContain('some of Consul is hidden from sexton');
    expect(await problems(settings)).toEqual(['the Consul token may not read every node']);
    const sweep = await sexton.request('POST', '/api/v1/sweeps');
    expect(sweep.body.error.message).toContain('may not read every node');
    expect((await sexton.settle(destroyed({ name: 'hidden' }))).results).toMatchObject([
      {
        handler: 'witness',
        status: 'failed',
        reason: expect.stringContaining('may not read the node hidden'),
      },
      { handler: 'node', status: 'failed', reason: expect.stringContaining('may not read the node hidden') },
    ]);
  });

  it('that is denied one name fails the work for that name', async () => {
    await register(machine('secret', 22));
    const token = await lab.tokenWith(`${SEXTON_RULES}\nnode "secret" { policy = "deny" }`);
    const sexton = await startOnConsul({ system: { token } });

    expect((await sexton.settle(destroyed({ name: 'secret' }))).status).toBe('failed');
  });

  it('is told by check each right that it lacks', async () => {
    const node = { prune: true };
    const system = { token: await lab.tokenWith('node_prefix "" { policy = "read" }') };

    expect(await problems(consulSettings({ node }))).toEqual([]);
    expect(await problems(consulSettings({ node, system }))).toEqual(
      ['write every node', 'read every service', 'write every service', 'force a member'].map((right) =>
        expect.stringContaining(right),
      ),
    );
    expect(await problems(consulSettings({ system: { token: randomUUID() } }))).toEqual([
      `${lab.url} does not know the token`,
    ]);
  });
});
