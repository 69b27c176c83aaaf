import { batched, shared } from '../async/batch.js';
import { ownTurn } from '../async/waiting.js';
import type { Listed } from '../contracts/system.js';
import { isOperators, pointerToDecision } from '../model/audit.js';
import type { Ruling } from '../model/decisions.js';
import type { Claim } from '../model/events.js';
import { type HostRecord, isCrowded, waitingRoomOf } from '../model/host.js';
import { chunksOf } from '../model/lists.js';
import type { OpenStatus } from '../model/results.js';
import { type Clock, DAY, MINUTE } from '../model/time.js';
import { lineOf } from './audit-lines.js';
import { type Connection, type ScriptName, StoreUnavailableError } from './connection.js';
import {
  commonInput,
  decodeHost,
  decodeJournalEntry,
  decodeWakes,
  encodeResult,
  type JournalEntry,
  Texts,
  toEntries,
  type Wake,
} from './encoding.js';
import { keys } from './keys.js';
import type { Replicas } from './replicas.js';

/** How long a sender's event id is recognised as a duplicate. */
const SENDER_IDS_FOR = 7 * DAY;

/** Keeps a script call short. One request is stored whole, even if it is larger. */
const FILINGS_A_CALL = 128;

const REVISIONS_A_CALL = 2000;

/** The calls in one round of spreading, after which its hosts are woken. */
const CALLS_A_ROUND = 64;

/** A host is read in one script. With this many times `eventsPerName` at hand, it takes no more repeats. */
const REPEATS_FACTOR = 4;

/** As in `lua/common.lua`: an index lists this many of an event's hosts, and has the rest in a set. */
const FEW_HOSTS = 8;

/** A journal is sorted by when each entry was sent to Redis, which is within this of the entry's own time. */
const JOURNAL_LAG = MINUTE;

export interface IntakeRules {
  backlogLimit: number;
  eventsPerName?: number;
  /** By handler, those whose work on a claim it waits for. */
  leaders: Record<string, string[]>;
}

/**
 * Who brings events, which decides the limits. sexton's `own` writes have none, as they are how work drains. A `listener`
 * delivers in order, so one full name would hold up all the others: only the backlog stops it.
 */
export type Bearer = 'own' | 'listener' | 'sender';

export interface NewClaim {
  claim: Claim;
  name?: string;
  /** The sender's id for it, with the scope in which that is unique. */
  senderKey?: string;
}

/** A name for an instance id, from a system that knows. */
export interface Naming {
  instanceId: string;
  name: string;
  /** The event whose look-up found it. */
  askedFor: string;
  /** It may not be the host name of that event's machine, so it counts only if the id has no other. */
  isGuess: boolean;
}

export interface Filing {
  /** For a duplicate, the id of the first delivery. */
  id: string;
  /** The first few. None for the echo of one of sexton's own removals, which is not stored. */
  hosts: string[];
  duplicate: boolean;
  /** Why it was not stored. */
  refusal?: Refusal;
}

/**
 * Its name has too many different events, or too many in all; or too many events wait for a name already.
 * One is `withheld` if another of its request is refused, and it would not be safe to repeat.
 */
export type Refusal = 'full' | 'repeats' | 'unresolved' | 'withheld';

interface Appended {
  filings: Filing[];
  wakes: Wake[];
  /** Some filing by instance id is owed, and left to `resumeSpreading`. */
  isUnfinished: boolean;
}

export interface Added {
  spelling: string;
  time: number;
}

/** Goes on with filing the events that have only an instance id under that id's names. */
interface Spreading {
  spreads: true;
}

interface Read {
  host: string;
  archive?: true;
  events?: string[];
}

interface Request {
  items: (NewClaim | Naming | Spreading)[];
  backlog?: number;
  eventsPerName?: number;
  repeatsPerName?: number;
}

type ReadReply = [fields: string[], chunks: string[]];

type FilingReply = Refusal | [id: string, hosts: string[], duplicate: number];

