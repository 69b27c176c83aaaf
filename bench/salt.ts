import { ServiceClient } from '../src/cli/client.js';
import { type Sexton, startSexton, TOKEN } from './contenders.js';
import type { Contest } from './contest.js';
import { postAll } from './load.js';
import { until } from './programs.js';
import { type Fleet, MINIONS, withDeadFleet } from './salt-fleet.js';

const FLUSH_RULE = `
flush:
  runner.cache.flush:
    - args:
      - bank: minions/{{ data['name'] }}
`;

const CLEAR_ALL_RULE = `
clear:
  runner.cache.clear_all:
    - args:
      - tgt: {{ data['name'] }}
`;

/** Where most of a fleet vanishes at once, sexton holds. These keep the dead to less than that. */
const BYSTANDERS = MINIONS.map((name) => `bystander-${name}`);

export const salt: Contest = {
  name: 'salt',
  title: `Minions a second off a real master, ${MINIONS.length} destroyed at once, against reactor rules`,
  ours: {
    'sexton, proven, by webhook': (folder) =>
      withSexton(
        folder,
        destroyByWebhook((name) => ({ name, instanceId: `id-of-${name}` })),
      ),
    'sexton, unproven, by webhook': (folder) =>
      withSexton(
        folder,
        destroyByWebhook((name) => ({ name })),
      ),
    'sexton, unproven, by websocket': (folder) =>
      withSexton(folder, destroyOnBus, { transport: 'websocket' }),
    'sexton, unproven, by SSE': (folder) => withSexton(folder, destroyOnBus, { transport: 'sse' }),
  },
  peers: { 'cache.flush': () => byReactor(FLUSH_RULE), 'cache.clear_all': () => byReactor(CLEAR_ALL_RULE) },
};

/** It has no peer to compare with: it fails unless every minion is cleaned. */
export const saltRestart: Contest = {
  name: 'salt-restart',
  title: 'The same, with the master killed and restarted a third of the way in; none may be missed',
  ours: {
    'during the clean-up': (folder) => withSexton(folder, restartDuringCleanup),
    'during the events': (folder) =>
      withSexton(folder, restartDuringEvents, { poll: '10s', bystanders: BYSTANDERS }),
  },
  peers: {},
};

async function restartDuringCleanup(fleet: Fleet, sexton: Sexton): Promise<void> {
  await fleet.destroy(MINIONS);
  await untilDeathsAreStored(sexton);
  await fleet.master.restartMaster();
  await untilClean(sexton);
}

/** salt-cloud goes on removing key files while the bus is away, so two thirds of the deaths have no event. */
async function restartDuringEvents(fleet: Fleet, sexton: Sexton): Promise<void> {
  await fleet.destroy(MINIONS.slice(0, MINIONS.length / 3));
  for (const name of MINIONS) fleet.master.removeKey(name);
  await fleet.master.restartMaster();
  await until('every cache to go', async () => fleet.uncleaned().length === 0, 250);
  await until('the work to end', async () => (await sexton.status()).pending === 0, 100);
}

async function destroyOnBus(fleet: Fleet, sexton: Sexton): Promise<void> {
  await fleet.destroy(MINIONS);
  await untilClean(sexton);
}

function destroyByWebhook(subjectOf: (name: string) => object) {
  return async (_fleet: Fleet, sexton: Sexton): Promise<void> => {
    await postAll(
      sexton.url,
      [MINIONS.map((name) => ({ type: 'instance.destroyed', ...subjectOf(name) }))],
      1,
    );
    await untilClean(sexton);
  };
}

interface Variant {
  transport?: string;
  poll?: string;
  bystanders?: string[];
}

function withSexton(
  folder: string,
  work: (fleet: Fleet, sexton: Sexton) => Promise<void>,
  { transport = 'auto', poll = '5m', bystanders = [] }: Variant = {},
): Promise<number> {
  return withDeadFleet(undefined, async (fleet) => {
    for (const name of bystanders) await fleet.master.addMinion(name);
    const sexton = await startSexton(folder, {
      systems: { salt: { ...fleet.master.settings, poll } },
      sources: {
        bus: { type: 'salt-bus', system: 'salt', transport },
        ops: { type: 'generic', token: TOKEN },
      },
      handlers: { key: { type: 'salt-key', system: 'salt' }, cache: { type: 'salt-cache', system: 'salt' } },
    });
    try {
      await until('the fleet to be learned', () => hasEvent(sexton, 'node.seen'));
      const rate = await rateOf(() => work(fleet, sexton));
      assertClean(fleet, bystanders);
      return rate;
    } finally {
      await sexton.stop();
    }
  });
}

/** Whether the last minion has an event of this type. */
async function hasEvent({ url }: Sexton, type: string): Promise<boolean> {
  const client = new ServiceClient({ url, token: TOKEN });
  const host = await client.call('GET /hosts/{name}', { name: MINIONS.at(-1) ?? '' }).catch(() => undefined);
  return host?.events.some((event) => event.type === type) ?? false;
}

function untilDeathsAreStored(sexton: Sexton): Promise<void> {
  return until('the last death to be stored', () => hasEvent(sexton, 'instance.destroyed'), 250);
}

async function untilClean(sexton: Sexton): Promise<void> {
  await untilDeathsAreStored(sexton);
  await until('the work to end', async () => (await sexton.status()).pending === 0, 100);
}

/** Off the clock, as no peer is checked for as much. */
function assertClean(fleet: Fleet, bystanders: string[]): void {
  const withKey = MINIONS.filter((name) => Object.keys(fleet.master.keysOf(name)).length > 0);
  const missed = new Set([...withKey, ...fleet.uncleaned()]);
  if (missed.size > 0) throw new Error(`sexton missed ${missed.size} minions`);
  const harmed = bystanders.filter((name) => fleet.master.cacheOf(name).length < 2);
  if (harmed.length > 0) throw new Error(`sexton removed the cache of ${harmed.length} other minions`);
}

function byReactor(rule: string): Promise<number> {
  return withDeadFleet(rule, async (fleet) => {
    // The reactor loads its runners at its first event, as sexton has started before the clock does.
    await fleet.master.addMinion('warm-up');
    await fleet.destroy(['warm-up']);
    await until('the reactor to start', async () => fleet.master.cacheOf('warm-up').length === 0);

    const left = [...MINIONS];
    return rateOf(async () => {
      await fleet.destroy(MINIONS);
      await until('the reactor to finish', async () => {
        while (left[0] !== undefined && fleet.master.cacheOf(left[0]).length === 0) left.shift();
        return left.length === 0;
      });
    });
  });
}

async function rateOf(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return MINIONS.length / ((performance.now() - start) / 1000);
}
