import type { Logger } from 'pino';
import { pause, type Repeating } from '../../async/waiting.js';
import type { NewEntry } from '../../contracts/handler.js';
import type { Listed, Sink } from '../../contracts/system.js';
import { messageOf } from '../../model/errors.js';
import { type IncomingEvent, SURVEY } from '../../model/events.js';
import { hostNameOf } from '../../model/names.js';
import { MINUTE, SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import type { NewClaim } from '../../store/filer.js';
import type { FleetDependencies } from '../dependencies.js';
import type { RunningHandler } from '../handlers.js';
import { draftClaim } from './claims.js';
import { Listener } from './listener.js';

/** A machine writes its entry a little after it is seen to start, so it is looked at for this long. */
const WRITES_WITHIN = 2 * MINUTE;

/** A large roster is read less often, so that watching it costs the same for any fleet. */
const ROSTER_ENTRIES_A_SECOND = 1000;

/**
 * On one worker, has a handler look for entries that have arrived, and puts them into the ledger. It looks at all
 * each `poll`, and in between at the machines that a source has just seen in full, as a bus does when they start.
 */
export function watchArrivals(
  running: RunningHandler,
  poll: number,
  dependencies: FleetDependencies,
): Repeating {
  const { store, intake, log } = dependencies;

  async function look(spellings?: string[]): Promise<void> {
    const file = async (entries: NewEntry[]): Promise<void> => {
      await intake.fileAll(entries.flatMap((entry) => toClaim(entry, running, dependencies) ?? []));
    };
    await running.handler.findArrivals?.(file, spellings);
  }

  async function listen(sink: Sink, signal: AbortSignal): Promise<void> {
    const starts = new Starts();
    let dueAt = 0;
    while (!signal.aborted) {
      try {
        starts.note(await sink.roster(running.system));
        const isDue = performance.now() >= dueAt;
        const started = starts.takeDue();
        if (isDue) dueAt = performance.now() + poll;
        if (isDue || started.length > 0) await look(isDue ? undefined : started);
      } catch (error) {
        complain(error, running.name, log);
      }
      const rest = SECOND * Math.max(1, starts.fleetSize / ROSTER_ENTRIES_A_SECOND);
      await pause(Math.min(poll, rest), signal);
    }
  }

  const origin = { name: `${running.name} arrivals`, uniqueNames: true };
  return new Listener(origin, { listen }, store, intake, log, {});
}

function complain(error: unknown, handler: string, log: Logger): void {
  const level = error instanceof StoreUnavailableError ? 'debug' : 'warn';
  log[level]({ handler, error: messageOf(error) }, 'could not look for entries that have arrived');
}

function toClaim(
  { id, key, summary, spelling, time }: NewEntry,
  running: RunningHandler,
  { domain, now }: FleetDependencies,
): NewClaim | undefined {
  const { name: handler, system } = running;
  const name = hostNameOf(spelling, domain);
  if (!name) return undefined;
  const senderId = `${handler} ${id}`;
  const incoming: IncomingEvent = { type: 'entry.arrived', name, addresses: [], system, senderId, time };
  const origin = { name: SURVEY, uniqueNames: true };
  const draft = draftClaim(origin, incoming, { arrived: now(), handlers: [running], handler });
  return { ...draft, claim: { ...draft.claim, entry: key, reason: summary } };
}

/** The machines whose place in the roster has just been written, each with when to look at it next. */
class Starts {
  private roster: Map<string, Listed> | undefined;
  private readonly recent = new Map<string, { seenAt: number; dueAt: number }>();

  get fleetSize(): number {
    return this.roster?.size ?? 0;
  }

  note(roster: Map<string, Listed>): void {
    const before = this.roster ?? roster;
    const now = performance.now();
    for (const [spelling, { time }] of roster) {
      if (before.get(spelling)?.time !== time) this.recent.set(spelling, { seenAt: now, dueAt: now });
    }
    this.roster = roster;
  }

  /** Each wait is as long as all before it. */
  takeDue(): string[] {
    const now = performance.now();
    const due = [...this.recent].filter(([, { dueAt }]) => dueAt <= now);
    for (const [spelling, { seenAt }] of due) {
      if (now - seenAt >= WRITES_WITHIN) this.recent.delete(spelling);
      else this.recent.set(spelling, { seenAt, dueAt: now + (now - seenAt) });
    }
    return due.map(([spelling]) => spelling);
  }
}
