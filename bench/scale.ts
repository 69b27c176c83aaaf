import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { dnsParts, startSexton } from './contenders.js';
import type { Measurement } from './contest.js';
import { buryAll, fleetOf, secondsTakenBy, withFleetInDns } from './dns-fleet.js';
import { peakMegabytesOf, processesIn } from './usage.js';

const SMALL = Number(process.env.BENCH_MACHINES ?? 20_000);
const LARGE = 10 * SMALL;

interface Cost {
  seconds: number;
  megabytes: number;
  redisBytes: number;
}

export const scale: Measurement = {
  name: 'scale',
  title: `The clean-up of ${SMALL} machines and that of ${LARGE}`,

  async measure(folder) {
    const small = await costAt(SMALL, join(folder, 'small'));
    const large = await costAt(LARGE, join(folder, 'large'));
    const growth = (what: keyof Cost): number => large[what] / small[what];
    return [
      { name: `${SMALL} machines, time`, unit: 's', value: small.seconds },
      { name: `${SMALL} machines, sexton's peak memory`, unit: 'MB', value: small.megabytes, limit: 250 },
      {
        name: `${SMALL} machines, Redis a machine`,
        unit: 'KB',
        value: small.redisBytes / SMALL / 1000,
        limit: 4,
      },
      { name: `${LARGE} machines, time`, unit: 's', value: large.seconds },
      { name: `${LARGE} machines, sexton's peak memory`, unit: 'MB', value: large.megabytes, limit: 250 },
      { name: 'growth of the time', unit: 'times', value: growth('seconds'), limit: 12 },
      { name: 'growth of Redis', unit: 'times', value: growth('redisBytes'), limit: 12 },
      { name: "growth of sexton's memory", unit: 'times', value: growth('megabytes') },
    ];
  },
};

function costAt(size: number, folder: string): Promise<Cost> {
  mkdirSync(folder);
  const fleet = fleetOf(size);
  return withFleetInDns(fleet, async (bind) => {
    const sexton = await startSexton(folder, dnsParts(bind));
    try {
      const { sexton: pid } = await processesIn(folder);
      const empty = await redisBytesIn(folder);
      const seconds = await secondsTakenBy(() => buryAll(sexton, fleet));
      return { seconds, megabytes: peakMegabytesOf(pid), redisBytes: (await redisBytesIn(folder)) - empty };
    } finally {
      await sexton.stop();
    }
  });
}

async function redisBytesIn(folder: string): Promise<number> {
  const redis = new Redis(join(folder, 'data', 'redis.sock'));
  const memory = await redis.info('memory').finally(() => redis.disconnect());
  return Number(/^used_memory:(\d+)/m.exec(memory)?.[1]);
}
