import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isSaltInstalled } from '../scripts/lab/salt/real-master.js';
import { cleanup } from './cleanup.js';
import type { Contest } from './contest.js';
import { intake } from './intake.js';
import { salt, saltRestart } from './salt.js';

// npm run bench [-- NAME...]. sexton and its peer take turns in one run, so a ratio compares like with like.

const CONTESTS: Contest[] = [intake, cleanup, ...(isSaltInstalled() ? [salt, saltRestart] : [])];
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

async function inFreshFolder(run: (folder: string) => Promise<number>): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'sexton-bench-'));
  return run(folder).finally(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
}

async function hold(contest: Contest): Promise<void> {
  console.log(`\n${contest.title}`);
  const ratios = new Map(Object.keys(contest.peers).map((name) => [name, [] as number[]]));
  for (let round = 1; round <= ROUNDS; round++) {
    const sexton = await inFreshFolder(contest.sexton);
    const rates = [`sexton ${sexton.toFixed(0)}`];
    for (const [name, run] of Object.entries(contest.peers)) {
      const rate = await inFreshFolder(run);
      ratios.get(name)?.push(sexton / rate);
      rates.push(`${name} ${rate.toFixed(0)}`);
    }
    console.log(`  round ${round}: ${rates.join(', ')}`);
  }
  for (const [name, all] of ratios) {
    const sorted = all.sort((a, b) => a - b).map((ratio) => ratio.toFixed(2));
    console.log(
      `  ratio to ${name}: ${sorted[Math.floor(ROUNDS / 2)]} (median; from ${sorted[0]} to ${sorted.at(-1)})`,
    );
  }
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
