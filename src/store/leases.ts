import { randomUUID } from 'node:crypto';
import { batched } from '../async/batch.js';
import { LeaseDeadline, thisMoment } from '../async/fence.js';
import { ownTurn } from '../async/waiting.js';
import type { LogPointer } from '../model/audit.js';
import type { LedgerEvent } from '../model/events.js';
import type { HostRecord } from '../model/host.js';
import type { Note, Result } from '../model/results.js';
import type { Clock } from '../model/time.js';
import { lineOf } from './audit-lines.js';
import type { Connection } from './connection.js';
import {
  commonInput,
  decodeHost,
  decodeWakes,
  encodeJournalEntry,
  encodeResult,
  type JournalEntry,
  LEASE_MARGIN,
  LEASE_TIME,
  Texts,
  toEntries,
  type Wake,
} from './encoding.js';
import type { IntakeRules } from './filer.js';
import type { Heartbeat } from './heartbeat.js';
import { keys } from './keys.js';
import type { LossWatch } from './losses.js';
import type { Replicas } from './replicas.js';

/** The right to be the one worker of a handler on a host. */
export interface Lease {
  handler: string;
  host: string;
  token: string;
  deadline: LeaseDeadline;
}

/** What holds for all hosts when a lease is granted. */
export interface Conditions {
  isPaused: boolean;
  /** When the store's latest gap ended, or 0. */
  gapAt: number;
}

/** The due time of a host that only waits for the end of a pause. */
export const AFTER_PAUSE = 0;

interface VersionedHost {
  record: HostRecord;
  /** Changes whenever a plan made from this record would be outdated. */
  version: number;
}

/** The reports that a system will make of the changes about to be applied, one for each spelling. */
export interface Echoes {
  system: string;
  spellings: string[];
  within: number;
}

/** What the end of a clean-up means for the host's leftovers. It also makes the host due for a look. */
export interface Aftermath {
  stays: Note[];
  /** The keys of what was removed. */
  gone: string[];
  /** Those that were removed. */
  addresses: string[];
}

export interface StepOutcome {
  claims: string[];
  result: Result;
  receipts: string[];
  events?: LedgerEvent[];
}

export interface Brake {
  machines: number;
  per: number;
  /** Unproven deaths may also take no more than half of the fleet. */
  guardsFleet: boolean;
}

/** What `lua/brake.lua` needs in order to admit one host. */
export interface Admission extends Pick<Brake, 'machines' | 'per'> {
  arrived: number;
  /** It counts towards the half of the fleet that unproven deaths may take. */
  takesFromFleet: boolean;
}

export interface Intent {
  journal?: JournalEntry;
  /** How the log finds that entry. */
  pointer?: LogPointer;
  brake?: Admission;
  echoes?: Echoes;
}

/** One atomic write under a lease. */
export interface HostWrite {
  outcome?: StepOutcome;
  /** Puts this result in place of the claim's last verdict, unless one is being reached. */
  verdict?: { claim: string; result: Result };
  aftermath?: Aftermath;
  /** All other open work on the host may have been waiting for this. */
  wakesOthers?: boolean;
  /** The handlers to wake for these claims, because they come after this one. */
  followers?: string[];
  /** Changes are about to be applied. Refused while paused, or if the brake does not admit the host. */
  intent?: Intent;
  /** Gives the lease up. Without `due`, nothing is pending. */
  release?: { due?: number };
}

/** On `lost` and `paused` the lease is gone. Only on `recorded` was anything written. */
export type StoreAnswer = 'recorded' | 'outdated' | 'braked' | 'paused' | 'lost';

export interface Recorded {
  answer: StoreAnswer;
  wakes: Wake[];
}

/** A lease, with the host as it was read in the same step. */
export interface Grant extends VersionedHost {
  lease: Lease;
  conditions: Conditions;
}

interface PendingWrite {
  lease: Lease;
  version: number;
  write: HostWrite;
}

/** In fields and values of its hash. */
const LARGE_HOST = 256;

/** Small, and sent early, so that Redis works on one while the next is being put together. */
const BATCHES = { size: 64, enough: 32, concurrency: 8 };

/** The workers' side of the store: leases, and writes that depend on them. */
export class Leases {
  constructor(
    private readonly connection: Connection,
    private readonly replicas: Replicas,
    private readonly heartbeat: Heartbeat,
    private readonly losses: LossWatch,
    private readonly now: Clock,
    private readonly rules: Pick<IntakeRules, 'leaders'>,
  ) {}

  private readonly beginOne = batched((leases: Lease[]) => this.beginAll(leases), BATCHES);
  private readonly recordOne = batched((writes: PendingWrite[]) => this.recordAll(writes), {
    ...BATCHES,
    weigh: ({ write }) => write.outcome?.claims.length || 1,
  });

  /** Gives nothing if the host has no pending work, or has a worker already. */
  async begin(handler: string, host: string): Promise<Grant | undefined> {
    const lease = {
      handler,
      host,
      token: randomUUID(),
      deadline: new LeaseDeadline(LEASE_TIME - LEASE_MARGIN),
    };
    const { fields, conditions } = await this.beginOne(lease);
    if (!fields) return undefined;
    // A batch hands all its hosts over at once, and large ones take long to decode and fold.
    if (fields.length > LARGE_HOST) await ownTurn();
    return { lease, conditions, ...toVersionedHost(lease, fields) };
  }

