import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanup } from './cleanup.js';
import type { Contest } from './contest.js';
import { intake } from './intake.js';

// npm run bench [-- NAME...]. sexton and its peer take turns in one run, so a ratio compares like with like.

const CONTESTS: Contest[] = [intake, cleanup];
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

async function inFreshFolder(run: (folder: string) => Promise<number>): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'sexton-bench-'));
  return run(folder).finally(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
}

async function hold(contest: Contest): Promise<void> {
  console.log(`\n${contest.title}`);
  const ratios: number[] = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const peer = await inFreshFolder(contest.peer);
    const sexton = await inFreshFolder(contest.sexton);
    ratios.push(sexton / peer);
    console.log(`  round ${round}: sexton ${sexton.toFixed(0)}, peer ${peer.toFixed(0)}`);
  }
  const sorted = ratios.sort((a, b) => a - b).map((ratio) => ratio.toFixed(2));
  console.log(`  ratio: ${sorted[Math.floor(ROUNDS / 2)]} (median; from ${sorted[0]} to ${sorted.at(-1)})`);
}

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !CONTESTS.some((contest) => contest.name === name));
if (unknown)
  throw new Error(
    `there is no benchmark "${unknown}"; there are ${CONTESTS.map(({ name }) => name).join(', ')}`,
  );

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}`);
for (const contest of CONTESTS.filter(({ name }) => wanted.length === 0 || wanted.includes(name)))
  await hold(contest);
