import type { Logger } from 'pino';
import type { LedgerEvent } from '../model/events.js';
import { keyFor } from '../model/host.js';
import { isOpen, type Result, type Status } from '../model/results.js';
import { type Clock, MINUTE } from '../model/time.js';
import type { Wake } from '../store/encoding.js';
import type { Flights, Lease, Snapshot, Step, Verdict } from '../store/flights.js';
import type { Assignment, Commit, Conclusion, Craft, Policy } from './craft.js';
import type { Observer } from './monitoring/observer.js';
import type { Pace } from './pace.js';

export interface Airfield {
  craft: Craft;
  flights: Flights;
  wake(wakes: Wake[]): Promise<void>;
  policy: Policy;
  now: Clock;
  log: Logger;
  observer: Observer;
  pace: Pace;
}

/** The store refused a write, so what was planned no longer stands. */
class Interruption extends Error {
  constructor(readonly verdict: Verdict) {
    super(verdict);
  }
}

/** One craft's turn at one host: everything that it owes there, one task after another. */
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
    const { craft } = this.airfield;
    let assignment = craft.next(this.snapshot.record, this.visited);
    if (!assignment) await this.record({ land: {} });

    while (assignment) {
      const conclusion = await this.carryOut(assignment);
      const moved = this.movedBy(conclusion, assignment.claims);
      const outcome = this.note(assignment.claims, conclusion);
      assignment = craft.next(this.snapshot.record, this.visited);
      // The last result and the landing share a write.
      await this.record({
        outcome,
        followers: craft.followers,
        land: assignment ? undefined : { due: this.due },
      });
      // Its own event has outdated every plan but those that it makes from here on.
      if (outcome.evidence) this.snapshot.version++;
      this.report(outcome);
      this.airfield.pace.note(outcome.result);
      for (const claim of moved) this.airfield.observer.noteResult(craft.name, claim, outcome.result.status);
    }
  }

  private carryOut({ claims, run }: Assignment): Promise<Conclusion> {
    const commit: Commit = async (result, intent) =>
      (await this.record({ outcome: { claims, result, receipts: [] }, intent })) === 'recorded';
    return run(commit, this.lease.tenure);
  }

  /** The claims whose status it changes. Held work that is looked at again is no news. */
  private movedBy({ result }: Conclusion, claims: string[]): LedgerEvent[] {
    const { events, results } = this.snapshot.record;
    const statusOf = (claim: string): Status | undefined =>
      results.get(keyFor(claim, this.airfield.craft.name))?.status;
    return events.filter(({ id }) => claims.includes(id) && statusOf(id) !== result.status);
  }

  /** Brings the copy of the host up to date with a result that is about to be stored. */
  private note(claims: string[], { result, receipts = [], evidence }: Conclusion): Outcome {
    const { record } = this.snapshot;
    const { craft, policy, now } = this.airfield;
    if (evidence) record.events.push(evidence);
    for (const claim of claims) {
      this.visited.add(claim);
      record.results.set(keyFor(claim, craft.name), result);
    }
    for (const receipt of receipts) record.receipts.set(keyFor(receipt, craft.name), result.status);
    if (result.status === 'pending') {
      this.due = Math.min(this.due ?? Number.POSITIVE_INFINITY, now() + delayAfter(result, policy));
    }
    return { claims, result, receipts, evidence };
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
  // The work that it waits for wakes it. This is for when it does not, as when that handler has left the config.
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
