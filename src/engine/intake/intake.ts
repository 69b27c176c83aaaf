import type { Logger } from 'pino';
import { DeadlineError, withDeadline } from '../../async/waiting.js';
import { type Allowed, allowsName, whyNotAllowed } from '../../model/allowed.js';
import { messageOf, NotAllowedError, quote } from '../../model/errors.js';
import { type Claim, type IncomingEvent, LOOKUP, type Report, SURVEY } from '../../model/events.js';
import { isWaitingRoom } from '../../model/host.js';
import { newEventId } from '../../model/ids.js';
import { chunksOf, flatMap } from '../../model/lists.js';
import { type Suspicion, suspicionAfterSighting } from '../../model/rebuilds.js';
import type { Status } from '../../model/results.js';
import { type Clock, SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import type { Bearer, Filing, Naming, NewClaim, Refusal } from '../../store/filer.js';
import type { Hosts } from '../../store/hosts.js';
import type { Store } from '../../store/store.js';
import type { HandlerProfile } from '../handlers.js';
import type { Observer } from '../monitoring/observer.js';
import type { EventSummary, Reports } from '../reports/reports.js';
import type { Queues } from '../scheduler/queues.js';
import { draftClaim, type Origin } from './claims.js';
import { draftSuspicion } from './rebuild-suspicions.js';
import { checkRetireOrder, draftRetirement, type RetireOrder } from './retirement.js';

/** A sender hears within 3 s that Redis is away, however it is away. */
const STORE_TIMEOUT = 2.4 * SECOND;

/** Keeps one script call short, so that other senders are not held up. */
const EVENTS_A_CALL = 500;

export type { Origin } from './claims.js';

export interface StaleFinding {
  name: string;
  handler: string;
  key: string;
  reason?: string;
  suspicion?: string;
  report: Report;
}

export interface Acknowledgement extends EventSummary {
  duplicate: boolean;
}

/** A limit keeps this event out for now, while the store still takes others. */
export class EventRefusedError extends StoreUnavailableError {
  constructor(readonly reason: string) {
    super(`${reason}; send the whole request again`);
  }
}

/** The way in: stores claims and wakes their hosts. Once a call resolves, its events cannot be lost. */
export class Intake {
  constructor(
    private readonly store: Store,
    private readonly queues: Queues,
    private readonly reports: Reports,
    private readonly handlers: HandlerProfile[],
    private readonly evidence: { hasWitnesses: boolean; bootWindow: number },
    private readonly now: Clock,
    private readonly log: Logger,
    private readonly observer: Observer,
  ) {}

  /** The echoes of sexton's own removals are left out of the answer. */
  async accept(
    origin: Origin,
    offered: IncomingEvent[],
    bearer: Bearer = 'sender',
  ): Promise<Acknowledgement[]> {
    const arrived = this.now();
    const incomingEvents = origin.allow
      ? await this.allowedAmong(offered, origin.name, origin.allow, bearer)
      : offered;
    const drafts = incomingEvents.map((incoming) => this.toClaim(origin, incoming, arrived));
    const acknowledgements = await this.file(drafts, bearer);

    const newcomers = drafts.filter((_, index) => incomingEvents[index]?.mayShowRebuild);
    if (newcomers.length > 0) await Promise.all(newcomers.map((draft) => this.lookForRebuild(draft)));
    return acknowledgements;
  }

  private async lookForRebuild({ name = '', claim }: NewClaim): Promise<void> {
    const host = await inTime(this.store.hosts.read(name));
    const suspicion = suspicionAfterSighting(host, claim.id, this.evidence.bootWindow);
    if (suspicion) await this.suspectRebuild(name, suspicion);
  }

  /** Has the systems asked whether the name was rebuilt. */
  async suspectRebuild(name: string, suspicion: Suspicion): Promise<void> {
    const { hasWitnesses } = this.evidence;
    const arrival = { arrived: this.now(), handlers: this.handlers, hasWitnesses };
    const draft = draftSuspicion(name, suspicion, arrival);
    if (draft.claim.handlers.length > 0) await this.file([draft]);
  }

  /** However many they are. Each piece is stored whole, and all of it is safe to repeat. */
  async acceptAll(origin: Origin, incomingEvents: IncomingEvent[]): Promise<void> {
    for (const some of chunksOf(incomingEvents, EVENTS_A_CALL)) await this.accept(origin, some, 'listener');
  }

  /** A queue can bring a message again, so a sender's limits hold. As with a listener, `allow` only leaves events out. */
  async acceptQueued({ allow, ...origin }: Origin, offered: IncomingEvent[]): Promise<void> {
    const allowed = allow ? await this.allowedAmong(offered, origin.name, allow, 'listener') : offered;
    await this.accept(origin, allowed);
  }

  /** Notes machines that exist already. No work is owed for them, and they replace nobody. */
  async teach({ name }: Origin, births: IncomingEvent[]): Promise<void> {
    const arrival = { arrived: this.now(), handlers: [] };
    const identified = births.filter(({ instanceId }) => instanceId !== undefined);
    const origin = { name, uniqueNames: false };
    await this.fileAll(identified.map((birth) => draftClaim(origin, { listed: true, ...birth }, arrival)));
  }

  /** Files the events that have only this instance id under the name. */
  async learnName(naming: Naming): Promise<void> {
    const { wakes, isUnfinished } = await this.store.filer.append([naming]);
    if (isUnfinished) this.spread();
    await this.queues.wake(wakes);
  }

  /** Repeats a birth with the addresses that it lacked. The two are one machine, and share their work. */
  async complete(birth: Claim, name: string, addresses: string[]): Promise<void> {
    const arrived = this.now();
    const handlers = birth.handlers.filter((handler) => handler !== LOOKUP);
    const id = newEventId(arrived);
    await this.file([
      { name, claim: { ...birth, id, addresses, handlers, lookUpIn: undefined, completes: birth.id } },
    ]);
  }

  async retire(order: RetireOrder): Promise<Acknowledgement[]> {
    const { handlers, evidence } = this;
    checkRetireOrder(order, handlers);
    const hosts = await inTime(Promise.all(order.names.map((name) => this.store.hosts.read(name))));
    const arrival = { arrived: this.now(), handlers, hasWitnesses: evidence.hasWitnesses };
    return this.fileAll(
      hosts.map((host) => ({ name: host.name, claim: draftRetirement(host, order, arrival) })),
    );
  }

  noteStale(entries: StaleFinding[]): Promise<Acknowledgement[]> {
    const arrived = this.now();
    const origin = { name: SURVEY, uniqueNames: true };
    return this.file(
      entries.map(({ name, handler, key, reason, suspicion, report }) => {
        const system = this.handlers.find((known) => known.name === handler)?.system;
        const incoming: IncomingEvent = {
          type: 'entry.stale',
          name,
          addresses: [],
          system,
          report,
          suspicion,
        };
        return {
          name,
          claim: { ...this.toClaim(origin, incoming, arrived, handler).claim, entry: key, reason },
        };
      }),
    );
  }

  /** For claims that were drafted elsewhere, however many. Each piece is stored whole. */
  async fileAll(claims: NewClaim[]): Promise<Acknowledgement[]> {
    const pieces: Acknowledgement[][] = [];
    for (const some of chunksOf(claims, EVENTS_A_CALL)) pieces.push(await this.file(some));
    return pieces.flat();
  }

  /** A sender is refused whole. A listener has nobody to tell, and must go on, so it only loses those events. */
  private async allowedAmong(
    offered: IncomingEvent[],
    source: string,
    allowed: Allowed,
    bearer: Bearer,
  ): Promise<IncomingEvent[]> {
    const reasons = await inTime(reasonsToRefuse(allowed, offered, this.store.hosts));
    const first = reasons.findIndex((reason) => reason !== undefined);
    if (first === -1) return offered;
    if (bearer === 'sender') {
      const which = offered.length > 1 ? `event ${first + 1}: ` : '';
      throw new NotAllowedError(
        `the source ${source} may not send this, so nothing was stored: ${which}${reasons[first]}`,
      );
    }
    const kept = offered.filter((_, index) => reasons[index] === undefined);
    this.observer.noteIgnored(source, offered.length - kept.length);
    this.log.debug({ source, reasons: reasons.filter(Boolean) }, 'ignored');
    return kept;
  }

  private toClaim(origin: Origin, incoming: IncomingEvent, arrived: number, handler?: string): NewClaim {
    const { handlers, evidence } = this;
    return draftClaim(origin, incoming, {
      arrived,
      handlers,
      handler,
      hasWitnesses: evidence.hasWitnesses,
    });
  }

  private async file(claims: NewClaim[], bearer: Bearer = 'own'): Promise<Acknowledgement[]> {
    if (claims.length === 0) return [];
    const { filings, wakes, isUnfinished } = await inTime(this.store.filer.append(claims, bearer));
    for (const [index, { claim }] of claims.entries()) {
      const filing = filings[index];
      if (filing && !filing.refusal) this.observer.noteFiling(claim, filing);
    }
    // The sender need not wait for this: the work is owed by now, and the timer makes up for a lost wake-up.
    void this.queues.wake(wakes);
    if (isUnfinished) this.spread();
    for (const [index, { name, claim }] of claims.entries()) {
      const refusal = filings[index]?.refusal;
      if (refusal && refusal !== 'withheld')
        throw new EventRefusedError(explain(refusal, name ?? `instance ${claim.instanceId}`));
    }

    const duplicates = filings.filter(({ duplicate }) => duplicate);
    const firsts = duplicates.length > 0 ? await this.firstDeliveriesOf(duplicates) : undefined;
    const acknowledgements = flatMap(filings, (filing, index) =>
      filing.hosts.length > 0 ? [acknowledge(filing, claims[index]?.claim, firsts?.get(filing.id))] : [],
    );
    this.log.debug({ source: claims[0]?.claim.source, events: acknowledgements }, 'stored');
    return acknowledgements;
  }

  /** Nobody waits for this. It is owed in Redis, and the workers' timer does what is left. */
  private spread(): void {
    this.store.filer
      .resumeSpreading()
      .then((wakes) => this.queues.wake(wakes))
      .catch((error: unknown) => this.log.debug({ error: messageOf(error) }, 'filing was cut short'));
  }

  private async firstDeliveriesOf(duplicates: Filing[]): Promise<Map<string, EventSummary | undefined>> {
    const ids = [...new Set(duplicates.map(({ id }) => id))];
    const summaries = await inTime(this.reports.summaries(ids));
    return new Map(ids.map((id, index) => [id, summaries[index]]));
  }
}

/** For each event, why its source may not announce it, or undefined. */
function reasonsToRefuse(
  allowed: Allowed,
  incomingEvents: IncomingEvent[],
  hosts: Pick<Hosts, 'someNamesOf'>,
): Promise<(string | undefined)[]> {
  /** An id ties names together, so a death under an allowed name could clean up under the other. That one is not told. */
  async function whyNotId({ instanceId }: IncomingEvent): Promise<string | undefined> {
    if (!allowed.names || instanceId === undefined) return undefined;
    if ((await hosts.someNamesOf(instanceId)).every((name) => allowsName(allowed, name))) return undefined;
    return `the instance id ${quote(instanceId)} is known by a name that is not under allow.names`;
  }

  return Promise.all(
    incomingEvents.map((incoming) => whyNotAllowed(allowed, incoming) ?? whyNotId(incoming)),
  );
}

function explain(refusal: Exclude<Refusal, 'withheld'>, subject: string): string {
  const reasons: Record<typeof refusal, string> = {
    full: `${subject} is at its limit of eventsPerName, until its work ends or its machines are retired`,
    repeats: `${subject} has too many events at hand to take repeats, until their work ends`,
    unresolved: `${subject} has no name yet, and the backlog of unresolved events is at its limit`,
  };
  return reasons[refusal];
}

function acknowledge({ id, hosts, duplicate }: Filing, claim?: Claim, first?: EventSummary): Acknowledgement {
  if (duplicate || !claim) {
    if (!first) throw new StoreUnavailableError('the first delivery of this event has just expired');
    return { ...first, duplicate };
  }
  const name = hosts.find((host) => !isWaitingRoom(host)) ?? null;
  const { type, instanceId = null, addresses } = claim;
  return { id, type, name, instanceId, addresses, status: firstStatus(claim, name), duplicate };
}

function firstStatus(claim: Claim, name: string | null): Status {
  if (name === null) return claim.lookUpIn === undefined ? 'unresolved' : 'pending';
  return claim.handlers.length > 0 ? 'pending' : 'skipped';
}

/** A write that lands after this has given up is harmless: the sender's retry is a duplicate or a repeat. */
export function inTime<T>(work: Promise<T>): Promise<T> {
  return withDeadline(work, STORE_TIMEOUT, 'Redis').catch((error: unknown) => {
    throw error instanceof DeadlineError ? new StoreUnavailableError(error.message) : error;
  });
}
