import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../src/model/time.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { BUSY, pinsAt, pinsWorld } from '../support/consul/pins.js';
import { redisServer, serve } from '../support/processes.js';
import { at, created, destroyed } from '../support/world.js';

const { lab, settings, start, addNode, find } = pinsWorld();

const WIPES = 'sexton_pin_wipes_total{handler="pins"}';
const OWN = { rack: 'r1' };
const PINNED = { ...OWN, ...BUSY };

describe('with a real agent', () => {
  it('finds a pinned node again after a wipe and after a restart, and never brings it back (scenario 28)', async () => {
    const agent = await lab.startAgent('web1', { meta: OWN, services: [{ name: 'web', port: 80 }] });
    const sexton = await start();
    expect(await sexton.pin('web1')).toEqual({
      name: 'web1.example.test',
      status: 'done',
      reason: null,
      node: { name: 'web1', id: agent.id },
      meta: BUSY,
      services: {},
    });
    expect(await find('web')).toEqual(['web1']);
    await sexton.untilWatched();
    const wipes = await sexton.metric(WIPES);

    await agent.restart();
    await expect.poll(() => sexton.metric(WIPES)).toBeGreaterThan(wipes);
    await expect.poll(() => find('web')).toEqual(['web1']);
    expect(await lab.node('web1')).toMatchObject({ ID: agent.id, Address: agent.address, Meta: PINNED });
    await expect
      .poll(() => sexton.metric('sexton_pin_repair_seconds_count{handler="pins"}'))
      .toBeGreaterThan(0);

    await sexton.restart({ handlers: {} });
    await agent.restart();
    await expect.poll(() => find('web')).toEqual([]);
    await sexton.restart();
    await expect.poll(() => find('web')).toEqual(['web1']);

    await agent.kill();
    await agent.untilFailed();
    await lab.deregister('web1');
    await sexton.untilWatched();
    expect(await lab.node('web1')).toBeUndefined();
    expect(await sexton.pins('web1')).toMatchObject({ status: 'pending' });
  });

  it('keeps the pins of a machine that is said to be dead while its agent lives, and no longer', async () => {
    const agent = await lab.startAgent('web2');
    const sexton = await start({ handlers: { node: { type: 'consul-node', system: 'consul' } } });
    await sexton.pin('web2');
    await sexton.pinServices('web2', { cache: { port: 6379 } });

    const [{ id }] = await sexton.post(destroyed({ name: 'web2' }));
    await expect.poll(async () => (await sexton.result(id, 'pins')).reason).toContain('its member is alive');
    expect(await find('cache')).toEqual(['web2.example.test.pinned']);

    await agent.kill();
    expect(await sexton.event(id, '?wait=30s')).toMatchObject({ status: 'done' });
    expect([await lab.node('web2'), await find('cache', '')]).toEqual([undefined, []]);
    expect(await sexton.pins('web2')).toMatchObject({ node: null, meta: {}, services: {} });
  });
});

