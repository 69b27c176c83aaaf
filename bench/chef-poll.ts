import { randomUUID } from 'node:crypto';
import { type FakePush, startFakePush } from '../scripts/lab/chef/fake-push.js';
import { type FakeChef, startFakeChef } from '../scripts/lab/chef/fake-server.js';
import { ServiceClient } from '../src/cli/client.js';
import { type Sexton, startSexton, TOKEN } from './contenders.js';
import type { Figure, Measurement } from './contest.js';
import { until } from './programs.js';
import { cpuSecondsOf, processesIn } from './usage.js';

const NODES = Array.from({ length: 20_000 }, (_, n) => `node${n}.example.test`);
const STEADY_ROUNDS = 3;

/** The servers are fakes, so the figures are sexton's processor time, and not how long it waited. */
export const chefPoll: Measurement = {
  name: 'chef-poll',
  title: `A poll of ${NODES.length} nodes and their push states`,

  async measure(folder) {
    const [chef, push] = await Promise.all([startFakeChef(), startFakePush()]);
    for (const [n, name] of NODES.entries()) {
      const addresses = [`198.18.${n >> 8}.${n & 255}`];
      await chef.addNode(name, { instanceId: `i-${n}`, guid: randomUUID(), addresses, lastRun: Date.now() });
      push.set(name, 'available');
    }
    const sexton = await startSexton(folder, {
      systems: { chef: { ...chef.settings, poll: '5s' } },
      handlers: { push: { type: 'chef-push', system: 'chef', url: push.url, evict: push.evict } },
    });
    try {
      return await figuresOf(sexton, folder, chef, push);
    } finally {
      await sexton.stop();
      await Promise.all([chef.close(), push.close()]);
    }
  },
};

async function figuresOf(sexton: Sexton, folder: string, chef: FakeChef, push: FakePush): Promise<Figure[]> {
  const processes = await processesIn(folder);
  const usage = () => ({
    sexton: cpuSecondsOf(processes.sexton),
    redis: cpuSecondsOf(processes.redis),
    requests: chef.requests.length + push.requests.length,
  });

  async function usageAfter(rounds: number): Promise<ReturnType<typeof usage>> {
    const last = push.requests.length + rounds;
    await until('the push states to be listed', async () => push.requests.length >= last, 5);
    return usage();
  }

  await until('the fleet to be learned', () => hasLearned(sexton, NODES.length - 1), 250);
  const first = usage();
  const before = await usageAfter(1);
  const after = await usageAfter(STEADY_ROUNDS);
  const steady = (what: keyof typeof first): number => (after[what] - before[what]) / STEADY_ROUNDS;

  await assertQuiet(sexton, push);
  await chef.removeNode('node7.example.test');
  await until('a deleted node to lose its push state', async () => push.evictions.length > 0);

  return [
    { name: "steady round, sexton's processor time", unit: 's', value: steady('sexton'), limit: 2 },
    { name: "steady round, Redis's", unit: 's', value: steady('redis') },
    { name: 'steady round', unit: 'requests', value: steady('requests'), limit: 5 },
    { name: "start and first round, sexton's processor time", unit: 's', value: first.sexton },
    { name: "start and first round, Redis's", unit: 's', value: first.redis },
    { name: 'start and first round', unit: 'requests', value: first.requests },
  ];
}

async function hasLearned({ url }: Sexton, n: number): Promise<boolean> {
  const client = new ServiceClient({ url, token: TOKEN });
  const host = await client.call('GET /hosts/{name}', { name: NODES[n] ?? '' }).catch(() => undefined);
  return host?.machines[0]?.instanceIds.includes(`i-${n}`) ?? false;
}

async function assertQuiet(sexton: Sexton, push: FakePush): Promise<void> {
  for (let n = 0; n < NODES.length; n += 97) {
    if (!(await hasLearned(sexton, n))) throw new Error(`sexton did not learn ${NODES[n]}`);
  }
  const { pending, held } = await sexton.status();
  if (pending + held + push.evictions.length > 0) throw new Error('sexton found work in a quiet fleet');
}
