import { join } from 'node:path';
import { Redis } from 'ioredis';
import { ServiceClient } from '../src/cli/client.js';
import type { ParametersOf } from '../src/contracts/route.js';
import type { ApiRoute } from '../src/http/routes/index.js';
import { SECOND } from '../src/model/time.js';
import { keys } from '../src/store/keys.js';
import { dnsParts, startSexton, TOKEN } from './contenders.js';
import type { Figure, Measurement } from './contest.js';
import { buryAll, fleetOf, type Machine, secondsTakenBy, withFleetInDns } from './dns-fleet.js';
import { until } from './programs.js';

const MACHINES = Number(process.env.BENCH_MACHINES ?? 200_000);

/** An A record and a PTR. */
const CHANGES_A_MACHINE = 2;

/** The operator retires these, which makes a few entries among the many of the day. */
const RETIRED = ['spare1.example.test', 'spare2.example.test'];

const INDEXES = [keys.audit, keys.addresses, keys.casedIds];

export const log: Measurement = {
  name: 'log',
  title: `The log and the search, after the clean-up of ${MACHINES} machines within a day`,

  measure(folder) {
    const fleet = fleetOf(MACHINES);
    return withFleetInDns(fleet, async (bind) => {
      const sexton = await startSexton(folder, dnsParts(bind));
      const redis = new Redis(join(folder, 'data', 'redis.sock'));
      try {
        const client = new ServiceClient({ url: sexton.url, token: TOKEN });
        await buryAll(sexton, fleet);
        for (const name of RETIRED)
          await client.call('DELETE /hosts/{name}', { name }, { wait: 30 * SECOND });
        await until(
          'the search for leftovers to end',
          async () => (await redis.zcount(keys.looks, 0, Date.now())) === 0,
        );
        return [...(await timesOf(client, fleet)), await shareOfIndexes(redis)];
      } finally {
        redis.disconnect();
        await sexton.stop();
      }
    });
  },
};

async function timesOf(client: ServiceClient, fleet: Machine[]): Promise<Figure[]> {
  const { name = '', address = '' } = fleet.at(-1) ?? {};
  const countIn = async (filters: ParametersOf<ApiRoute, 'GET /log'>): Promise<number> =>
    (await client.call('GET /log', { since: '1d', ...filters })).entries.length;
  const countAt = async (q: string): Promise<number> => (await client.call('GET /search', { q })).total;

  const page = Math.min(500, MACHINES);
  return [
    await timed("the first page of a day's log", page * CHANGES_A_MACHINE, () => countIn({ limit: page })),
    await timed("a day's log of one host", CHANGES_A_MACHINE, () => countIn({ match: `*${name}` })),
    await timed("a day's log of one token", RETIRED.length, () => countIn({ by: 'adminToken' })),
    await timed('a search by address', 1, () => countAt(address)),
    {
      ...(await timed('every page of the day', MACHINES * CHANGES_A_MACHINE + RETIRED.length, () =>
        countAll(client),
      )),
      limit: undefined,
    },
  ];
}

async function countAll(client: ServiceClient): Promise<number> {
  let count = 0;
  let after: string | undefined;
  do {
    const { entries, next } = await client.call('GET /log', { since: '1d', after });
    count += entries.length;
    after = next ?? undefined;
  } while (after !== undefined);
  return count;
}

async function timed(name: string, expected: number, count: () => Promise<number>): Promise<Figure> {
  const seconds = await secondsTakenBy(async () => {
    const found = await count();
    if (found !== expected) throw new Error(`${name} gave ${found} results, and not ${expected}`);
  });
  return { name, unit: 'ms', value: seconds * SECOND, limit: SECOND };
}

/** By what Redis frees when they are deleted, so nothing can be asked of sexton afterwards. */
async function shareOfIndexes(redis: Redis): Promise<Figure> {
  const used = async (): Promise<number> =>
    Number(/^used_memory:(\d+)/m.exec(await redis.info('memory'))?.[1]);
  const withThem = await used();
  await redis.del(INDEXES);
  const without = await used();
  const value = (100 * (withThem - without)) / without;
  return { name: 'what the indexes add to Redis', unit: '%', value, limit: 20 };
}
