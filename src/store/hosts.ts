import { batched } from '../async/batch.js';
import { ownTurn } from '../async/waiting.js';
import type { Listed } from '../contracts/system.js';
import { pointerToDecision } from '../model/audit.js';
import type { Ruling } from '../model/decisions.js';
import { type HostRecord, isCrowded } from '../model/host.js';
import { chunksOf } from '../model/lists.js';
import type { OpenStatus } from '../model/results.js';
import { type Clock, MINUTE } from '../model/time.js';
import { lineOf } from './audit-lines.js';
import type { Connection } from './connection.js';
import {
  commonInput,
  decodeHost,
  decodeJournalEntry,
  decodeWakes,
  encodeResult,
  type JournalEntry,
  toEntries,
  type Wake,
} from './encoding.js';
import { keys } from './keys.js';
import type { Replicas } from './replicas.js';

const REVISIONS_A_CALL = 2000;

/** As in `lua/common.lua`: an index lists this many of an event's hosts, and has the rest in a set. */
const FEW_HOSTS = 8;

/** A journal is sorted by when each entry was sent to Redis, which is within this of the entry's own time. */
const JOURNAL_LAG = MINUTE;

export interface Added {
  spelling: string;
  time: number;
}

interface Read {
  host: string;
  archive?: true;
  events?: string[];
}

type ReadReply = [fields: string[], chunks: string[]];

/** The hosts' ledgers in Redis, for reading and deciding on. Concurrent calls of one kind share a round trip. */
export class Hosts {
  constructor(
    private readonly connection: Connection,
    private readonly replicas: Replicas,
    private readonly now: Clock,
  ) {}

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

  private async decideAll(rulings: (Ruling & { host: HostRecord })[]): Promise<(Wake[] | undefined)[]> {
    const input = {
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
    };
    const replies = await this.replicas.confirm(() =>
      this.connection.run<(string[] | null)[]>('decide', input),
    );
    return replies.map((wakes) => (wakes ? decodeWakes(wakes) : undefined));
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
