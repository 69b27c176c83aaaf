import { describe, expect, it } from 'vitest';
import { freePort } from '../../../scripts/lab/ports.js';
import { catalog } from '../../../src/app/catalog.js';
import { checkUp } from '../../../src/app/check.js';
import { loadConfig } from '../../../src/config/load.js';
import { MINUTE } from '../../../src/model/time.js';
import { commandsAt, complained, printed } from '../../support/commands.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { lab } from '../../support/consul/cluster.js';
import { addNode, BUSY, find, settings, start } from '../../support/consul/pins.js';

const OWN = { rack: 'r1' };
const PINNED = { ...OWN, ...BUSY };
const keys = (count: number, value: unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`key${n}`, value]));

describe('meta', () => {
  it('merges, keeps text as it is, and unpins only what was pinned', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    const odd = JSON.parse('{"__proto__":"a","constructor":"","note":" \\"é<b>\\n=,"}');
    await sexton.pin(node.name);
    expect(await sexton.pin(node.name, odd)).toMatchObject({ status: 'done' });
    expect(Object.entries(await node.meta()).sort()).toEqual(Object.entries({ ...PINNED, ...odd }).sort());

    await sexton.unpin(node.name, '__proto__');
    const report = await sexton.pin(node.name, { constructor: null, note: null, rack: null });
    expect([report.status, report.meta, await node.meta()]).toEqual(['done', BUSY, PINNED]);
  });

  it('is in the log with its old value, once for each change', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    for (const status of ['busy', 'busy', 'idle']) await sexton.pin(node.name, { status });
    await sexton.unpin(node.name, 'status');
    await sexton.unpin(node.name, 'status');
    await sexton.pinServices(node.name, { web: { meta: keys(30, 'é'.repeat(250)) } });
    await sexton.unpin(node.name, 'web', 'services');

    const { entries } = await sexton.admin('GET', `/log?match=${node.name}&by=adminToken`);
    expect(entries).toMatchObject([
      { action: 'pin', name: node.name, summary: 'pin meta status as "busy"', old: null },
      { summary: 'pin meta status as "idle"', old: 'busy' },
      { action: 'unpin', summary: 'unpin meta status', old: 'idle' },
      { summary: expect.stringMatching(/^pin service web as .{281}\.\.\.$/) },
      { summary: 'unpin service web', old: expect.stringMatching(/^.{1000}\.\.\.$/) },
    ]);
    expect((await sexton.admin('GET', '/log?match=other*')).entries).toEqual([]);
  });

  it('leaves an unpinned key to others after a minute', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pin(node.name);
    await sexton.unpin(node.name, 'node-status');
    sexton.advance(2 * MINUTE);

    await expect
      .poll(async () => {
        await node.wipe({ NodeMeta: PINNED });
        await sexton.untilWatched();
        return node.meta();
      })
      .toEqual(PINNED);
  });
});

describe('services', () => {
  it("go on a node with the host's address and meta, follow both, and are put back", async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    const api = { name: 'api', port: 8080, tags: ['blue'], meta: { v: '2' } };
    expect(await sexton.pinServices(node.name, { 'api-1': api, smtp: {} })).toMatchObject({ status: 'done' });
    await sexton.pin(node.name);
    const Meta = { ...PINNED, 'sexton-pinned-for': node.name };
    expect(await lab.node(node.holder)).toMatchObject({ Address: node.address, Meta });
    const registered = [
      { ID: 'api-1', Service: 'api', Port: 8080, Tags: ['blue'], Meta: { v: '2' }, Weights: { Passing: 1 } },
      { ID: 'smtp' },
    ];
    expect(await lab.services(node.holder)).toMatchObject(registered);

    await lab.api('PUT', '/v1/catalog/deregister', { Node: node.holder, ServiceID: 'api-1' });
    await expect.poll(() => lab.services(node.holder)).toMatchObject(registered);
    await lab.deregister(node.holder);
    await expect.poll(() => find('api')).toEqual([node.holder]);
    await node.wipe({ Address: '198.51.100.7' });
    await expect.poll(() => lab.node(node.holder)).toMatchObject({ Address: '198.51.100.7', Meta });

    await sexton.unpin(node.name, 'smtp', 'services');
    expect(await lab.services(node.holder)).toMatchObject([registered[0]]);
    await sexton.unpin(node.name, 'api-1', 'services');
    expect(await lab.node(node.holder)).toBeUndefined();
  });

  it('can all be swapped at once', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.pinServices(node.name, keys(32, { name: 'many' }));
    const others = Object.fromEntries(
      Object.keys(keys(32, 0)).map((id) => [`other-${id}`, { name: 'more' }]),
    );

    expect(await sexton.pinServices(node.name, { ...keys(32, null), ...others })).toMatchObject({
      status: 'done',
    });
    expect([(await find('many', '')).length, (await find('more', '')).length]).toEqual([0, 32]);
  });

  it("leave alone someone else's node of that name", async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    const stranger = await addNode({ Node: node.holder });
    const before = await lab.node(stranger.name);

    const report = await sexton.pinServices(node.name, { ftp: {} });
    expect(report).toMatchObject({ status: 'failed', reason: expect.stringContaining('is taken') });
    await sexton.unpin(node.name, 'ftp', 'services');
    expect([await lab.node(stranger.name), await find('ftp', '')]).toEqual([before, []]);
  });
});