type AppendReply = 'backlog' | 'names' | [filings: FilingReply[], wakes: string[], isUnfinished: number];

/** The ledger in Redis. Concurrent calls of one kind share a round trip, and so an fsync. */
export class Hosts {
  constructor(
    private readonly connection: Connection,
    private readonly replicas: Replicas,
    private readonly now: Clock,
    private readonly rules: IntakeRules,
  ) {}

  /** Stores one request's claims, all or none. If a limit refuses only some, it stores those that are safe to repeat. */
  append(items: (NewClaim | Naming)[], bearer: Bearer = 'own'): Promise<Appended> {
    const eventsPerName = bearer === 'sender' ? this.rules.eventsPerName : undefined;
    return this.appendOne({
      items,
      backlog: bearer === 'own' ? undefined : this.rules.backlogLimit,
      eventsPerName,
      repeatsPerName: eventsPerName && eventsPerName * REPEATS_FACTOR,
    });
  }

  /** Does a round of the filing that any process has left unfinished. The workers' timer sees to the rest. */
  readonly resumeSpreading = shared(() => this.spread());

  /** Does all the filing that is owed now. It does not wait for what senders add meanwhile to the events being spread. */
  async finishSpreading(): Promise<Wake[]> {
    const rounds: Wake[][] = [];
    while ((await this.connection.use((redis) => redis.exists(keys.emptying))) > 0)
      rounds.push(await this.resumeSpreading());

    const events = await this.connection.use((redis) => redis.hkeys(keys.spreading));
    while ((await this.areSpreading(events)).includes(true)) rounds.push(await this.resumeSpreading());
    return rounds.flat();
  }

  /** Whether each event has yet to be filed under some of its id's names. */
  async areSpreading(events: string[]): Promise<boolean[]> {
    return (await this.connection.valuesOf(keys.spreading, events)).map((claim) => claim !== null);
  }

  private readonly appendOne = batched((requests: Request[]) => this.appendAll(requests), {
    size: FILINGS_A_CALL,
    weigh: ({ items }) => (items.some((item) => 'spreads' in item) ? FILINGS_A_CALL : items.length),
    enough: 32,
    concurrency: 4,
  });

  /** Stores a decision. Gives nothing, and stores nothing, if the host has changed since it was read. */
  readonly decide = batched((rulings: (Ruling & { host: HostRecord })[]) => this.decideAll(rulings), {
    size: 256,
    concurrency: 1,
  });

  private readonly readOne = batched((reads: Read[]) => this.readAll(reads), {
    size: 256,
    concurrency: 2,
  });

  /** What the host's machines are folded from. */
  read(host: string): Promise<HostRecord> {
    return this.readOne({ host }).then(inTurnIfCrowded);
  }

  /** The same, with its settled past. It costs as much as that past is long. */
  readWithArchive(host: string): Promise<HostRecord> {
    return this.readOne({ host, archive: true }).then(inTurnIfCrowded);
  }

  /** Only these events and their results, if they are not archived. It costs the same however many others there are. */
  readEvents(host: string, events: string[]): Promise<HostRecord> {
    return this.readOne({ host, events });
  }

  /** Each grows with every change to its host. */
  async revisionsOf(hosts: string[]): Promise<number[]> {
    const pieces: number[][] = [];
    for (const some of chunksOf(hosts, REVISIONS_A_CALL))
      pieces.push(await this.connection.run<number[]>('revisions', { hosts: some }));
    return pieces.flat();
  }

  /** The hosts under whose names an instance id was sighted. */
  readonly sightedUnder = batched((ids: string[]) => this.connection.run<string[][]>('sighted', { ids }), {
    size: 256,
    concurrency: 2,
  });

  /** The names under which an instance id was announced or sighted: all of them, unless it has dozens. */
  readonly someNamesOf = batched(
    (ids: string[]) => this.connection.run<string[][]>('names', { ids, most: 64 }),
    {
      size: 256,
      concurrency: 2,
    },
  );

