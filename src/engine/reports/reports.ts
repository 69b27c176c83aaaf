import {
  type Claim,
  type Decision,
  type Evidence,
  isClaim,
  isEvidence,
  type LedgerEvent,
  OPERATOR,
  WITNESS,
} from '../../model/events.js';
import type { SweepOutcome } from '../../model/ghosts.js';
import {
  type HostRecord,
  isShown,
  isWaitingRoom,
  ledgerOf,
  NO_HANDLER,
  openClaimsOf,
  resultsOf,
  statusOf,
} from '../../model/host.js';
import { deathsOf } from '../../model/ledger/machine.js';
import { inLedgerOrder } from '../../model/ledger/order.js';
import { chunksOf } from '../../model/lists.js';
import { type Note, type OpenStatus, overallStatus, type Status, toNote } from '../../model/results.js';
import { type Selection, selectsClaim, selectsHost } from '../../model/selection.js';
import { formatTime } from '../../model/time.js';
import { undoingOf } from '../../model/undoing.js';
import type { LogQuery } from '../../store/audit.js';
import type { OperatorAction } from '../../store/controls.js';
import type { JournalEntry } from '../../store/encoding.js';
import type { Brake } from '../../store/leases.js';
import type { Store } from '../../store/store.js';
import { type HandlerProfile, whyUnhandled } from '../handlers.js';
import { type FailingSearch, SearchFaults } from '../leftovers/faults.js';
import { removalsIn } from '../restore/removals.js';
import { type Additions, type AdditionsQuery, listAdditions } from './additions.js';
import { type LogPage, readLog } from './audit-log.js';
import { type BrakeReport, BrakeReports, type BrakeStatus, brakeStatusOf } from './brake.js';
import { type HostMatches, type SearchQuery, searchEvents, searchHosts } from './search.js';

const FEWEST_READ = 100;

export interface EventSummary {
  id: string;
  type: LedgerEvent['type'];
  name: string | null;
  instanceId: string | null;
  addresses: string[];
  status: Status;
}

export interface ChangeReport extends Note {
  /** It was begun, and the work ended without proof that it was made. */
  unconfirmed?: true;
}

export interface ResultReport {
  /** The host that it is about. Only where the event is filed under several, as a renamed machine's death is. */
  name?: string;
  handler: string;
  status: Status;
  reason: string | null;
  /** It is held only until other work is decided, and has nothing of its own to release or discard. */
  waits?: true;
  changes: ChangeReport[];
  left: Note[];
}

export interface EventReport extends EventSummary {
  source: string;
  /** The name of the API token that it came with. */
  by: string | null;
  time: string;
  arrived: string;
  /** The operator's, or why no handler has a result. */
  reason: string | null;
  /** For an operator's decision or a witness's answer, the events that it was about. */
  targets: string[];
  results: ResultReport[];
}

export interface HostReport {
  name: string;
  machines: { instanceIds: string[]; addresses: string[]; born: string | null; retired: string | null }[];
  events: EventReport[];
  /** It has lost something, or a machine, that a restore would bring back, as far as the ledger shows. */
  restorable: boolean;
}

export interface OpenWork {
  events: EventReport[];
  /** Pass it as `after` for the next page. */
  next: string | null;
}

export interface Matches extends HostMatches {
  /** The event of that id, or those that have that instance id and no name. */
  events: EventSummary[];
}

export type Timed<T> = Omit<T, 'time'> & { time: string };

export interface StatusReport extends Record<OpenStatus, number> {
  leftovers: number;
  /** While there are any, the list of leftovers may be incomplete. */
  failingSearches: FailingSearch[];
  paused: boolean;
  pause: Timed<OperatorAction> | null;
  /** Each since the last resume, oldest first. */
  pauses: Timed<OperatorAction>[];
  brake: BrakeStatus;
  dryRun: boolean;
  handlers: { name: string; system: string; dryRun: boolean; pendingHosts: number }[];
}

/** What the API shows, read from the store. */
export class Reports {
  private readonly brakeReports: BrakeReports;

  constructor(
    private readonly store: Store,
    private readonly handlers: HandlerProfile[],
    readonly brake: Brake,
  ) {
    this.brakeReports = new BrakeReports(store, brake);
  }

