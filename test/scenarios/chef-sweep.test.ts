import { expect, it } from 'vitest';
import { startFakeChef } from '../../scripts/lab/chef/fake-server.js';
import { startGoiardi } from '../../scripts/lab/goiardi.js';
import { DAY, MINUTE } from '../../src/model/time.js';
import { startChefWorld } from '../support/chef/world.js';
import { evidenceOn, ghostsIn, startSweeper } from '../support/salt/sweeps.js';
import { destroyed } from '../support/world.js';

const BOTH = ['client', 'node'];
const LIVING = ['app1', 'app2', 'app3'];
const NODE = { type: 'chef-node', system: 'chef' };

async function startWorld(startChef, living?: unknown[], { hasNodeHandler = true } = {}) {
  const world = await startChefWorld(startChef);
  for (const name of LIVING) {
    await world.bootstrap(name);
    world.push.set(name, 'available');
  }
  const push = { type: 'chef-push', system: 'chef', url: world.push.url, evict: world.push.evict };
  const handlers = { node: NODE, push };
  const settings = {
    systems: { chef: world.chef.settings },
    handlers: hasNodeHandler ? handlers : { push },
  };
  const bootstrap = (name: string, facts: object = {}) =>
    world.bootstrap(name, { lastRun: Date.now() - DAY, ...facts });
  return { ...world, bootstrap, handlers, sexton: await startSweeper(settings, living) };
}

it('with no inventory clears a push status that has no node, and nothing else', async () => {
  const { chef, push, sexton, has } = await startWorld(startGoiardi);
  await chef.addClient('ghost');
  push.set('ghost', 'undefined');

  const plan = await sexton.sweep();
  expect([ghostsIn(plan), evidenceOn(plan, 'ghost')]).toEqual([
    ['remove ghost push'],
    'Chef has no node of that name',
  ]);
  expect(push.evictions).toEqual([]);

  await sexton.apply(plan);
  expect([Object.keys(push.states()), await has('ghost')]).toEqual([LIVING, ['client']]);
});

it.each([
  ['a real Chef server', startGoiardi],
  ['the fake Infra Server', startFakeChef],
])("removes from %s the machines that no inventory has, and nobody else's client", async (_, startChef) => {
  const living = [...LIVING, 'db1', { name: 'db2', instanceId: 'i-0b' }];
  const { chef, push, bootstrap, sexton, has } = await startWorld(startChef, living);
  await bootstrap('Ghost', { normal: { password: 'hunter2' } });
  push.set('Ghost', 'unavailable');
  await chef.addNode('lone-node');
  await chef.addClient('lone-client');
  await chef.addClient('acme-validator', { validator: true });
  await chef.addClient('deployer', { admin: true });
  await bootstrap('DB1.Example.Test');
  await bootstrap('ip-192-0-2-2', { instanceId: 'i-0b' });
  await bootstrap('unlisted');
  push.set('unlisted', 'available');
  const clients = await chef.clients();

  const plan = await sexton.sweep();
  expect(ghostsIn(plan)).toEqual([
    'remove ghost node',
    'remove ghost push',
    'remove lone-client node',
    'remove lone-node node',
    'report ip-192-0-2-2 node',
    'report unlisted node',
    'report unlisted push',
  ]);
  expect(evidenceOn(plan, 'unlisted')).toContain('still sends heartbeats to Push Jobs');
  expect(await has('Ghost')).toEqual(BOTH);

  const { events } = await sexton.apply(plan);
  expect(events.map(({ status }) => status)).toEqual(['done', 'done', 'done']);
  expect(await chef.clients()).toEqual(clients.filter((name) => !['Ghost', 'lone-client'].includes(name)));
  expect(await chef.nodes()).toEqual(['DB1.Example.Test', ...LIVING, 'ip-192-0-2-2', 'unlisted']);
  expect(Object.keys(push.states())).toEqual([...LIVING, 'unlisted']);
  expect(JSON.stringify([plan, events, sexton.logs])).not.toMatch(/hunter2|BEGIN/);
});

it('spares a node that is in no inventory and ran Chef minutes ago', async () => {
  const { bootstrap, sexton, has } = await startWorld(startGoiardi, LIVING);
  await bootstrap('web1', { lastRun: Date.now() - 20 * MINUTE });

  const plan = await sexton.sweep();
  await sexton.apply(plan);

  expect([ghostsIn(plan), await has('web1')]).toEqual([['report web1 node'], BOTH]);
  expect(evidenceOn(plan, 'web1')).toContain('the node web1 ran Chef at');
});

it('removes nothing, and says why, when Chef or Push Jobs shows only a part', async () => {
  const { chef, push, bootstrap, sexton, has } = await startWorld(startFakeChef, LIVING);
  await bootstrap('ghost');
  const plan = await sexton.sweep();
  const refusal = () => sexton.refusal('/sweeps/apply', plan);

  chef.forbidden = /^GET clients$/;
  expect(await refusal()).toContain('node could not list what chef holds');
  chef.forbidden = undefined;

  push.fault = [200, '[{"node_name":"app1"'];
  expect(await refusal()).toContain('push could not list what chef holds');
  push.fault = undefined;

  chef.intercept = (request) => (request === 'GET nodes' ? [200, {}] : undefined);
  expect(await refusal()).toContain('3 of 3 entries look stale at once');

  expect([await has('ghost'), push.evictions]).toEqual([BOTH, []]);
});

it.each([
  ['has run', { guid: 'old' }, { guid: 'new' }],
  ['says nothing of its machine', {}, {}],
])(
  'leaves a name that is used again between the plan and its approval, by a node that %s',
  async (_, old, fresh) => {
    const { push, bootstrap, sexton, has } = await startWorld(startFakeChef, LIVING);
    await bootstrap('web1', old);
    push.set('web1', 'unavailable');
    const plan = await sexton.sweep();
    expect(ghostsIn(plan)).toEqual(['remove web1 node', 'remove web1 push']);

    await bootstrap('web1', fresh);
    const { events } = await sexton.apply(plan);

    expect([await has('web1'), push.evictions, events]).toEqual([BOTH, [], []]);
  },
);

it('replays no death for a handler that is added, and reports what is left', async () => {
  const { bootstrap, handlers, sexton, has } = await startWorld(startFakeChef, undefined, {
    hasNodeHandler: false,
  });
  await bootstrap('web1', { guid: 'old' });
  await sexton.settle(destroyed({ name: 'web1' }));

  await sexton.restart({ handlers });
  await sexton.untilIdle();
  const plan = await sexton.sweep();
  await sexton.apply(plan);
  expect([ghostsIn(plan), await has('web1')]).toEqual([['report web1 node'], BOTH]);

  sexton.list(LIVING);
  await sexton.restart({ handlers, sweep: { inventory: ['fleet'], scope: ['*'] } });
  await sexton.apply(await sexton.sweep());
  expect(await has('web1')).toEqual([]);
});