it('refuses bad input by its cause, and stores none of it', async () => {
  const [sexton, node] = await Promise.all([start(), addNode()]);
  const refusals: [string, unknown, number, string][] = [
    ['meta', 'k=v', 400, 'must be a JSON object'],
    ['meta', {}, 400, 'a key or more'],
    ['meta', { fine: 'yes', 'a.b': 'v' }, 400, '"a.b" is not a meta key'],
    ['meta', { ['k'.repeat(129)]: 'v' }, 400, 'longer than 128'],
    ['meta', { 'consul-version': 'v' }, 400, 'Consul keeps "consul-"'],
    ['meta', { 'sexton-pinned-for': 'v' }, 400, 'sexton keeps it'],
    ['meta', { k: 'é'.repeat(257) }, 400, 'k: it is longer than 512 bytes'],
    ['meta', { k: '\ud800' }, 400, 'not valid Unicode'],
    ['meta', { k: 7 }, 400, 'k: 7 is not a string'],
    ['meta', keys(64, 'v'), 413, "Consul's limit of 64"],
    ['meta?handler=dns', BUSY, 400, '"dns" keeps no pins'],
    ['services', { consul: {} }, 400, "Consul's own"],
    ['services', { 'a/b': {} }, 400, "not a service's name"],
    ['services', { web: { Port: 80 } }, 400, '"Port" is not a field'],
    ['services', { web: { port: 70_000 } }, 400, 'web: port: 70000'],
    ['services', { web: { address: '192.0.2' } }, 400, 'not an IPv4'],
    ['services', { web: { tags: 'a' } }, 400, 'a list of strings'],
    ['services', keys(33, {}), 413, 'limit of 32'],
  ];
  for (const [route, body, status, cause] of refusals) {
    expect(await sexton.request('PUT', `/api/v1/hosts/${node.name}/${route}`, { body })).toMatchObject({
      status,
      body: { error: { message: expect.stringContaining(cause) } },
    });
  }
  expect(await sexton.pins(node.name)).toMatchObject({ node: null });

  const longest = await addNode({ Node: `${`${'a'.repeat(60)}.`.repeat(4)}test` });
  const refused = await sexton.request('PUT', `/api/v1/hosts/${longest.name}/services`, {
    body: { web: {} },
  });
  expect([refused.status, refused.body.error?.message]).toEqual([400, expect.stringContaining('too long')]);

  const put = (host: string, token?: string) =>
    sexton.request('PUT', `/api/v1/hosts/${host}/meta`, { body: BUSY, token });
  expect([(await put('nobody')).status, (await put(node.name, 'wrong')).status]).toEqual([404, 401]);
  expect([await lab.node('nobody.example.test'), await node.meta()]).toEqual([undefined, OWN]);
});

