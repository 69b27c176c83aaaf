import { batched } from '../../../async/batch.js';
import { flatMap } from '../../../model/lists.js';
import { isWithin } from '../../../model/names.js';
import type { Lookup, RecordSet, RecordType } from '../provider.js';
import type { DnsTransport } from '../transport/transport.js';
import { type OutgoingRecord, type Reply, recordOf } from '../wire/message.js';
import { encodeName, withoutWildcards } from '../wire/names.js';
import { answersAt } from '../wire/values.js';
import { batchedUpdates, type SendUpdate } from './batches.js';
import { isFailedPrerequisite, updateFault } from './errors.js';
import { isAliased, ZoneQueries } from './queries.js';
import { transfer } from './transfer.js';
import { holdsExactly, requireNameInZone } from './updates.js';
import { ZoneCopy } from './zone-copy.js';

const READS = 3;
const WILDCARDS_REMEMBERED = 1000;
const EMPTIED_REMEMBERED = 10_000;
const SMALLEST_BURST = 8;

/** A type that this many names in a row did not have is no longer queried. The probe proves it absent instead. */
const RARE_AFTER = 50;

interface Read {
  name: string;
  types: RecordType[];
}

type Answer = Exclude<Lookup, { kind: 'delegated' }>;

/**
 * Finds what is stored at exactly one name. A query alone cannot, as a wildcard's answer looks like a record.
 * Prerequisites ignore wildcards, so each answer is put to a probe: an UPDATE that has nothing else.
 */
export class ZoneReader {
  private readonly transport: DnsTransport;
  private readonly server: string;
  private readonly zone: string;
  private readonly queries: ZoneQueries;
  private readonly probe: SendUpdate;
  private readonly copy: ZoneCopy;
  /** Answers that proved to be a wildcard's. They only choose which probe goes first: a false one splits its batch. */
  private readonly wildcards = new Set<string>();
  /** For each type, how many of the latest names with records had none of it. */
  private readonly misses = new Map<RecordType, number>();
  /** Whether the latest name had records, leaving out those just emptied. If so, the next one is likely to. */
  private expectsRecords = false;
  private readonly emptied = new Set<string>();
  /** In a burst, one probe reads back a hundred names. Queries would cost a signed message each. */
  private readonly isShownEmpty = batched((reads: Read[]) => this.probeEmptied(reads), {
    size: Number.POSITIVE_INFINITY,
    concurrency: 4,
  });

  constructor(transport: DnsTransport, zone: string) {
    this.transport = transport;
    this.server = transport.server;
    this.zone = zone;
    this.queries = new ZoneQueries(transport, zone);
    this.probe = batchedUpdates(transport, zone);
    this.copy = new ZoneCopy({
      transfer: () => transfer(transport, zone),
      isServed: async (name) => this.queries.isOwnWord(name, [await this.queries.ask(name, 'SOA')]),
    });
  }

  async lookUp(written: string, types: RecordType[]): Promise<Lookup> {
    requireNameInZone(written, this.zone);
    const name = withoutWildcards(written);
    // An alias answers a query of any type.
    const others = types.filter((type, index) => type !== 'CNAME' && types.indexOf(type) === index);
    const wanted: RecordType[] = others.length > 0 ? others : ['A'];
    const wasEmptied = this.emptied.delete(name);
    if (wasEmptied) {
      if (await this.isShownEmpty({ name, types: wanted })) return { kind: 'records', sets: [] };
    } else if (wanted.every((type) => type === 'PTR')) {
      // A host's own name is always queried, since only a query shows that it is the apex of another zone.
      const sets = await this.copy.guess(name, wanted);
      if (sets && (await this.isStored(name, wanted, { kind: 'records', sets })))
        return onlyOf(types, { kind: 'records', sets });
      if (sets) this.copy.noteWrongGuess();
    }

    const common = wanted.filter((type) => (this.misses.get(type) ?? 0) < RARE_AFTER);
    for (let read = 0; read < READS; read++) {
      const queried = read === 0 && common.length > 0 ? common : wanted;
      const replies = await this.askAll(name, queried, this.expectsRecords && !wasEmptied);
      const found = await this.prove(name, wanted, queried, replies);
      if (!found) continue;
      const sets = found.kind === 'records' ? found.sets : [];
      if (sets.length > 0) this.countMisses(wanted, sets);
      if (!wasEmptied) this.expectsRecords = sets.length > 0;
      return onlyOf(types, found);
    }
    throw new Error(`the records of ${name} on DNS server ${this.server} kept changing while they were read`);
  }

  /** The name will be read back next. `isEmptied` says that the edit took all that was read there. */
  noteEdit(name: string, isEmptied: boolean): void {
    this.copy.noteEdit(name);
    if (!isEmptied) return;
    if (this.emptied.size >= EMPTIED_REMEMBERED) this.emptied.clear();
    this.emptied.add(name);
  }

  private async probeEmptied(reads: Read[]): Promise<(boolean | Error)[]> {
    if (reads.length < SMALLEST_BURST) return reads.map(() => false);
    const probing = reads.map(({ name, types }) => this.isEmpty(name, types).catch((error: Error) => error));
    const [isHonest, answers] = await Promise.all([this.failsFalseProbe(), Promise.all(probing)]);
    return isHonest ? answers : reads.map(() => false);
  }

