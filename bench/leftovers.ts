import { startBind } from '../scripts/lab/bind.js';
import { ServiceClient } from '../src/cli/client.js';
import { reverseName } from '../src/model/addresses.js';
import { dnsParts, type Sexton, startSexton, TOKEN, ZONES } from './contenders.js';
import type { Measurement } from './contest.js';
import { buryAll, fleetOf, type Machine, secondsTakenBy } from './dns-fleet.js';
import { until } from './programs.js';
import { peakMegabytesOf, processesIn } from './usage.js';

const DEATHS = Number(process.env.BENCH_MACHINES ?? 20_000);
const POOL_SIZE = 10;

/** For every second machine an alias, and for the rest a place in a pool. */
function leftoverOf({ name, address }: Machine, n: number): { key: string; line: string } {
  const [owner, type, value] =
    n % 2 === 0 ? [`alias${n}`, 'CNAME', name] : [`pool${Math.floor(n / POOL_SIZE)}`, 'A', address];
  const key = `${owner}.${ZONES.forward} ${type} ${value}`;
  return { key, line: `${owner} ${type} ${value}${type === 'CNAME' ? '.' : ''}` };
}

export const leftovers: Measurement = {
  name: 'leftovers',
  title: `The leftovers of ${DEATHS} deaths, one each, in zones that keep ${3 * DEATHS} records`,

  async measure(folder) {
    // Half of the fleet lives on.
    const fleet = fleetOf(2 * DEATHS);
    const dead = fleet.slice(0, DEATHS);
    const planted = dead.map(leftoverOf);
    const bind = await startBind({
      zones: {
        [ZONES.forward]: [
          ...fleet.map(({ name, address }) => `${name}. A ${address}`),
          ...planted.map(({ line }) => line),
        ],
        [ZONES.reverse]: fleet.map(({ name, address }) => `${reverseName(address)}. PTR ${name}.`),
      },
    });
    try {
      const sexton = await startSexton(folder, dnsParts(bind));
      try {
        const cleaning = await secondsTakenBy(() => buryAll(sexton, dead));
        const listing = await secondsTakenBy(() =>
          until('the leftovers to be listed', async () => (await sexton.status()).leftovers >= DEATHS),
        );
        const megabytes = peakMegabytesOf((await processesIn(folder)).sexton);
        await assertLists(
          sexton,
          planted.map(({ key }, n) => `${dead[n]?.name} ${key}`),
        );
        return [
          { name: 'the clean-up', unit: 's', value: cleaning },
          { name: 'from its end until all are listed', unit: 's', value: listing, limit: 60 },
          { name: "sexton's peak memory", unit: 'MB', value: megabytes, limit: 250 },
        ];
      } finally {
        await sexton.stop();
      }
    } finally {
      await bind.destroy();
    }
  },
};

async function assertLists({ url }: Sexton, expected: string[]): Promise<void> {
  const client = new ServiceClient({ url, token: TOKEN });
  const wanted = new Set(expected);
  let after: string | undefined;
  do {
    const page = await client.call('GET /leftovers', { after });
    const stray = page.leftovers.find(({ name, key }) => !wanted.delete(`${name} ${key}`));
    if (stray) throw new Error(`it should not have listed ${JSON.stringify(stray)}`);
    after = page.next ?? undefined;
  } while (after !== undefined);
  if (wanted.size > 0) throw new Error(`it did not list ${[...wanted][0]}`);
}