  /** An event that was filed under several names has the results of them all. */
  async events(ids: string[]): Promise<(EventReport | undefined)[]> {
    // In this order, so that an event whose filing has ended is found under all its names.
    const [areSpreading, locations] = await Promise.all([
      this.store.filer.areSpreading(ids),
      this.store.hosts.locate(ids),
    ]);
    const wanted = new Map<string, Set<string>>();
    for (const [index, id] of ids.entries()) {
      for (const name of locations[index] ?? []) wanted.set(name, (wanted.get(name) ?? new Set()).add(id));
    }
    const names = [...wanted.keys()];
    const reports = await Promise.all([...wanted].map(([name, own]) => this.reportsUnder(name, own)));
    const filed = new Map(names.map((name, index) => [name, reports[index]]));

    return ids.map((id, index) => {
      const copies = (locations[index] ?? []).flatMap((name) => filed.get(name)?.get(id) ?? []);
      const status = overallStatus(copies.map((copy) => copy.status));
      const leading = copies.find((copy) => copy.status === status);
      return (
        leading && {
          ...leading,
          status: areSpreading[index] ? 'pending' : status,
          results: copies.flatMap(copies.length > 1 ? namedResults : ({ results }) => results),
        }
      );
    });
  }

  async summaries(ids: string[]): Promise<(EventSummary | undefined)[]> {
    return (await this.events(ids)).map((event) => {
      if (!event) return undefined;
      const { id, type, name, instanceId, addresses, status } = event;
      return { id, type, name, instanceId, addresses, status };
    });
  }

  /** Machines and events, newest first. */
  async host(name: string): Promise<HostReport | undefined> {
    const { hosts } = this.store;
    const [host, journal] = await Promise.all([hosts.readWithArchive(name), hosts.journal(name)]);
    if (host.events.length === 0) return undefined;
    const machines = ledgerOf(host)
      .lives.filter((life) => isShown(host, life))
      .map(({ instanceIds, addresses, born, retired }) => ({
        instanceIds,
        addresses,
        born: born === null ? null : formatTime(born),
        retired: retired === null ? null : formatTime(retired),
      }));
    const events = timelineOf(host).map((event) => reportOf(host, event));
    return { name, machines: machines.reverse(), events, restorable: isRestorable(host, journal) };
  }

  async journal(name: string): Promise<Timed<JournalEntry>[]> {
    return (await this.store.hosts.journal(name)).map(({ changes, ...entry }) =>
      timed({ ...entry, changes: changes.map(({ key, summary, old }) => ({ key, summary, old })) }),
    );
  }

  additions(query: AdditionsQuery, domain: string | undefined): Promise<Additions> {
    return listAdditions(this.store.hosts, query, domain);
  }

  log(query: LogQuery): Promise<LogPage> {
    return readLog(this.store, query);
  }

  async search(query: SearchQuery, domain: string | undefined): Promise<Matches> {
    const [hosts, ids] = await Promise.all([
      searchHosts(this.store, query, domain),
      searchEvents(this.store, query),
    ]);
    return { ...hosts, events: (await this.summaries(ids)).filter((event) => event !== undefined) };
  }

  lastSweep(): Promise<SweepOutcome | null> {
    return this.store.sweeps.last();
  }

  async history(): Promise<Timed<OperatorAction>[]> {
    return (await this.store.controls.history()).map(timed);
  }

  /** The selected events in which some handler has one of these statuses, for `limit` hosts in order of name. */
  async openWork(statuses: OpenStatus[], selection: Selection, limit: number, after = ''): Promise<OpenWork> {
    const all = await this.store.hosts.withStatus(statuses);
    const names = all.filter((name) => name > after && selectsHost(selection, name));
    const isWanted = (host: HostRecord, claim: Claim): boolean =>
      selectsClaim(selection, claim) &&
      resultsOf(host, claim).some(([, result]) => statuses.some((status) => status === result.status));

    // Only a host's events show their source, so it may take more hosts than `limit` to fill a page.
    const page: EventReport[][] = [];
    for (const some of chunksOf(names, Math.max(limit, FEWEST_READ))) {
      for (const host of await Promise.all(some.map((name) => this.store.hosts.read(name)))) {
        const claims = openClaimsOf(host).filter((claim) => isWanted(host, claim));
        if (claims.length === 0) continue;
        page.push(claims.sort((a, b) => a.time - b.time).map((claim) => reportOf(host, claim)));
        if (page.length === limit)
          return { events: page.flat(), next: host.name === names.at(-1) ? null : host.name };
      }
    }
    return { events: page.flat(), next: null };
  }

  brakeReport(selection: Selection, now: number): Promise<BrakeReport> {
    return this.brakeReports.report(selection, now);
  }

  goneAtBrake(now: number): Promise<number> {
    return this.brakeReports.countGone(now);
  }

  async status(): Promise<StatusReport> {
    const names = this.handlers.map(({ name }) => name);
    const [overview, failingSearches] = await Promise.all([
      this.store.controls.overview(names),
      new SearchFaults(this.store).of(names),
    ]);
    const { counts, leftovers, pauses, backlogs } = overview;
    return {
      ...counts,
      leftovers,
      failingSearches,
      paused: pauses.length > 0,
      pause: pauseOf(pauses),
      pauses: pauses.map(timed),
      brake: brakeStatusOf(this.brake, overview),
      dryRun: this.handlers.length > 0 && this.handlers.every(({ dryRun }) => dryRun),
      handlers: this.handlers.map(({ name, system, dryRun }) => ({
        name,
        system,
        dryRun,
        pendingHosts: backlogs.get(name) ?? 0,
      })),
    };
  }