describe('a pin', () => {
  it('does not pass to a successor, nor return to its own node afterwards', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pin(node.name);
    await sexton.pinServices(node.name, { queue: {} });

    await node.wipe({ ID: randomUUID() });
    await expect.poll(() => sexton.logs.join()).toContain('pins ended with their node');
    expect([await node.meta(), await lab.node(node.holder)]).toEqual([OWN, undefined]);

    await node.wipe();
    await sexton.untilWatched();
    expect(await node.meta()).toEqual(OWN);
    expect((await sexton.pin(node.name, { fresh: 'yes' })).meta).toEqual({ fresh: 'yes' });
  });

  it('waits for a node that vanishes, until the grace is over', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pin(node.name);
    await sexton.pinServices(node.name, { mail: {} });
    async function vanish() {
      await lab.deregister(node.name);
      await expect.poll(() => lab.node(node.holder)).toBeUndefined();
      await sexton.untilWatched();
    }

    await vanish();
    await node.wipe();
    await expect.poll(node.meta).toEqual(PINNED);
    await expect.poll(() => find('mail')).toEqual([node.holder]);

    await vanish();
    const aMinuteLater = () => {
      sexton.advance(MINUTE);
      return sexton.pins(node.name);
    };
    await expect.poll(aMinuteLater).toMatchObject({ status: 'done', node: null });
    await node.wipe();
    await sexton.untilWatched();
    expect(await node.meta()).toEqual(OWN);
  });

  it('is not written while a careless writer has blanked the ID', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pin(node.name);
    await node.wipe({ ID: '' });
    await sexton.untilWatched();
    expect(await node.meta()).toEqual(OWN);

    await node.wipe();
    await expect.poll(node.meta).toEqual(PINNED);
  });

  it('is bound to the one registration of a node that has no ID', async () => {
    const [sexton, node] = await Promise.all([start(), addNode({ ID: '' })]);
    expect(await sexton.pin(node.name)).toMatchObject({ status: 'done', node: { id: null } });
    await node.wipe();
    await expect.poll(node.meta).toEqual(PINNED);

    await lab.deregister(node.name);
    await node.wipe();
    await sexton.untilWatched();
    expect(await node.meta()).toEqual(OWN);
  });

  it('ends when its machine is retired, and comes back with a restore', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pin(node.name);
    await sexton.pinServices(node.name, { ldap: { port: 389 } });

    const { results } = await sexton.settle(destroyed({ name: node.name }));
    expect(results).toMatchObject([
      { status: 'done', changes: [{ summary: `unpin 1 meta key and 1 service of ${node.name}` }] },
    ]);
    expect([await node.meta(), await lab.node(node.holder)]).toEqual([OWN, undefined]);

    await sexton.admin('POST', `/hosts/${node.name}/restore?wait=30s`);
    expect([await node.meta(), await find('ldap')]).toEqual([PINNED, [node.holder]]);
  });

  it('ends at a rebuild that keeps the node ID', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.settle(created({ name: node.name, instanceId: 'a', addresses: [node.address] }, at(0)));
    await sexton.pin(node.name);
    await sexton.untilWatched();

    await node.wipe({ Address: '198.51.100.1' });
    await sexton.settle(created({ name: node.name, instanceId: 'b', addresses: ['198.51.100.1'] }));
    expect([await node.meta(), (await sexton.pins(node.name)).meta]).toEqual([OWN, {}]);
  });

  it("stays when it is the successor's and the predecessor's death comes late (scenario 3)", async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    const old = { name: node.name, instanceId: 'a', addresses: ['198.51.100.2'] };
    await sexton.settle(created({ name: node.name, instanceId: 'b', addresses: [node.address] }, at(10)));
    await sexton.pin(node.name);

    const { results } = await sexton.settle(destroyed(old, at(5)));
    expect(results).toMatchObject([{ status: 'done', changes: [], left: [{}] }]);
    expect(await sexton.pins(node.name)).toMatchObject({ status: 'done', meta: BUSY });
  });
});

it('mends more nodes at once than one transaction takes', async () => {
  const sexton = await start();
  const nodes = await Promise.all(
    Array.from({ length: 100 }, () => addNode({ Service: { Service: 'farm' } })),
  );
  await Promise.all(nodes.map(({ name }) => sexton.pin(name)));
  await sexton.admin('POST', '/pause');
  await Promise.all(nodes.map((node) => node.wipe()));
  await lab.deregister(nodes[7].name);

  await sexton.admin('POST', '/resume');
  await expect.poll(() => find('farm')).toHaveLength(99);
  expect(await sexton.metric('sexton_pins{handler="pins",kind="meta"}')).toBe(100);
});

it('keeps in one process what another pins and unpins, and hands over to a second worker', async () => {
  const [redis, node] = await Promise.all([redisServer(), addNode()]);
  await redis.start();
  const config = writeConfig(scratchFolder(), { ...settings(), redis: redis.url, log: { format: 'json' } });
  const [intake, worker] = await Promise.all(
    ['intake', 'worker'].map((role) => serve(config, '--role', role)),
  );
  const [front, back] = [intake, worker].map((process) => pinsAt(process, () => process.url));
  await front.pin(node.name, { kept: 'yes' });
  const KEPT = { ...OWN, kept: 'yes' };

  for (let round = 0; round < 10; round++) {
    await front.pin(node.name);
    await Promise.all([node.wipe(), front.unpin(node.name, 'node-status')]);
    await expect.poll(node.meta).toEqual(KEPT);
  }
  // What a watcher would write that had read the pin before it was unpinned.
  await node.wipe({ NodeMeta: { ...KEPT, ...BUSY } });
  await expect.poll(node.meta).toEqual(KEPT);
  const series = 'sexton_pins{handler="pins",kind="meta"}';
  expect([await front.metric(series), await back.metric(series)]).toEqual([0, 1]);

  await Promise.all([serve(config, '--role', 'worker'), worker.end('SIGTERM').then(() => node.wipe())]);
  await expect.poll(node.meta).toEqual(KEPT);
});
