import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isSaltInstalled } from '../scripts/lab/salt/real-master.js';
import { cleanup } from './cleanup.js';
import type { Contender, Contest } from './contest.js';
import { intake } from './intake.js';
import { salt, saltRestart } from './salt.js';

// npm run bench [-- NAME...]. sexton and its peer take turns in one run, so a ratio compares like with like.

const CONTESTS: Contest[] = [intake, cleanup, ...(isSaltInstalled() ? [salt, saltRestart] : [])];
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

async function inFreshFolder(run: Contender): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'sexton-bench-'));
  return run(folder).finally(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
}

async function hold(contest: Contest): Promise<void> {
  console.log(`\n${contest.title}`);
  const rounds: Map<string, number>[] = [];
  while (rounds.length < ROUNDS) {
    const rates = new Map<string, number>();
    for (const [name, run] of Object.entries({ ...contest.ours, ...contest.peers }))
      rates.set(name, await inFreshFolder(run));
    rounds.push(rates);
    console.log(
      `  round ${rounds.length}: ${[...rates].map(([name, rate]) => `${name} ${rate.toFixed(1)}`).join(', ')}`,
    );
  }

  for (const ours of Object.keys(contest.ours)) {
    for (const peer of Object.keys(contest.peers)) {
      const ratios = rounds.map((rates) => (rates.get(ours) ?? 0) / (rates.get(peer) ?? 0));
      console.log(`  ${ours} to ${peer}: ${spreadOf(ratios)}`);
    }
  }
}

function spreadOf(ratios: number[]): string {
  const sorted = ratios.toSorted((a, b) => a - b).map((ratio) => ratio.toFixed(2));
  return `${sorted[Math.floor(sorted.length / 2)]} (median; from ${sorted[0]} to ${sorted.at(-1)})`;
}

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !CONTESTS.some((contest) => contest.name === name));
if (unknown)
  throw new Error(
    `there is no benchmark "${unknown}"; there are ${CONTESTS.map(({ name }) => name).join(', ')}`,
  );

if (!isSaltInstalled()) console.log('The Salt benchmarks need salt-master on the PATH, and are left out.');
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const contest of CONTESTS.filter(({ name }) => wanted.length === 0 || wanted.includes(name)))
  await hold(contest);
