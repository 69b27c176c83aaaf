import { it } from 'vitest';
import { expectSound, simulate, timeLimitOf } from './simulate.js';

// One run of `npm run soak`. scripts/soak.ts sets these.
const run = { seed: Number(process.env.SOAK_SEED), rounds: Number(process.env.SOAK_ROUNDS) };

it(`keeps the promises with seed ${run.seed}`, { timeout: timeLimitOf(run.rounds) + 60_000 }, async () => {
  const chronicle = await simulate(run);
  const counts = Object.entries(chronicle.counts).sort();
  console.log(counts.map(([what, count]) => `${String(count).padStart(6)}  ${what}`).join('\n'));
  expectSound(run, chronicle);
});
