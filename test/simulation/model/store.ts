import { LeaseDeadline } from '../../../src/async/fence.js';
import type { Ruling } from '../../../src/model/decisions.js';
import { type LedgerEvent, WITNESS } from '../../../src/model/events.js';
import { CROWDED, type HostRecord } from '../../../src/model/host.js';
import type { Result } from '../../../src/model/results.js';
import { DAY, SECOND } from '../../../src/model/time.js';
import type { JournalEntry } from '../../../src/store/encoding.js';
import { GRACE, type Wake } from '../../../src/store/encoding.js';
import type { Filing, NewClaim } from '../../../src/store/filer.js';
import type { Grant, HostWrite, Lease, Recorded } from '../../../src/store/leases.js';
import { Roster } from './roster.js';
import { StoredHost } from './stored-host.js';
import type { Timeline, Timer } from './timeline.js';

export interface StoreListener {
  onEvent(host: string, event: LedgerEvent): void;
  onResult(host: StoredHost, claims: string[], handler: string, result: Result): void;
  onOverdue(wake: Wake): unknown;
}

/**
 * Stands in for Redis and the Lua scripts, for events that have a name. It has no brake, no pause and no gap.
 * Each method is atomic, as a script is.
 */
export class MemoryStore {
  readonly roster = new Roster();
  private readonly byName = new Map<string, StoredHost>();
  private readonly journals = new Map<string, JournalEntry[]>();
  /** By handler and host. */
  private readonly due = new Map<string, Timer>();
  private readonly leased = new Set<string>();
  private readonly untidy = new Set<StoredHost>();

  constructor(
    private readonly timeline: Timeline,
    private readonly leaders: Record<string, string[]>,
    private readonly listener: StoreListener,
  ) {}

  readonly filer = {
    append: async (claims: NewClaim[]) => {
      const wakes: Wake[] = [];
      return { filings: claims.map((claim) => this.file(claim, wakes)), wakes };
    },
  };

  readonly hosts = {
    read: async (name: string) => this.host(name).read(),
    journal: async (name: string) => this.journals.get(name) ?? [],
    roster: async () => new Map(this.roster.listed),
    // No machine of the model is known under two names.
    sightedUnder: async () => [],
    locate: async (ids: string[]) =>
      ids.map((id) =>
        [...this.byName.values()].filter(({ events }) => events.has(id)).map(({ name }) => name),
      ),

    decide: async ({ host: { name }, decision, updates }: Ruling & { host: HostRecord }) => {
      const host = this.host(name);
      this.add(host, decision);
      for (const { claim, handler, result } of updates) host.setResult(claim, handler, result);
      const wakes: Wake[] = [];
      this.wakeOpenWork(host, wakes);
      return wakes;
    },
  };

  readonly leases = {
    begin: (handler: string, host: string): Grant | undefined => {
      const key = `${handler} ${host}`;
      if (!this.due.has(key) || this.leased.has(key)) return undefined;
      this.leased.add(key);
      const lease = { handler, host, token: key, deadline: new LeaseDeadline(Number.POSITIVE_INFINITY) };
      return { lease, conditions: { isPaused: false, gapAt: 0 }, ...this.snapshot(lease) };
    },
    reread: async (lease: Lease) => this.snapshot(lease),
    record: async (lease: Lease, version: number, step: HostWrite) => this.record(lease, version, step),
  };

  host(name: string): StoredHost {
    if (!this.byName.has(name)) this.byName.set(name, new StoredHost(name));
    return this.byName.get(name);
  }

  private snapshot({ handler, host }: Lease) {
    return { record: this.host(host).read(), version: this.host(host).versionFor(handler) };
  }

  private file({ name, claim }: NewClaim, wakes: Wake[]): Filing {
    if (claim.report && this.roster.isEcho(claim)) return { id: 'echo', hosts: [], duplicate: false };
    const host = this.host(name);
    if (claim.type === 'node.seen') {
      const isNew = !host.events.has(claim.id);
      host.addSighting(claim);
      if (isNew) this.noteEvent(host, claim);
    } else {
      host.recall(claim);
      this.add(host, claim);
    }
    for (const handler of claim.handlers) {
      const isWaiting = this.leaders[handler]?.some((leader) => claim.handlers.includes(leader));
      this.owe(handler, name, isWaiting ? [] : wakes);
    }
    return { id: claim.id, hosts: [name], duplicate: false };
  }

  private record(lease: Lease, version: number, step: HostWrite): Recorded {
    const { handler } = lease;
    const host = this.host(lease.host);
    if (host.versionFor(handler) !== version) return { answer: 'outdated', wakes: [] };

    const { outcome, verdict, wakesOthers, followers = [], intent, release } = step;
    const wakes: Wake[] = [];
    if (intent?.journal) this.writeJournal(host.name, intent.journal);
    if (intent?.echoes) this.roster.expect(intent.echoes, this.timeline.now);
    for (const event of outcome?.events ?? []) this.add(host, event);
    if (verdict && !host.open.get(verdict.claim)?.has(WITNESS)) {
      host.setResult(verdict.claim, WITNESS, verdict.result);
      this.outdate(WITNESS, host, wakes);
    }
    for (const claim of outcome?.claims ?? []) {
      host.setResult(claim, handler, outcome.result);
      for (const follower of followers)
        if (host.open.get(claim)?.has(follower)) this.outdate(follower, host, wakes);
    }
    for (const receipt of outcome?.receipts ?? [])
      host.receipts.set(`${receipt}:${handler}`, outcome.result.status);
    if (outcome) this.listener.onResult(host, outcome.claims, handler, outcome.result);
    if (wakesOthers) this.wakeOpenWork(host, wakes, handler);
    if (release) {
      this.leased.delete(lease.token);
      this.setDue(handler, host.name, release.due);
    }
    return { answer: 'recorded', wakes };
  }

  private writeJournal(name: string, entry: JournalEntry): void {
    const recent = (this.journals.get(name) ?? []).filter(({ time }) => time > entry.time - DAY);
    this.journals.set(name, [entry, ...recent]);
  }

  private add(host: StoredHost, event: LedgerEvent): void {
    host.add(event);
    this.noteEvent(host, event);
  }

  private noteEvent(host: StoredHost, event: LedgerEvent): void {
    this.listener.onEvent(host.name, event);
    if (host.events.size <= CROWDED || this.untidy.has(host)) return;
    this.untidy.add(host);
    this.timeline.after(SECOND, () => {
      this.untidy.delete(host);
      host.tidy(this.timeline.now);
    });
  }

  private wakeOpenWork(host: StoredHost, wakes: Wake[], except?: string): void {
    const handlers = new Set([...host.open.values()].flatMap((open) => [...open.keys()]));
    for (const handler of handlers) if (handler !== except) this.outdate(handler, host, wakes);
  }

  private outdate(handler: string, host: StoredHost, wakes: Wake[]): void {
    host.outdate(handler);
    this.owe(handler, host.name, wakes);
  }

  private owe(handler: string, host: string, wakes: Wake[]): void {
    const latest = this.timeline.now + GRACE;
    if (latest < (this.due.get(`${handler} ${host}`)?.time ?? Number.POSITIVE_INFINITY))
      this.setDue(handler, host, latest);
    wakes.push({ handler, host });
  }

  private setDue(handler: string, host: string, time: number | undefined): void {
    const key = `${handler} ${host}`;
    const earlier = this.due.get(key);
    if (earlier) earlier.action = undefined;
    const wake = () => this.listener.onOverdue({ handler, host });
    if (time === undefined) this.due.delete(key);
    else this.due.set(key, this.timeline.after(time - this.timeline.now, wake));
  }
}
