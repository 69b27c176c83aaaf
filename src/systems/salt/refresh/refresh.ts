import { setTimeout as sleep } from 'node:timers/promises';
import { DeadlineError, withDeadline } from '../../../async/waiting.js';
import { InputError } from '../../../model/errors.js';
import { formatDuration, HOUR, parseDuration, SECOND } from '../../../model/time.js';
import { Parsed } from '../../../toolkit/settings.js';
import type { Salt } from '../master.js';
import {
  MinionFailure,
  type MinionResult,
  type MinionStatus,
  mapReturns,
  type Returns,
  SILENCE,
  survivors,
} from './jobs.js';
import { PROCEDURES, type Refreshable } from './procedures.js';
import type { Inspection } from './values.js';

interface RefreshOrder {
  what: Refreshable;
  ids: string[];
  /** What to read back, for `inspect`. */
  keys: string[];
  inspect: Inspection;
  /** For all of it, including the wait for other refreshes, in milliseconds. */
  timeout: number;
  /** When that time began to run, by `performance.now`. By default, now. */
  began?: number;
}

export interface RefreshOutcome {
  minions: MinionResult[];
  /** What cut it short, where that was no minion's doing: the master, a missing right, the time. */
  fault?: Error;
}

/** How many minions the master renders for at once. */
const WAVE = 50;

/**
 * A refresh that someone else started earlier ends our wait too soon, while ours is still rendering.
 * So a minion that looks stale is read again after each of these pauses.
 */
const SECOND_LOOKS = [0.5 * SECOND, SECOND, 2 * SECOND];

/** Minions stop waiting when time is up. This is for their word to arrive. */
const GRACE = 3 * SECOND;

export function parseTimeout(text: string): number {
  const timeout = parseDuration(text);
  if (timeout > 0 && timeout <= HOUR) return timeout;
  throw new InputError('it must be above zero, and at most 1h');
}

export const Timeout = Parsed('refresh-timeout', parseTimeout);

/** Refreshes these minions, and proves it. Never throws: the outcome says how far it got. */
export function refresh(salt: Salt, order: RefreshOrder): Promise<RefreshOutcome> {
  return new Refresh(salt, order).run();
}

class Refresh {
  private readonly results = new Map<string, MinionResult>();
  private readonly endsAt: number;

  constructor(
    private readonly salt: Salt,
    private readonly order: RefreshOrder,
  ) {
    this.endsAt = (order.began ?? performance.now()) + order.timeout;
  }

  async run(): Promise<RefreshOutcome> {
    let fault: Error | undefined;
    try {
      await withDeadline(this.refreshAll(), this.timeLeft() + GRACE, 'the refresh');
    } catch (error) {
      fault = error instanceof DeadlineError ? this.outOfTime() : toError(error);
    }
    const untouched = { status: 'not-attempted', reason: 'the refresh stopped before its turn' } as const;
    return { minions: this.order.ids.map((id) => this.results.get(id) ?? { id, ...untouched }), fault };
  }

  private async refreshAll(): Promise<void> {
    const waiting = await this.callRoll();
    if (waiting.length === 0) return;

    // One lock for the whole master, since any two orders may share a minion.
    await this.salt.exclusively('refresh', async () => {
      while (waiting.length > 0) {
        // A failed render replaces a minion's good pillar, so one goes alone until one has come through.
        const isCanary = this.having('refreshed', 'stale').length === 0;
        await this.refreshWave(waiting.splice(0, isCanary ? 1 : WAVE));
        if (this.having('error', 'unproven').length > 0) return;
      }
      await this.lookAgain();
    });
  }

  /** The minions that answer. Finding the silent ones all at once spares a wait for each canary and wave. */
  private async callRoll(): Promise<string[]> {
    const { ids } = this.order;
    const answers = await Promise.all(ids.map((id) => this.salt.answers(id)));
    for (const id of ids.filter((_, index) => !answers[index])) this.record(id, SILENCE);
    return ids.filter((_, index) => answers[index]);
  }

  private async refreshWave(ids: string[]): Promise<void> {
    const patience = this.timeLeft();
    if (patience <= 0) throw this.outOfTime();
    for (const id of ids)
      this.record(id, new MinionFailure('unproven', 'its refresh began, and was not read back'));

    const returns = await PROCEDURES[this.order.what].refresh(this.salt.api, ids, patience);
    for (const [id, value] of returns) if (value instanceof MinionFailure) this.record(id, value);
    for (const [id, verdict] of await this.readBack(survivors(returns))) {
      // Its render may have failed, so it must not pass for a minion that was merely away.
      const isLost = verdict === SILENCE;
      this.record(
        id,
        isLost ? new MinionFailure('unproven', 'it fell silent before the read-back') : verdict,
      );
    }
  }

  private async lookAgain(): Promise<void> {
    for (const pause of SECOND_LOOKS) {
      const stale = this.having('stale');
      if (stale.length === 0 || this.timeLeft() < pause) return;
      await sleep(pause);
      for (const [id, verdict] of await this.readBack(stale)) {
        if (verdict !== SILENCE) this.record(id, verdict);
      }
    }
  }

  private async readBack(ids: string[]): Promise<Returns<'refreshed'>> {
    const { what, keys, inspect } = this.order;
    return mapReturns(await PROCEDURES[what].read(this.salt.api, ids, keys), (values, id) => {
      const flaw = inspect(values, id);
      return flaw === undefined ? 'refreshed' : new MinionFailure('stale', flaw);
    });
  }

  private record(id: string, verdict: 'refreshed' | MinionFailure): void {
    const { status, reason } = verdict instanceof MinionFailure ? verdict : { status: verdict, reason: null };
    this.results.set(id, { id, status, reason });
  }

  private having(...statuses: MinionStatus[]): string[] {
    return [...this.results.values()].filter(({ status }) => statuses.includes(status)).map(({ id }) => id);
  }

  private timeLeft(): number {
    return this.endsAt - performance.now();
  }

  private outOfTime(): Error {
    return new Error(`the refresh timed out after ${formatDuration(this.order.timeout)}`);
  }
}

function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
