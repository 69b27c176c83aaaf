import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ServiceClient } from '../src/cli/client.js';
import type { SweepPlan } from '../src/model/ghosts.js';
import { SECOND } from '../src/model/time.js';
import { type Sexton, startSexton, TOKEN } from './contenders.js';
import type { Measurement } from './contest.js';
import { startHauntedFleet } from './sweep-fleet.js';
import { cpuSecondsOf, peakMegabytesOf, processesIn, untilIdle } from './usage.js';

const SMALL = 20_000;
const LARGE = 200_000;
const HANDLERS = ['dns', 'key', 'cache', 'node'];

interface Cost {
  /** It includes the work of the fakes, which share the machine. */
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

export const sweep: Measurement = {
  name: 'sweep',
  title: `A sweep of ${SMALL} hosts and one of ${LARGE}, of which 1% are ghosts`,

  async measure(folder) {
    const small = await costAt(SMALL, join(folder, 'small'));
    const large = await costAt(LARGE, join(folder, 'large'));
    const growth = (what: keyof Cost): number => large[what] / small[what];
    return [
      { name: `${SMALL} hosts, time`, unit: 's', value: small.seconds, limit: 10 },
      { name: `${SMALL} hosts, sexton's processor time`, unit: 's', value: small.cpuSeconds },
      { name: `${SMALL} hosts, sexton's peak memory`, unit: 'MB', value: small.megabytes, limit: 250 },
      { name: `${LARGE} hosts, time`, unit: 's', value: large.seconds },
      { name: `${LARGE} hosts, sexton's processor time`, unit: 's', value: large.cpuSeconds },
      { name: `${LARGE} hosts, sexton's peak memory`, unit: 'MB', value: large.megabytes, limit: 500 },
      { name: 'growth of the time', unit: 'times', value: growth('seconds'), limit: 12 },
      { name: 'growth of the processor time', unit: 'times', value: growth('cpuSeconds'), limit: 12 },
      { name: 'growth of the memory', unit: 'times', value: growth('megabytes'), limit: 12 },
    ];
  },
};

async function costAt(size: number, folder: string): Promise<Cost> {
  mkdirSync(folder);
  const fleet = await startHauntedFleet(size, folder);
  const sexton = await startSexton(folder, fleet.parts);
  try {
    const { sexton: pid } = await processesIn(folder);
    await untilIdle(pid);

    const [began, cpuBefore] = [performance.now(), cpuSecondsOf(pid)];
    assertFinds(await planOf(sexton), fleet.ghosts, size);
    return {
      seconds: (performance.now() - began) / SECOND,
      cpuSeconds: cpuSecondsOf(pid) - cpuBefore,
      megabytes: peakMegabytesOf(pid),
    };
  } finally {
    await sexton.stop();
    await fleet.close();
  }
}

function planOf({ url }: Sexton): Promise<SweepPlan> {
  return new ServiceClient({ url, token: TOKEN }).call('POST /sweeps');
}

function assertFinds(plan: SweepPlan, ghosts: string[], size: number): void {
  const wanted = new Set(ghosts.flatMap((host) => HANDLERS.map((handler) => `remove ${host} ${handler}`)));
  const stray = plan.ghosts.find(
    ({ action, host, handler }) => !wanted.delete(`${action} ${host} ${handler}`),
  );
  if (stray) throw new Error(`the sweep should not have found ${JSON.stringify(stray)}`);
  if (wanted.size > 0) throw new Error(`the sweep did not plan to ${[...wanted][0]}`);
  if (plan.entries !== size * HANDLERS.length) throw new Error(`the sweep read ${plan.entries} entries`);
}
