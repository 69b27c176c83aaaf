import { afterAll, it } from 'vitest';
import { MINUTE } from '../../../src/model/time.js';
import { expectDoneMeansClean, expectSound, expectUnattended, tableOf } from './rates.js';
import type { Tally } from './tally.js';
import { type Run, runsOf, SETUPS, simulate } from './world.js';

/** The model's part of `npm run soak`, for the setups with Salt's bus or those without. Each half takes a core. */
export function soak({ bus }: { bus: boolean }): void {
  // scripts/soak.ts sets these.
  const runs = runsOf(Number(process.env.SOAK_SEED), Number(process.env.SOAK_DEATHS));
  const rows: [Run, Tally][] = [];
  afterAll(() => void process.stdout.write(`\n${tableOf(rows)}\n`));

  for (const run of runs.filter(({ setup }) => (SETUPS[setup]?.bus ?? false) === bus)) {
    it(`${run.setup}, ${run.sender}`, { timeout: MINUTE + 100 * run.deaths }, async () => {
      const tally = await simulate(run);
      rows.push([run, tally]);
      expectSound(run, tally);
      expectDoneMeansClean(run, tally);
      if (SETUPS[run.setup]) expectUnattended([tally]);
    });
  }
}
