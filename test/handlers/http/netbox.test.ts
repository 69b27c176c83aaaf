import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { PermanentError } from '../../../src/model/errors.js';
import { scratchFolder } from '../../support/config.js';
import { runCli } from '../../support/processes.js';
import { startSexton } from '../../support/sexton.js';
import { deathOf, machine } from '../custom/harness.js';
import { type Answer, httpHandler, recipe, serveApi } from './harness.js';

const MACHINES = '/api/virtualization/virtual-machines/';
const TOKEN = 'nbt_key.token-for-netbox';
const PAGE_SIZE = 2;

/** A fake, after NetBox's documentation and its source. Machine number N is at 192.0.2.N. */
async function startNetBox(...names: string[]) {
  const state = {
    machines: names.map((name, index) => ({
      id: index + 1,
      name,
      primary_ip4: { id: 90 + index, address: `192.0.2.${index + 1}/24` },
    })),
    mayDelete: true,
    hasDependents: false,
  };

  function list(url: URL): Answer {
    // It ignores any filter that it does not know.
    const wanted = url.searchParams.get('name__ie')?.toLowerCase();
    const all = state.machines.filter(({ name }) => !wanted || name.toLowerCase() === wanted);
    const start = Number(url.searchParams.get('offset'));
    const end = start + PAGE_SIZE;
    url.searchParams.set('offset', String(end));
    return [200, { count: all.length, next: end < all.length ? url : null, results: all.slice(start, end) }];
  }

  function remove(path: string): Answer {
    if (!state.mayDelete) return [403, { detail: 'You do not have permission to perform this action.' }];
    const index = state.machines.findIndex(({ id }) => path === `${MACHINES}${id}/`);
    if (index < 0) return [404, { detail: 'No VirtualMachine matches the given query.' }];
    if (state.hasDependents) return [409, { detail: 'Unable to delete object.' }];
    state.machines.splice(index, 1);
    return [204];
  }

  const { url } = await serveApi(({ method, path, headers }) => {
    if (headers.authorization !== `Bearer ${TOKEN}`) return [403, { detail: 'Invalid token' }];
    return method === 'DELETE' ? remove(path) : list(new URL(path, url));
  });
  const settings = recipe('netbox-vm', { 'https://netbox.example.test': url, '${NETBOX_TOKEN}': TOKEN });
  return { state, settings, names: () => state.machines.map(({ name }) => name) };
}

it("is set up by init with the docs' recipe", async () => {
  const cwd = scratchFolder();
  await runCli(['init', '--netbox', 'netbox.example.test'], { cwd });

  const { handlers, protect } = parse(readFileSync(join(cwd, 'sexton.yaml'), 'utf8'));
  expect(handlers).toEqual({ 'netbox-vm': recipe('netbox-vm', {}) });
  expect(protect).toEqual(['netbox.example.test']);
}, 120_000);

it('removes the virtual machine of an event that has only a name', async () => {
  const netbox = await startNetBox('web10', 'WEB1', 'web1.other.test');
  const sexton = await startSexton({ handlers: { 'netbox-vm': netbox.settings } });

  expect((await sexton.settle({ type: 'instance.destroyed', name: 'web1' })).status).toBe('done');
  expect(netbox.names()).toEqual(['web10', 'web1.other.test']);
});

describe('two virtual machines of one name', () => {
  const DEATH = { type: 'instance.destroyed', name: 'web1' };

  /** Those with these numbers have no address. */
  async function start(unaddressed: number[] = [], settings = {}) {
    const netbox = await startNetBox('web1', 'web1');
    for (const id of unaddressed) netbox.state.machines[id - 1].primary_ip4 = null;
    const sexton = await startSexton({ handlers: { 'netbox-vm': { ...netbox.settings, ...settings } } });
    return { sexton, ids: () => netbox.state.machines.map(({ id }) => id) };
  }

  it.each([
    ['their addresses', []],
    ["NetBox's ids alone", [1, 2]],
  ])('that differ by %s are held at a death by name, until a release', async (_, unaddressed) => {
    const { sexton, ids } = await start(unaddressed);

    const { id, status } = await sexton.settle(DEATH);

    expect([status, ids()]).toEqual(['held', [1, 2]]);
    const { reason, changes } = await sexton.result(id, 'netbox-vm');
    expect(reason).toContain('several machines');
    expect(changes).toHaveLength(2);

    await sexton.admin('POST', '/hosts/web1/release');
    await expect.poll(async () => (await sexton.event(id)).status).toBe('done');
    expect(ids()).toEqual([]);
  });

  it.each([
    ['another address', [], 'is not known as'],
    ['no address', [2], 'several machines'],
  ])("lose only the one at the death's address, where the other has %s", async (_, unaddressed, why) => {
    const { sexton, ids } = await start(unaddressed);

    const { id, status } = await sexton.settle({ ...DEATH, addresses: ['192.0.2.1'] });

    expect([status, ids()]).toEqual(['partial', [2]]);
    expect((await sexton.result(id, 'netbox-vm')).left).toMatchObject([
      { summary: expect.stringContaining(why) },
    ]);
  });

  it('both go for an operator who retires the name', async () => {
    const { sexton, ids } = await start();
    await sexton.admin('DELETE', '/hosts/web1?wait=30s');
    expect(ids()).toEqual([]);
  });

  it('both go under severalPerMachine', async () => {
    const { sexton } = await start([], { severalPerMachine: true });
    expect((await sexton.settle(DEATH)).status).toBe('done');
  });
});

it("removes the dead machine's entry from beside its successor's", async () => {
  const netbox = await startNetBox('web1', 'web1');
  const handler = await httpHandler(netbox.settings);

  await handler.apply(await handler.plan(deathOf(machine('a', '192.0.2.1'), machine('b', '192.0.2.2'))));

  expect(netbox.state.machines).toMatchObject([{ id: 2 }]);
});

it('takes only the one name from every page when its filter is ignored, and check tells of that', async () => {
  const netbox = await startNetBox('db1', 'web10', 'web11', 'db2', 'web1');
  netbox.settings.find.url = netbox.settings.find.url.replace('name__ie', 'hostname');
  const handler = await httpHandler(netbox.settings);

  await handler.clean();

  expect(netbox.names()).toEqual(['db1', 'web10', 'web11', 'db2']);
  expect((await handler.check())[0]).toMatchObject({
    level: 'warning',
    fix: expect.stringContaining('filter'),
  });
});

it('leaves a machine that lacks the tag which `only` asks for', async () => {
  const netbox = await startNetBox('web1', 'web1');
  Object.assign(netbox.state.machines[0], { tags: [{ slug: 'web' }, { slug: 'ephemeral' }] });
  netbox.settings.remove.only = { 'tags.slug': 'ephemeral' };

  await (await httpHandler(netbox.settings)).clean();

  expect(netbox.state.machines).toMatchObject([{ id: 2 }]);
});

it('has check prove the right to delete', async () => {
  const netbox = await startNetBox('web1', 'web2', 'web3');
  const { check } = await httpHandler(netbox.settings);
  const levels = async () => (await check()).map(({ level }) => level);

  expect(await levels()).toEqual(['ok', 'ok', 'ok']);
  netbox.state.mayDelete = false;
  expect(await levels()).toEqual(['ok', 'error', 'ok']);
  expect(netbox.names()).toHaveLength(3);
});

it('fails for good on a machine that other objects depend on', async () => {
  const netbox = await startNetBox('web1');
  netbox.state.hasDependents = true;
  await expect((await httpHandler(netbox.settings)).clean()).rejects.toThrow(PermanentError);
});