  private async reportsUnder(name: string, wanted: Set<string>): Promise<Map<string, EventReport>> {
    const among = (host: HostRecord): LedgerEvent[] => host.events.filter(({ id }) => wanted.has(id));
    let host = await this.store.hosts.readEvents(name, [...wanted]);
    if (among(host).length < wanted.size) host = await this.store.hosts.readWithArchive(name);
    return new Map(among(host).map((event) => [event.id, reportOf(host, event)]));
  }
}

function pauseOf([first, ...later]: OperatorAction[]): Timed<OperatorAction> | null {
  if (!first) return null;
  const reasons = new Set([first, ...later].flatMap(({ reason }) => reason ?? []));
  return timed({ ...first, reason: [...reasons].join('; ') || undefined });
}

function namedResults({ name, results }: EventReport): ResultReport[] {
  return name === null ? results : results.map((result) => ({ name, ...result }));
}

function timed<T extends { time: number }>(entry: T): Timed<T> {
  return { ...entry, time: formatTime(entry.time) };
}

/**
 * A host's events, newest first. Those of one instant are in the order in which the ledger takes them, whichever
 * arrived first, so that a rebuild never ends in a death.
 */
function timelineOf(host: HostRecord): LedgerEvent[] {
  const shortLived = ledgerOf(host).lives.filter(({ born, retired }) => born !== null && born === retired);
  const afterOwnBirth = new Set(shortLived.flatMap(deathsOf));
  const stageOf = (event: LedgerEvent): number => (isClaim(event) ? Number(afterOwnBirth.has(event)) : 2);
  const inOrder = (a: LedgerEvent, b: LedgerEvent): number =>
    a.time - b.time ||
    stageOf(a) - stageOf(b) ||
    (isClaim(a) && isClaim(b) ? inLedgerOrder(a, b) : a.id.localeCompare(b.id));
  return host.events.toSorted(inOrder).reverse();
}

/** Whether a restore has anything to take back, as far as the ledger shows. Only its dry run reads the systems. */
function isRestorable(host: HostRecord, journal: JournalEntry[]): boolean {
  const losses = journal.filter((entry) => removalsIn(entry).length > 0);
  const undoing = undoingOf(host, losses, {});
  if (typeof undoing !== 'object') return false;
  // A restore that is still open needs no second one, but a retry at most.
  const restored = host.events
    .filter(isClaim)
    .filter((claim) => claim.restores && !['planned', 'skipped'].includes(statusOf(host, claim)))
    .flatMap(({ restores = [] }) => restores);
  return undoing.lives.length > 0 || undoing.claims.some(({ id }) => !restored.includes(id));
}

function reportOf(host: HostRecord, event: LedgerEvent): EventReport {
  return {
    id: event.id,
    type: event.type,
    name: isWaitingRoom(host.name) ? null : host.name,
    time: formatTime(event.time),
    arrived: formatTime(event.arrived),
    by: isEvidence(event) ? null : (event.by ?? null),
    ...(isClaim(event) ? detailsOfClaim(host, event) : detailsOfRuling(event)),
  };
}

type Details = Omit<EventReport, 'id' | 'type' | 'name' | 'time' | 'arrived' | 'by'>;

function detailsOfClaim(host: HostRecord, claim: Claim): Details {
  const results = resultsOf(host, claim);
  const [, waiting] = results.find(([handler]) => handler === NO_HANDLER) ?? [];
  return {
    instanceId: claim.instanceId ?? null,
    addresses: claim.addresses,
    status: statusOf(host, claim),
    source: claim.source,
    reason: waiting?.reason ?? claim.reason ?? (results.length === 0 ? whyUnhandled(claim) : null),
    targets: [],
    results: results
      .filter(([handler]) => handler !== NO_HANDLER)
      .map(([handler, { status, reason = null, derived, changes, unconfirmed, left }]) => ({
        handler,
        status,
        reason,
        waits: status === 'held' ? derived : undefined,
        changes: unconfirmed ? marked(changes, new Set(unconfirmed)) : changes,
        left: left.map(toNote),
      })),
  };
}

function marked(changes: Note[], unconfirmed: Set<string>): ChangeReport[] {
  return changes.map((change) => (unconfirmed.has(change.key) ? { ...change, unconfirmed: true } : change));
}

function detailsOfRuling({ type, reason, targets }: Decision | Evidence): Details {
  return {
    instanceId: null,
    addresses: [],
    status: 'done',
    source: type === 'witness.answered' ? WITNESS : OPERATOR,
    reason: reason ?? null,
    targets,
    results: [],
  };
}
