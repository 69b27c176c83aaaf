import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { messageOf } from '../src/model/errors.js';
import { parseDuration } from '../src/model/time.js';

// Runs the simulation of test/simulation/ with one seed after another, until the time is up or one fails.

const USAGE = 'usage: npm run soak -- [--for 10m] [--seed N] [--rounds 4]';
const MOST_ROUNDS = 1000;

function wholeNumber(option: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`--${option} takes a whole number from ${least} to ${most}`);
}

function readOptions(): { duration: number; firstSeed: number; rounds: number } {
  const text = { type: 'string' } as const;
  try {
    const { values } = parseArgs({ options: { for: text, seed: text, rounds: text } });
    const { seed = String(randomInt(1e9)), rounds = '4' } = values;
    // A seed alone is a replay.
    const { for: duration = values.seed === undefined ? '10m' : '0s' } = values;
    return {
      duration: parseDuration(duration),
      firstSeed: wholeNumber('seed', seed, 0, 1e12),
      rounds: wholeNumber('rounds', rounds, 1, MOST_ROUNDS),
    };
  } catch (error) {
    console.error(`${messageOf(error)}\n${USAGE}`);
    process.exit(2);
  }
}

const { duration, firstSeed, rounds } = readOptions();
const end = Date.now() + duration;
const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'test/simulation/vitest.config.ts'];
let seed = firstSeed;

do {
  const env = { ...process.env, SOAK_SEED: String(seed), SOAK_ROUNDS: String(rounds) };
  if (spawnSync(process.execPath, vitest, { env, stdio: 'inherit' }).status !== 0) {
    console.error(`Seed ${seed} failed. To replay it: npm run soak -- --seed ${seed} --rounds ${rounds}`);
    process.exit(1);
  }
  seed++;
} while (Date.now() < end);
const lastSeed = seed - 1;
const seeds = lastSeed === firstSeed ? `seed ${firstSeed}` : `every seed from ${firstSeed} to ${lastSeed}`;
console.log(`The promises held with ${seeds}.`);
