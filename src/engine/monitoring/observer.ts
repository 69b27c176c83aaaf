import type { Inventory } from '../../contracts/inventory.js';
import type { Sink } from '../../contracts/system.js';
import {
  InputError,
  messageOf,
  NotAllowedError,
  UnauthorizedError,
  UnverifiableError,
} from '../../model/errors.js';
import { type Claim, LOOKUP, meaningOf, WITNESS } from '../../model/events.js';
import type { Status } from '../../model/results.js';
import { type Clock, SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import type { Filing } from '../../store/filer.js';
import { subjects } from './health.js';
import type { EventOutcome, Meters } from './meters.js';
import type { StatusWriter } from './status-writer.js';

interface Instruments {
  meters: Meters;
  statusWriter: StatusWriter;
  /** Makes an error's text fit to be kept and shown. */
  clean(text: string): string;
  now: Clock;
}

/** Hears what happens, for the metrics and the overview. It only writes to memory, so nothing waits for it. */
export class Observer {
  constructor(private readonly instruments: Instruments) {}

  noteFiling(claim: Claim, filing: Filing): void {
    const { meters, statusWriter } = this.instruments;
    const outcome = outcomeOf(claim, filing);
    meters.events.inc({ source: claim.source, outcome });
    statusWriter.sign(subjects.event(claim.source));
    if (outcome !== 'stored') return;
    statusWriter.count('received');
    statusWriter.list(filing.id);
  }

  /** A webhook was answered with 200. */
  noteDelivery(source: string, ignored: number): void {
    this.noteIgnored(source, ignored);
    this.instruments.statusWriter.sign(subjects.hook(source));
  }

  noteIgnored(source: string, count: number): void {
    if (count > 0) this.instruments.meters.events.inc({ source, outcome: 'ignored' }, count);
  }

  /** One such message says nothing about the health of its queue. */
  noteUnreadable(source: string): void {
    this.instruments.meters.events.inc({ source, outcome: 'invalid' });
  }

  noteRefusal(source: string, error: unknown): void {
    const outcome = refusalOf(error);
    this.instruments.meters.events.inc({ source, outcome });
    this.sign(subjects.hook(source), outcome === 'error' ? 'sexton failed; its log has the cause' : error);
  }

  /** For a source's sink. What befalls its polls and its bus is news of its system too. */
  notesFor(source: string, system: string | undefined): Pick<Sink, 'notePoll' | 'noteBus'> {
    const note = (subject: string, error: unknown): void => {
      if (isOfStore(error)) return;
      this.sign(subject, error);
      if (system !== undefined) this.noteContact(system, error);
    };
    return {
      notePoll: (error) => note(subjects.poll(source), error),
      noteBus: (error) => note(subjects.bus(source), error),
    };
  }

  /** The store's faults say nothing about a system. */
  noteContact(system: string, error?: unknown): void {
    if (isOfStore(error)) return;
    const { meters } = this.instruments;
    meters.contacts.inc({ system });
    if (error !== undefined) meters.errors.inc({ system });
    this.sign(error === undefined ? subjects.answer(system) : subjects.fault(system), error);
  }

  /** Passes on how `work` ends, and notes that as a contact. */
  async contacting<T>(system: string, work: Promise<T>): Promise<T> {
    try {
      const answer = await work;
      this.noteContact(system);
      return answer;
    } catch (error) {
      this.noteContact(system, error);
      throw error;
    }
  }

  /** The same inventories, with each call noted as a contact. */
  watching(inventories: Map<string, Inventory>): Map<string, Inventory> {
    const watched = (system: string, inventory: Inventory): Inventory => ({
      list: () => this.contacting(system, inventory.list()),
      find: (instanceId) => this.contacting(system, inventory.find(instanceId)),
      read: inventory.read?.bind(inventory),
      writtenAt: inventory.writtenAt?.bind(inventory),
      namesByLabel: inventory.namesByLabel,
    });
    return new Map([...inventories].map(([system, inventory]) => [system, watched(system, inventory)]));
  }

  /** A handler's work on a claim has a status that it did not have before. */
  noteResult(handler: string, { arrived }: Pick<Claim, 'arrived'>, status: Status): void {
    if (status === 'pending' || status === 'unresolved') return;
    const { meters, statusWriter, now } = this.instruments;
    meters.results.inc({ handler, status });
    // A witness or a look-up that is done has only let the work begin.
    if (status === 'skipped' || (status === 'done' && (handler === WITNESS || handler === LOOKUP))) return;
    statusWriter.count(status);
    if (status === 'done') meters.verified.observe({ handler }, Math.max(0, now() - arrived) / SECOND);
  }

  /** An error's text, with no secret in it. */
  describe(error: unknown): string {
    return this.instruments.clean(messageOf(error));
  }

  private sign(subject: string, error: unknown): void {
    this.instruments.statusWriter.sign(subject, error === undefined ? undefined : this.describe(error));
  }
}

function outcomeOf(claim: Claim, { hosts, duplicate }: Filing): EventOutcome {
  // The echo of one of sexton's own removals.
  if (hosts.length === 0) return 'ignored';
  if (duplicate) return 'duplicate';
  const onlyTeaches = claim.listed || claim.completes !== undefined || meaningOf(claim) === 'sighting';
  return onlyTeaches ? 'noted' : 'stored';
}

function refusalOf(error: unknown): EventOutcome {
  if (error instanceof UnauthorizedError) return 'unauthorized';
  if (error instanceof NotAllowedError) return 'forbidden';
  if (error instanceof InputError) return 'invalid';
  return error instanceof StoreUnavailableError || error instanceof UnverifiableError
    ? 'unavailable'
    : 'error';
}

export function isOfStore(error: unknown): boolean {
  return error instanceof StoreUnavailableError || (error instanceof Error && isOfStore(error.cause));
}