describe('guards', () => {
  it('store and write nothing in dry run, or for a protected host', async () => {
    const [named, addressed, rehearsed] = [await addNode(), await addNode(), await addNode()];
    const sexton = await start({ dryRun: true });
    expect(await sexton.pin(rehearsed.name)).toMatchObject({ status: 'planned', meta: BUSY });
    await sexton.restart({ dryRun: false });
    await sexton.pin(named.name);

    await sexton.restart({ dryRun: false, protect: [named.name, addressed.address] });
    expect(await sexton.pin(addressed.name)).toMatchObject({ status: 'skipped', meta: {} });
    await named.wipe();
    await sexton.untilWatched();
    expect(await Promise.all([named, addressed, rehearsed].map((node) => node.meta()))).toEqual([
      OWN,
      OWN,
      OWN,
    ]);
    expect(await sexton.pins(named.name)).toMatchObject({ reason: expect.stringContaining('is protected') });
  });

  it('store a pin during a pause, and write it on resuming', async () => {
    const [sexton, node] = await Promise.all([start(), addNode()]);
    await sexton.admin('POST', '/pause');
    expect(await sexton.pin(node.name)).toMatchObject({ status: 'pending' });
    expect(await sexton.pins(node.name)).toMatchObject({ reason: expect.stringContaining('paused') });
    await expect.poll(() => sexton.metric('sexton_pins{handler="pins",kind="meta"}')).toBe(1);
    expect(await node.meta()).toEqual(OWN);

    await sexton.admin('POST', '/resume');
    await expect.poll(node.meta).toEqual(PINNED);
  });
});

it('says why when Consul is away or refuses, and catches up afterwards', async () => {
  const node = await addNode();
  const token = await lab.tokenWith('node_prefix "" { policy = "read" }');
  const sexton = await start({ consul: { token } });
  expect(await sexton.pin(node.name)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('may not'),
  });
  await sexton.restart(settings());
  await expect.poll(node.meta).toEqual(PINNED);

  await sexton.restart(settings({ consul: { url: `http://127.0.0.1:${await freePort()}` } }));
  const refused = await sexton.request('PUT', `/api/v1/hosts/${node.name}/meta`, { body: { more: 'yes' } });
  expect(refused.status).toBe(503);
  expect(await sexton.unpin(node.name, 'node-status')).toMatchObject({ status: 'pending', meta: {} });

  sexton.advance(10 * MINUTE);
  await sexton.restart(settings());
  await expect.poll(node.meta).toEqual(OWN);
});

it('has `sexton check` name the rights that the token lacks', async () => {
  const token = await lab.tokenWith('node_prefix "" { policy = "write" }');
  const sections = await checkUp(
    loadConfig(writeConfig(scratchFolder(), settings({ consul: { token } })), catalog),
  );
  expect(sections.find(({ subject }) => subject === 'handler pins').findings).toMatchObject([
    { level: 'ok' },
    { level: 'warning', fix: expect.stringContaining('service_prefix') },
  ]);
});

it("ends a living machine's pins for an operator who names the handler", async () => {
  const [sexton, node] = await Promise.all([start(), addNode()]);
  await sexton.pin(node.name);
  const { events } = await sexton.admin('DELETE', `/hosts/${node.name}?handler=pins&wait=30s`);
  expect([events[0].status, await node.meta()]).toEqual(['done', OWN]);
});

it('has commands for both kinds', async () => {
  const [sexton, node] = await Promise.all([start(), addNode()]);
  const run = commandsAt(sexton.url());
  const answers = await Promise.all([
    run(`meta set ${node.name} node-status=busy query=a=b`),
    run(`service set ${node.name} db --id db-1 --port 5432 --tag main --meta v=16`),
    run(`meta set ${node.name} bare`),
  ]);
  expect(answers).toMatchObject([
    printed(0, 'query=a=b'),
    printed(0, 'db-1  service db  port 5432  tag main  v=16'),
    complained(2, 'write KEY=VALUE'),
  ]);
  expect(await find('db')).toEqual([node.holder]);

  await Promise.all([run(`meta unset ${node.name} query`), run(`service unset ${node.name} db-1`)]);
  expect(await run(`meta list ${node.name}`)).toMatchObject({
    stdout: `${node.name}: done\n  node-status=busy\n`,
  });
  expect([await node.meta(), await find('db')]).toEqual([PINNED, []]);
});