  async reread(lease: Lease): Promise<VersionedHost> {
    const [reply] = await this.connection.run<[fields: string[]][]>('read', {
      reads: [{ host: lease.host }],
    });
    return toVersionedHost(lease, reply?.[0] ?? []);
  }

  record(lease: Lease, version: number, write: HostWrite): Promise<Recorded> {
    const send = (): Promise<Recorded> => this.recordOne({ lease, version, write });
    // A result that a failover loses is only worked out again. Old values and a ceiling cannot be, once they are removed.
    return write.intent ? this.replicas.confirm(send) : send();
  }

  async renew(leases: Lease[]): Promise<void> {
    if (leases.length === 0) return;
    const asked = thisMoment();
    const kept = await this.connection.run<number[]>('renew', {
      now: this.now(),
      lease: LEASE_TIME,
      takers: leases.map(takerOf),
    });
    leases.forEach(({ deadline }, index) => {
      if (kept[index]) deadline.renew(asked);
      else deadline.end();
    });
  }

  /** The hosts whose retry has come, or whose wake-up or worker was lost. */
  overdue(handler: string, most: number): Promise<string[]> {
    return this.connection.run('overdue', { ...commonInput(this.now()), handler, most });
  }

  /** Makes every host of the handler due within `longest`. One that is woken early only waits again. */
  async hasten(handler: string, longest: number): Promise<void> {
    const input = { handler, latest: this.now() + longest, most: 1000 };
    let moved: number;
    do moved = await this.connection.run<number>('hasten', input);
    while (moved === input.most);
  }

  /** Notes that these handlers have a worker, and gives those that once had one and still have pending work. */
  othersWithWork(handlers: string[]): Promise<string[]> {
    return this.connection.use(async (redis) => {
      if (handlers.length > 0) await redis.sadd(keys.handlers, handlers);
      const others = (await redis.smembers(keys.handlers)).filter((name) => !handlers.includes(name));
      const haveWork = await Promise.all(others.map((name) => redis.exists(keys.due(name))));
      return others.filter((_, index) => haveWork[index]);
    });
  }

  private async beginAll(leases: Lease[]): Promise<{ fields: string[] | null; conditions: Conditions }[]> {
    await this.heartbeat.assertNoUnseenGap();
    const input = { now: this.now(), lease: LEASE_TIME, takers: leases.map(takerOf) };
    const [paused, gapAt, hosts, ledger] = await this.connection.run<
      [number, number, (string[] | null)[], string | null]
    >('begin', input);
    const conditions = { isPaused: (await this.losses.catchUp(ledger)) || paused === 1, gapAt };
    const begun = hosts.map((fields) => ({ fields, conditions }));
    const rest = leases.slice(begun.length);
    return rest.length > 0 ? [...begun, ...(await this.beginAll(rest))] : begun;
  }

  private async recordAll(writes: PendingWrite[]): Promise<Recorded[]> {
    if (writes.some(({ write }) => write.intent)) await this.losses.restoreStops();
    const texts = new Texts();
    const steps = writes.map((write) => encodeWrite(write, texts));
    const input = { steps, leaders: this.rules.leaders, ...commonInput(this.now()) };
    const replies = await this.connection.run<[StoreAnswer, string[]][]>('record', input, texts);
    // So that this process knows of a trip before anyone hears of it. The timer makes up for a look that fails.
    if (replies.some(([answer]) => answer === 'braked')) await this.losses.look().catch(() => {});
    return replies.map(([answer, wakes]) => ({ answer, wakes: decodeWakes(wakes) }));
  }
}

function takerOf({ handler, host, token }: Lease): object {
  return { handler, host, token };
}

function toVersionedHost({ handler, host }: Lease, flat: string[]): VersionedHost {
  const fields = new Map(toEntries(flat));
  const version = Number(fields.get('v') ?? 0) + Number(fields.get(`v:${handler}`) ?? 0);
  return { record: decodeHost(host, fields), version };
}

/** The script would make a table for each. */
function unlessEmpty<Item>(items: Item[] | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

function encodeWrite({ lease, version, write }: PendingWrite, texts: Texts): object {
  const { outcome, verdict, aftermath, wakesOthers, followers, intent, release } = write;
  return {
    handler: lease.handler,
    host: lease.host,
    token: lease.token,
    version,
    claims: unlessEmpty(outcome?.claims),
    receipts: unlessEmpty(outcome?.receipts),
    status: outcome?.result.status,
    result: outcome && texts.add(encodeResult(outcome.result)),
    addresses: outcome?.result.addresses,
    followers: unlessEmpty(followers),
    aboutToApply: intent && true,
    journal: intent?.journal && texts.add(encodeJournalEntry(intent.journal)),
    auditLine: intent?.pointer && lineOf(intent.pointer),
    brake: intent?.brake,
    echoes: intent?.echoes,
    events: outcome?.events?.map((event) => ({ id: event.id, json: JSON.stringify(event) })),
    verdict: verdict && { claim: verdict.claim, result: encodeResult(verdict.result) },
    aftermath,
    wakesOthers: wakesOthers || undefined,
    release,
  };
}
