import { SECOND } from '../../../model/time.js';
import type { SaltApi } from '../api.js';
import { exact, type SaltCall } from '../calls.js';
import { asMapping, isMapping, unexpected } from '../values.js';

/** Longer than a ping's, because a minion that is reloading its modules is slow to say that it is busy. */
const WAITS = { timeout: 5, gather_job_timeout: 5 };

interface MinionJob {
  fun: string;
  arg?: string[];
  kwarg?: Record<string, unknown>;
}

/** For each minion that was asked, what it gave or why it gave nothing. */
export type Returns<T> = Map<string, T | MinionFailure>;

function callOf(job: MinionJob, ids: string[]): SaltCall {
  return { client: 'local', tgt: ids.map(exact), tgt_type: 'list', ...WAITS, ...job };
}

/** Runs a job on exactly these minions. `patience` is how long the function itself may block, in milliseconds. */
export async function runJob(
  api: SaltApi,
  job: MinionJob,
  ids: string[],
  patience = 0,
): Promise<Returns<unknown>> {
  if (ids.length === 0) return new Map();
  const silence = (WAITS.timeout + WAITS.gather_job_timeout) * SECOND;
  const [reply] = await api.run([callOf(job, ids)], api.timeout + silence + patience);
  const returns = new Map(Object.entries(asMapping(reply, job.fun)));
  return new Map(ids.map((id) => [id, readReturn(returns.get(id))]));
}

function readReturn(value: unknown): unknown {
  if (value === undefined) return new MinionFailure('unproven', "the master's reply left it out");
  const isSilence =
    value === false || (typeof value === 'string' && value.startsWith('Minion did not return'));
  return isSilence ? SILENCE : value;
}

/** Reads each return that is not a setback already. */
export function mapReturns<From, To>(
  returns: Returns<From>,
  read: (value: From, id: string) => To | MinionFailure,
): Returns<To> {
  return new Map(
    [...returns].map(([id, value]) => [id, value instanceof MinionFailure ? value : read(value, id)]),
  );
}

/** The minions that have had no setback. */
export function survivors(returns: Returns<unknown>): string[] {
  return [...returns].flatMap(([id, value]) => (value instanceof MinionFailure ? [] : [id]));
}

export function asTrue(value: unknown, fun: string): true | MinionFailure {
  return value === true || new MinionFailure('error', unexpected(value, fun, 'true').message);
}

/** Runs a job that gives a mapping. */
export async function ask(
  api: SaltApi,
  job: MinionJob,
  ids: string[],
): Promise<Returns<Record<string, unknown>>> {
  return mapReturns(await runJob(api, job, ids), (value) =>
    isMapping(value) ? value : new MinionFailure('error', unexpected(value, job.fun, 'a mapping').message),
  );
}
export type MinionStatus = 'refreshed' | 'silent' | 'error' | 'unproven' | 'stale' | 'not-attempted';

export interface MinionResult {
  id: string;
  status: MinionStatus;
  reason: string | null;
}

export interface RefreshReport {
  status: 'done' | 'failed';
  reason: string | null;
  minions: MinionResult[];
}

/** Why one minion's refresh went no further. It fails that minion alone. */
export class MinionFailure {
  constructor(
    readonly status: Exclude<MinionStatus, 'refreshed' | 'not-attempted'>,
    readonly reason: string,
  ) {}
}

export const SILENCE = new MinionFailure('silent', 'it did not answer');

/** Causes before their consequences. */
const WORST_FIRST: MinionStatus[] = ['error', 'unproven', 'stale', 'silent', 'not-attempted'];

/** The worst that befell any of these minions, in one line. Undefined if all were refreshed. */
export function causeIn(minions: MinionResult[]): string | undefined {
  for (const status of WORST_FIRST) {
    const [first, ...others] = minions.filter((minion) => minion.status === status);
    if (first)
      return `${first.id}: ${first.reason}${others.length > 0 ? ` (and ${others.length} more)` : ''}`;
  }
  return undefined;
}