  /** A server that says OK to every update would pass any probe, so it must also fail one that is false. */
  private async failsFalseProbe(): Promise<boolean> {
    const prerequisites = [recordOf(encodeName(this.zone), 'NONE', 'SOA')];
    const { rcode } = await this.transport.overTcp({
      opcode: 'UPDATE',
      name: this.zone,
      type: 'SOA',
      prerequisites,
    });
    return rcode === 'YXRRSET';
  }

  private countMisses(types: RecordType[], sets: RecordSet[]): void {
    for (const type of types) {
      const isThere = sets.some((set) => set.type === type);
      this.misses.set(type, isThere ? 0 : (this.misses.get(type) ?? 0) + 1);
    }
  }

  /** The first reply may settle the matter. So the other types wait for it, unless they are likely to be needed. */
  private async askAll(name: string, types: RecordType[], isLikelyThere: boolean): Promise<Reply[]> {
    const [type = 'SOA', ...more] = types;
    const asking = this.queries.ask(name, type);
    if (more.length === 0) return [await asking];

    const askMore = (): Promise<Reply[]> => Promise.all(more.map((each) => this.queries.ask(name, each)));
    const ahead = isLikelyThere ? askMore() : undefined;
    ahead?.catch(() => {});
    const first = await asking;
    const isSettled = first.rcode === 'NXDOMAIN' || !first.authoritative || isAliased(first, name);
    return isSettled ? [first] : [first, ...(await (ahead ?? askMore()))];
  }

  /** Undefined if the name changed between query and probe, or may have one of the `types` that were not `queried`. */
  private async prove(
    name: string,
    types: RecordType[],
    queried: RecordType[],
    replies: Reply[],
  ): Promise<Lookup | undefined> {
    const child = this.queries.isOwnWord(name, replies)
      ? undefined
      : await this.queries.delegationOf(name, replies);
    if (child) return { kind: 'delegated', zone: child };

    const answer = answerIn(replies, name, queried);
    if (answer.kind === 'records' && answer.sets.length === 0) {
      return queried.length === types.length || replies[0]?.rcode === 'NXDOMAIN' ? answer : undefined;
    }
    // The alias that a DNAME makes is stored nowhere, but it does lead to the name's records.
    if (answer.kind === 'alias' && replies.some((reply) => isRedirected(reply, name))) {
      return { kind: 'alias', target: answer.target };
    }

    const likelyWildcard = this.wildcards.size > 0 && this.wildcards.has(JSON.stringify(answer));
    if (!likelyWildcard && (await this.isStored(name, types, answer))) return answer;
    if (await this.isEmpty(name, types)) {
      if (this.wildcards.size >= WILDCARDS_REMEMBERED) this.wildcards.clear();
      this.wildcards.add(JSON.stringify(answer));
      return { kind: 'records', sets: [] };
    }
    return likelyWildcard && (await this.isStored(name, types, answer)) ? answer : undefined;
  }

  private isStored(name: string, types: RecordType[], answer: Answer): Promise<boolean> {
    const owner = encodeName(name);
    return this.holds(
      name,
      answer.kind === 'alias'
        ? holdsExactly(owner, 'CNAME', [answer.target])
        : flatMap(types, (type) =>
            holdsExactly(owner, type, answer.sets.find((set) => set.type === type)?.values ?? []),
          ),
    );
  }

  private isEmpty(name: string, types: RecordType[]): Promise<boolean> {
    const owner = encodeName(name);
    const absences = types.concat('CNAME').map((type) => recordOf(owner, 'NONE', type));
    return this.holds(name, absences);
  }

  private holds(name: string, prerequisites: OutgoingRecord[]): Promise<boolean> {
    return this.probe({ name, prerequisites, updates: [] }).then((rcode) => {
      if (rcode === 'NOERROR') return true;
      if (isFailedPrerequisite(rcode)) return false;
      throw updateFault(this.server, this.zone, name, rcode);
    });
  }
}

function onlyOf(types: RecordType[], found: Lookup): Lookup {
  if (found.kind === 'alias' && !types.includes('CNAME')) return { kind: 'alias', target: found.target };
  const hasOthers = found.kind === 'records' && found.sets.some(({ type }) => !types.includes(type));
  return hasOthers ? { ...found, sets: found.sets.filter(({ type }) => types.includes(type)) } : found;
}

/** `replies` are in the order of `types`, and may stop short where the first one settles the matter. */
function answerIn(replies: Reply[], name: string, types: RecordType[]): Answer {
  const [alias] = flatMap(replies, (reply) => answersAt(reply, name, 'CNAME'));
  if (alias) {
    return {
      kind: 'alias',
      target: alias.value,
      set: { type: 'CNAME', ttl: alias.ttl, values: [alias.value] },
    };
  }

  const sets = flatMap(types, (type, index): RecordSet[] => {
    const reply = replies[index];
    const records = reply ? answersAt(reply, name, type) : [];
    if (records.length === 0) return [];
    const ttl = Math.min(...records.map((record) => record.ttl));
    return [{ type, ttl, values: records.map(({ value }) => value).sort() }];
  });
  return { kind: 'records', sets };
}

function isRedirected({ answers }: Reply, name: string): boolean {
  return answers.some(
    (record) => record.type === 'DNAME' && record.name !== name && isWithin(name, record.name),
  );
}
