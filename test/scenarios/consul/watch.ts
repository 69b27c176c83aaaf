import { describe, expect, it, onTestFinished } from 'vitest';
import { catalog } from '../../../src/app/catalog.js';
import { type Role, startService } from '../../../src/app/service.js';
import { loadConfig } from '../../../src/config/load.js';
import { createLogger } from '../../../src/config/logger.js';
import { MINUTE } from '../../../src/model/time.js';
import { apiAt } from '../../support/api.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { lab, startOnConsul } from '../../support/consul/cluster.js';
import { addNode, BUSY, pinsAt, settings, start } from '../../support/consul/pins.js';
import { redisServer, serve } from '../../support/processes.js';
import { destroyed } from '../../support/world.js';

const OWN = { rack: 'r1' };

const spellingsIn = (sexton) => async () =>
  (await sexton.admin('GET', '/hosts?system=consul')).hosts.map(({ spelling }) => spelling);
const typesOf = async (sexton, name: string) =>
  (await sexton.admin('GET', `/hosts/${name}`)).events.map(({ type }) => type);

describe('a node that leaves', () => {
  it('is no longer listed, retires nobody, and costs one that returns neither its node nor its pins', async () => {
    const node = await addNode();
    const sexton = await start({ handlers: { node: { type: 'consul-node', system: 'consul' } } });
    const listed = spellingsIn(sexton);
    await sexton.pin(node.name);
    await expect.poll(listed).toContain(node.name);

    // So that the handlers come to the departure only when the node is back.
    await sexton.admin('POST', '/pause');
    await lab.deregister(node.name);
    await expect.poll(listed).not.toContain(node.name);
    await node.wipe();
    await expect.poll(listed).toContain(node.name);
    await sexton.admin('POST', '/resume');

    const { machines, events } = await sexton.admin('GET', `/hosts/${node.name}`);
    const { id } = events.find(({ type }) => type === 'node.deleted');
    expect(await sexton.event(id, '?wait=30s')).toMatchObject({ status: 'skipped' });
    expect(machines).toMatchObject([{ retired: null }]);
    await expect.poll(node.meta).toEqual({ ...OWN, ...BUSY });
  });

  it('is missed after a restart, unless it is only hidden from the token', async () => {
    const [gone, hidden] = [await addNode(), await addNode()];
    const sexton = await start();
    const listed = spellingsIn(sexton);
    await expect.poll(listed).toEqual(expect.arrayContaining([gone.name, hidden.name]));
    const token = await lab.tokenWith(
      `node_prefix "" { policy = "write" }\nnode "${hidden.name}" { policy = "deny" }`,
    );

    await sexton.restart({ systems: {}, handlers: {} });
    await lab.deregister(gone.name);
    await sexton.restart(settings({ consul: { token } }));

    await expect.poll(listed).not.toContain(gone.name);
    expect(await listed()).toContain(hidden.name);
  });

  it("makes no event if it was sexton's own deletion, and is listed again if Consul refused that", async () => {
    const [deleted, kept] = [await addNode(), await addNode()];
    const token = await lab.tokenWith(`
      node_prefix "" { policy = "write" }
      service_prefix "" { policy = "read" }
      node "${kept.name}" { policy = "read" }`);
    const sexton = await startOnConsul({ system: { token } });
    const listed = spellingsIn(sexton);
    await expect.poll(listed).toContain(kept.name);

    expect((await sexton.settle(destroyed({ name: deleted.name }))).status).toBe('done');
    expect((await sexton.settle(destroyed({ name: kept.name }))).status).toBe('failed');
    sexton.advance(2 * MINUTE);
    await addNode();

    await expect.poll(listed).toContain(kept.name);
    expect(await listed()).not.toContain(deleted.name);
    expect(await typesOf(sexton, deleted.name)).toEqual(['instance.destroyed', 'node.seen']);
  });
});

it('runs on one worker and never on an intake, and passes on after a kill, a lost lease and a stop', async () => {
  const LOCK = '{sexton}:lock:listen consul watch';
  const [redis, node] = await Promise.all([redisServer(), addNode()]);
  await redis.start();
  const path = writeConfig(scratchFolder(), { ...settings(), redis: redis.url, log: { format: 'json' } });
  async function startAs(role: Role) {
    const config = loadConfig(path, catalog);
    const { url, stop } = await startService(config, { role, log: createLogger(config, { write() {} }) });
    onTestFinished(stop);
    const address = () => url;
    return { ...pinsAt(apiAt(address), address), stop };
  }
  const keptBy = (...processes) => Promise.all(processes.map(({ metric }) => metric(KEPT_PINS)));
  const KEPT_PINS = 'sexton_pins{handler="pins",kind="meta"}';
  const KEPT = { ...OWN, kept: 'yes' };
  async function untilMended(changes = {}) {
    await node.wipe(changes);
    await expect.poll(node.meta).toEqual(KEPT);
  }

  const intake = await startAs('intake');
  await intake.pin(node.name, { kept: 'yes' });
  expect(await redis.client.exists(LOCK)).toBe(0);
  const first = await serve(path, '--role', 'worker');
  await untilMended();
  const second = await startAs('worker');

  for (let round = 0; round < 10; round++) {
    await intake.pin(node.name);
    await Promise.all([node.wipe(), intake.unpin(node.name, 'node-status')]);
    await expect.poll(node.meta).toEqual(KEPT);
  }
  // What a watcher would write that had read the pin before it was unpinned.
  await untilMended({ NodeMeta: { ...KEPT, ...BUSY } });
  const watcher = pinsAt(first, () => first.url);
  expect(await keptBy(intake, watcher, second)).toEqual([0, 1, 0]);

  await first.end('SIGKILL');
  expect(await redis.client.pttl(LOCK)).toBeGreaterThan(0);
  await redis.client.pexpire(LOCK, 1);
  await untilMended();
  expect(await keptBy(intake, second)).toEqual([0, 1]);

  await redis.client.set(LOCK, "another worker's");
  await expect.poll(() => keptBy(second)).toEqual([0]);
  await redis.client.del(LOCK);
  await untilMended();

  await Promise.all([startAs('worker'), second.stop()]);
  await untilMended();
});