  async roster(system: string): Promise<Map<string, Listed>> {
    const entries = await this.connection.scanHash(keys.roster(system));
    return new Map(
      entries.map(([spelling, value]) => {
        const [mark = '', time] = value.split(' ');
        return [spelling, { mark, time: Number(time) }];
      }),
    );
  }

  /** A system's spellings, in order of when each was first seen and then of spelling. */
  async addedAfter(system: string, after: Added, most: number): Promise<Added[]> {
    const found: Added[] = [];
    for (let skip = 0; found.length < most; skip += most) {
      const flat = await this.connection.use((redis) =>
        redis.zrangebyscore(keys.added(system), after.time, '+inf', 'WITHSCORES', 'LIMIT', skip, most),
      );
      const entries = toEntries(flat).map(([spelling, time]) => ({ spelling, time: Number(time) }));
      found.push(...entries.filter(({ spelling, time }) => time > after.time || spelling > after.spelling));
      if (entries.length < most) break;
    }
    return found.slice(0, most);
  }

  /** The hosts that each event is filed under. */
  async locate(events: string[]): Promise<string[][]> {
    if (events.length === 0) return [];
    const lists = await this.connection.use((redis) => redis.mget(events.map(keys.event)));
    return lists.map((list) => [...new Set(list?.split(' '))]);
  }

  /** The hosts on which some handler's work has one of these statuses, in order of name. */
  async withStatus(statuses: readonly OpenStatus[]): Promise<string[]> {
    const hosts = new Set<string>();
    for (const status of statuses) {
      const index = status === 'held' || status === 'failed' ? keys.stuck(status) : keys.status(status);
      for (const [event, list] of await this.connection.scanHash(index)) {
        const first = list.split(' ');
        const others =
          first.length < FEW_HOSTS
            ? []
            : await this.connection.use((redis) => redis.smembers(`${index}:${event}`));
        for (const host of [...first, ...others]) hosts.add(host);
      }
    }
    return [...hosts].sort();
  }

  /** Every host that has had an event within the retention, in pieces. One may come twice. */
  async *recent(): AsyncIterable<string[]> {
    let cursor = '0';
    do {
      const [next, flat] = await this.connection.use((redis) => redis.zscan(keys.tidy, cursor, 'COUNT', 500));
      yield toEntries(flat).map(([host]) => host);
      cursor = next;
    } while (cursor !== '0');
  }

  /** The hosts that have a journal, in order of name. Restores are rare, so no index is kept for them. */
  async journalled(): Promise<string[]> {
    const hosts = new Set<string>();
    for await (const some of this.connection.keysAfter(keys.journal('')))
      for (const host of some) hosts.add(host);
    return [...hosts].sort();
  }

  /** Newest first. */
  async journal(host: string): Promise<JournalEntry[]> {
    const entries = await this.connection.use((redis) => redis.zrevrange(keys.journal(host), 0, -1));
    return entries.map(decodeJournalEntry);
  }

  /** The entries from `first` to `last`, and perhaps some beside them. */
  async journalAround(host: string, first: number, last: number): Promise<JournalEntry[]> {
    const entries = await this.connection.use((redis) =>
      redis.zrangebyscore(keys.journal(host), first - JOURNAL_LAG, last + JOURNAL_LAG),
    );
    return entries.map(decodeJournalEntry);
  }

  /** A piece at a time, so that other senders' events get in between. */
  private async spread(): Promise<Wake[]> {
    const wakes: Wake[] = [];
    let isUnfinished =
      (await this.connection.use((redis) => redis.exists(keys.spreading, keys.emptying))) > 0;
    for (let calls = 0; isUnfinished && calls < CALLS_A_ROUND; calls++) {
      const piece = await this.appendOne({ items: [{ spreads: true }] });
      wakes.push(...piece.wakes);
      isUnfinished = piece.isUnfinished;
    }
    return wakes;
  }

