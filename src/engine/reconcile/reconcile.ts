import type { Logger } from 'pino';
import { type Claim, isClaim, WITNESS } from '../../model/events.js';
import { type HostRecord, isCrowded, keyFor, statusOf } from '../../model/host.js';
import { flatMap } from '../../model/lists.js';
import { bareResult, isOpen, type Result } from '../../model/results.js';
import { type Clock, SECOND } from '../../model/time.js';
import type { Wake } from '../../store/encoding.js';
import {
  AFTER_PAUSE,
  type Grant,
  type HostWrite,
  type Leases,
  type StepOutcome,
} from '../../store/leases.js';
import { aftermathOf } from '../leftovers/aftermath.js';
import type { Observer } from '../monitoring/observer.js';
import type { Policy } from '../policy.js';
import { dueAfter, type RetryPace } from '../scheduler/retry.js';
import type { JobType } from './job-type.js';
import { LeasedHost, RefusedWriteError } from './leased-host.js';

/**
 * While events pour in for a host, each plan is outdated before it is stored. A rest in proportion to the cost of
 * reading the host again keeps that to a share of the processor. In milliseconds.
 */
const REST_AN_EVENT = 0.25;
const LONGEST_REST = 2 * SECOND;

export interface ReconcileDependencies {
  leases: Leases;
  wake(wakes: Wake[]): Promise<void>;
  policy: Policy;
  now: Clock;
  pause(milliseconds: number): Promise<void>;
  log: Logger;
  observer: Observer;
  pace: RetryPace;
  /** Once it is true, no further step begins. */
  isStopping?(): boolean;
}

/**
 * Does all that one job type owes one host, and gives the lease up. If an event arrives meanwhile, the store refuses the
 * next write, and it starts over from what is stored now. If it throws, the lease runs out and the host is woken again.
 */
export async function reconcile(
  jobType: JobType,
  grant: Grant,
  dependencies: ReconcileDependencies,
): Promise<void> {
  const leased = new LeasedHost(grant, dependencies.leases, dependencies.wake);
  for (;;) {
    try {
      return await workThrough(jobType, leased, dependencies);
    } catch (error) {
      if (!(error instanceof RefusedWriteError)) throw error;
      if (error.answer !== 'outdated') return;
      if (isCrowded(leased.record))
        await dependencies.pause(Math.min(leased.record.events.length * REST_AN_EVENT, LONGEST_REST));
      await leased.reread();
    }
  }
}

/** One step after another: run it, and store its result. The last result and the release share a write. */
async function workThrough(
  jobType: JobType,
  leased: LeasedHost,
  dependencies: ReconcileDependencies,
): Promise<void> {
  const { policy, now, log, observer, pace, isStopping } = dependencies;
  const { record, conditions } = leased;
  const visited = new Set<string>();
  /** The earliest retry that any step has asked for. */
  let due: number | undefined;
  const release = (): HostWrite['release'] => ({
    due: due ?? (conditions.isPaused ? AFTER_PAUSE : undefined),
  });
  const storedFor = ({ id }: Claim): Result | undefined => record.results.get(keyFor(id, jobType.name));
  /** What a worker leaves as it stops is due at once, for whichever comes after it. */
  function unlessStopping<Step>(step: Step): Step | undefined {
    if (!step || !isStopping?.()) return step;
    due = now();
    return undefined;
  }

  let step = unlessStopping(await jobType.next(record, visited, conditions));
  if (!step) await leased.write({ release: release() });

  while (step) {
    const claims = step.claims.map(({ id }) => id);
    // What earlier attempts journalled. `run` replaces it if it journals more.
    leased.journalled = flatMap(step.claims, (claim) => storedFor(claim)?.progress?.journalled ?? []);
    const { result, receipts = [], events, sendsForVerdict } = await jobType.run(step, leased);

    // Held work that is looked at again is no news.
    const moved = step.claims.filter((claim) => storedFor(claim)?.status !== result.status);
    const verdict = sendsForVerdict ? requestVerdict(record, claims) : undefined;
    const aftermath = aftermathOf(record, {
      handler: jobType.name,
      claims,
      result,
      journalled: leased.journalled,
    });
    if (result.status === 'pending' && !(result.derived && conditions.isPaused))
      due = Math.min(due ?? Number.POSITIVE_INFINITY, dueAfter(result, now(), policy));

    const outcome = { claims, result, receipts, events };
    addOutcome(record, jobType.name, outcome);
    for (const claim of claims) visited.add(claim);
    step = unlessStopping(await jobType.next(record, visited, conditions));

    await leased.write({
      outcome,
      verdict,
      aftermath,
      wakesOthers: moved.length > 0 && mayFreeOthers(record, jobType.name, outcome),
      followers: jobType.followers,
      release: step ? undefined : release(),
    });

    logOutcome(log, record.name, outcome);
    pace.note(result);
    for (const claim of moved) observer.noteResult(jobType.name, claim, result.status);
  }
}

/** Brings the copy of the host up to date with an outcome that is about to be stored. */
export function addOutcome(
  record: HostRecord,
  jobName: string,
  { claims, result, receipts, events = [] }: StepOutcome,
): void {
  record.events.push(...events);
  for (const claim of claims) record.results.set(keyFor(claim, jobName), result);
  for (const receipt of receipts) record.receipts.set(keyFor(receipt, jobName), result.status);
}

function requestVerdict({ results }: HostRecord, [claim = '']: string[]): HostWrite['verdict'] {
  const result = { progress: results.get(keyFor(claim, WITNESS))?.progress, ...bareResult('pending') };
  results.set(keyFor(claim, WITNESS), result);
  return { claim, result };
}

/** Handlers wait for the verdict, a death for the creation before it, and a verdict ends when nobody needs it. */
function mayFreeOthers(record: HostRecord, jobName: string, { claims, result }: StepOutcome): boolean {
  if (result.status === 'pending') return false;
  if (jobName === WITNESS) return true;
  const awaitsVerdict = (id: string): boolean =>
    isOpen(record.results.get(keyFor(id, WITNESS))?.status ?? 'done');
  const answered = new Set(claims);
  const mayBeWaiting = (id: string): boolean =>
    !answered.has(id) || (!isOpen(result.status) && awaitsVerdict(id));
  return record.events.some(
    (event) => isClaim(event) && mayBeWaiting(event.id) && isOpen(statusOf(record, event)),
  );
}

function logOutcome(log: Logger, host: string, { claims, result }: StepOutcome): void {
  const { status, reason, changes, left } = result;
  log[levelOf(result)](
    {
      host,
      events: claims,
      status,
      reason,
      changes: changes.length > 0 ? changes.map(({ summary }) => summary) : undefined,
      left: left.length > 0 ? left.map(({ summary }) => summary) : undefined,
    },
    isOpen(status) ? 'work is still open' : 'work ended',
  );
}

function levelOf({ status, derived, progress }: Result): 'debug' | 'info' | 'warn' | 'error' {
  if (status === 'failed') return 'error';
  if (status === 'held') return 'warn';
  if (status !== 'pending') return 'info';
  return !derived && progress?.attempts === 1 ? 'warn' : 'debug';
}
