import type { Logger } from 'pino';
import { keyFor } from '../model/host.js';
import { isOpen, type Result } from '../model/results.js';
import { type Formality, nextTask, type Task } from '../model/tasks.js';
import { MINUTE } from '../model/time.js';
import type { Wake } from '../store/encoding.js';
import type { Flights, Lease, Snapshot, Step, Verdict } from '../store/flights.js';
import { Attempt, type Policy, type Setting } from './attempt.js';

export interface Airfield extends Omit<Setting, 'commit'> {
  flights: Flights;
  wake(wakes: Wake[]): Promise<void>;
  log: Logger;
}

/** The store refused a write, so what was planned no longer stands. */
class Interruption extends Error {
  constructor(readonly verdict: Verdict) {
    super(verdict);
  }
}

/** One handler's turn at one host: everything that it owes there, one task after another. */
export class Flight {
  private readonly visited = new Set<string>();
  /** The earliest retry that any task has asked for. */
  private due: number | undefined;

  constructor(
    private readonly lease: Lease,
    private snapshot: Snapshot,
    private readonly airfield: Airfield,
  ) {}

  /** If it throws, the lease runs out and the timer wakes the host again. */
  async fly(): Promise<void> {
    for (;;) {
      try {
        return await this.workThrough();
      } catch (error) {
        if (!(error instanceof Interruption)) throw error;
        if (error.verdict !== 'outdated') return;
        this.snapshot = await this.airfield.flights.reread(this.lease);
        this.visited.clear();
        this.due = undefined;
      }
    }
  }

  private async workThrough(): Promise<void> {
    const { running } = this.airfield;
    let task = nextTask(this.snapshot.record, running, this.visited);
    if (!task) await this.record({ land: {} });

    while (task) {
      const result = 'result' in task ? task.result : await this.attempt(task);
      const outcome = this.note(task, result);
      task = nextTask(this.snapshot.record, running, this.visited);
      // The last result and the landing share a write.
      await this.record({
        outcome,
        followers: running.followers,
        land: task ? undefined : { due: this.due },
      });
      this.report(outcome);
    }
  }

  private attempt(task: Task): Promise<Result> {
    const claims = task.claims.map(({ id }) => id);
    const commit: Setting['commit'] = async (result, intent) =>
      (await this.record({ outcome: { claims, result, receipts: [] }, intent })) === 'recorded';
    return new Attempt(this.snapshot.record, task, { commit, ...this.airfield }).run();
  }

  /** Brings the copy of the host up to date with a result that is about to be stored. */
  private note(task: Task | Formality, result: Result): Outcome {
    const { record } = this.snapshot;
    const { running, policy, now } = this.airfield;
    const claims = task.claims.map(({ id }) => id);
    // A claim that is still in doubt has retired nobody, so it settles nobody's retirement.
    const settles = 'duty' in task && task.doubt === undefined && !isOpen(result.status);
    const receipts = settles ? task.receipts : [];

    for (const claim of claims) {
      this.visited.add(claim);
      record.results.set(keyFor(claim, running.name), result);
    }
    for (const receipt of receipts) record.receipts.set(keyFor(receipt, running.name), result.status);
    if (result.status === 'pending') {
      this.due = Math.min(this.due ?? Number.POSITIVE_INFINITY, now() + delayAfter(result, policy));
    }
    return { claims, result, receipts };
  }

  private async record(step: Step): Promise<'recorded' | 'braked'> {
    const { verdict, wakes } = await this.airfield.flights.record(this.lease, this.snapshot.version, step);
    if (verdict !== 'recorded' && verdict !== 'braked') throw new Interruption(verdict);
    if (wakes.length > 0) await this.airfield.wake(wakes);
    return verdict;
  }

  private report({ claims, result }: Outcome): void {
    const { status, reason, changes, left } = result;
    this.airfield.log[levelOf(result)](
      {
        host: this.lease.host,
        events: claims,
        status,
        reason,
        changes: changes.length > 0 ? changes.map(({ summary }) => summary) : undefined,
        left: left.length > 0 ? left.map(({ summary }) => summary) : undefined,
      },
      isOpen(status) ? 'work is still open' : 'work ended',
    );
  }
}

type Outcome = NonNullable<Step['outcome']>;

function delayAfter({ derived, progress }: Result, { retry }: Policy): number {
  // The work that it waits for wakes it. This is only for when that handler has left the config.
  if (derived) return 5 * MINUTE;
  const backoff = Math.min(retry.first * 2 ** ((progress?.attempts ?? 1) - 1), retry.max);
  // Jitter, so that the hosts of one outage do not come back in step.
  return Math.round(backoff * (0.75 + Math.random() / 4));
}

function levelOf({ status, derived, progress }: Result): 'debug' | 'info' | 'warn' | 'error' {
  if (status === 'failed') return 'error';
  if (status === 'held') return 'warn';
  if (status !== 'pending') return 'info';
  return !derived && progress?.attempts === 1 ? 'warn' : 'debug';
}