  private async appendAll(requests: Request[]): Promise<(Appended | Error)[]> {
    const texts = new Texts();
    const input = {
      ...commonInput(this.now()),
      leaders: this.rules.leaders,
      senderIdsFor: SENDER_IDS_FOR,
      namelessFilings: FILINGS_A_CALL,
      requests: requests.map((request) => ({
        ...request,
        items: request.items.map((item) => encodeItem(item, texts)),
      })),
    };
    const replies = await this.runConfirmed<AppendReply[]>('append', input, texts);
    return replies.map((reply) => {
      const full = `the backlog is at its limit of ${this.rules.backlogLimit}`;
      if (reply === 'backlog') return new StoreUnavailableError(`${full} open events`);
      if (reply === 'names') {
        return new StoreUnavailableError(
          `${full} names to file events under; send fewer at once that have only a much reused instance id`,
        );
      }
      const [filings, wakes, isUnfinished] = reply;
      return {
        filings: filings.map(decodeFiling),
        wakes: decodeWakes(wakes),
        isUnfinished: isUnfinished === 1,
      };
    });
  }

  private async decideAll(rulings: (Ruling & { host: HostRecord })[]): Promise<(Wake[] | undefined)[]> {
    const replies = await this.runConfirmed<(string[] | null)[]>('decide', {
      ...commonInput(this.now()),
      rulings: rulings.map(({ host, decision, updates }) => ({
        host: host.name,
        revision: host.revision,
        id: decision.id,
        json: JSON.stringify(decision),
        auditLine: lineOf(pointerToDecision(host.name, decision, host.events)),
        updates: updates.map(({ claim, handler, result }) => ({
          claim,
          handler,
          status: result.status,
          result: encodeResult(result),
        })),
      })),
    });
    return replies.map((wakes) => (wakes ? decodeWakes(wakes) : undefined));
  }

  private runConfirmed<Output>(script: ScriptName, input: object, texts?: Texts): Promise<Output> {
    return this.replicas.confirm(() => this.connection.run<Output>(script, input, texts));
  }

  /** Callers who ask for the same share one record, since a flood about one host makes many of them. */
  private async readAll(asked: Read[]): Promise<HostRecord[]> {
    const keyOf = ({ host, archive, events }: Read): string => `${host} ${archive} ${events}`;
    const reads = [...new Map(asked.map((read) => [keyOf(read), read])).values()];
    const records = new Map<string, HostRecord>();
    while (records.size < reads.length) {
      const left = reads.slice(records.size);
      const replies = await this.connection.run<ReadReply[]>('read', { reads: left });
      for (const [index, read] of left.slice(0, replies.length).entries()) {
        const [fields = [], chunks = []] = replies[index] ?? [];
        const archived = chunks.flatMap((chunk) =>
          Object.entries(JSON.parse(chunk) as Record<string, string>),
        );
        records.set(keyOf(read), decodeHost(read.host, new Map([...archived, ...toEntries(fields)])));
      }
    }
    return asked.flatMap((read) => records.get(keyOf(read)) ?? []);
  }
}

/** A batch hands all its hosts over at once, and to fold many crowded ones in a row would keep other callers waiting. */
function inTurnIfCrowded(host: HostRecord): HostRecord | Promise<HostRecord> {
  return isCrowded(host) ? ownTurn().then(() => host) : host;
}

function decodeFiling(reply: FilingReply): Filing {
  if (typeof reply === 'string') return { id: '', hosts: [], duplicate: false, refusal: reply };
  const [id, hosts, duplicate] = reply;
  return { id, hosts, duplicate: duplicate === 1 };
}

function encodeItem(item: NewClaim | Naming | Spreading, texts: Texts): object {
  if ('spreads' in item) return item;
  if (!('claim' in item)) return { waitingRoom: waitingRoomOf(item.instanceId), ...item };
  const { claim, name, senderKey } = item;
  return {
    text: texts.add(JSON.stringify(claim)),
    name,
    waitingRoom: claim.instanceId === undefined ? undefined : waitingRoomOf(claim.instanceId),
    senderKey,
    auditLine: name !== undefined && isOperators(claim) ? lineOf(pointerToDecision(name, claim)) : undefined,
  };
}
