import { isWithin } from '../../../model/names.js';
import type { Lookup, RecordSet, RecordType } from '../provider.js';
import type { Transport } from '../transport/transport.js';
import type { Reply } from '../wire/message.js';
import { answersAt } from '../wire/values.js';
import { batchedUpdates, type SendUpdate } from './batches.js';
import { isFailedPrerequisite, updateFault } from './faults.js';
import { isAliased, ZoneQueries } from './queries.js';
import { holdsExactly, requireNameInZone } from './updates.js';

const READS = 3;
const WILDCARDS_REMEMBERED = 1000;

type Answer = Exclude<Lookup, { kind: 'delegated' }>;

/**
 * Finds what is stored at exactly one name. A query alone cannot, as a wildcard's answer looks like a record.
 * Prerequisites ignore wildcards, so each answer is put to a probe: an UPDATE that has nothing else.
 */
export class ZoneReader {
  readonly #server: string;
  readonly #zone: string;
  readonly #queries: ZoneQueries;
  readonly #probe: SendUpdate;
  /** Answers that proved to be a wildcard's. They only choose which probe goes first: a false one splits its batch. */
  readonly #wildcards = new Set<string>();

  constructor(transport: Transport, zone: string) {
    this.#server = transport.server;
    this.#zone = zone;
    this.#queries = new ZoneQueries(transport, zone);
    this.#probe = batchedUpdates(transport, zone);
  }

  async lookUp(name: string, types: RecordType[]): Promise<Lookup> {
    requireNameInZone(name, this.#zone);
    for (let read = 0; read < READS; read++) {
      const lookup = await this.#read(name, [...new Set(types)]);
      if (lookup) return lookup;
    }
    throw new Error(
      `the records of ${name} on DNS server ${this.#server} kept changing while they were read`,
    );
  }

  /** Undefined if the name changed between query and probe. */
  async #read(name: string, types: RecordType[]): Promise<Lookup | undefined> {
    const replies = await this.#ask(name, types);
    const child = await this.#queries.delegationOf(name, replies);
    if (child) return { kind: 'delegated', zone: child };

    const answer = answerIn(replies, name, types);
    if (answer.kind === 'records' && answer.sets.length === 0) return answer;
    // The alias that a DNAME makes is stored nowhere, but it does lead to the name's records.
    if (replies.some((reply) => isRedirected(reply, name))) return answer;
    return this.#prove(name, types, answer);
  }

  async #ask(name: string, [first, ...others]: RecordType[]): Promise<Reply[]> {
    const reply = await this.#queries.ask(name, first ?? 'SOA');
    if (reply.rcode === 'NXDOMAIN' || !reply.authoritative || isAliased(reply, name)) return [reply];
    return [reply, ...(await Promise.all(others.map((type) => this.#queries.ask(name, type))))];
  }

  async #prove(name: string, types: RecordType[], answer: Answer): Promise<Lookup | undefined> {
    const key = JSON.stringify(answer);
    const likelyWildcard = this.#wildcards.has(key);
    if (!likelyWildcard && (await this.#isStored(name, answer))) return answer;

    if (await this.#isEmpty(name, types)) {
      if (this.#wildcards.size >= WILDCARDS_REMEMBERED) this.#wildcards.clear();
      this.#wildcards.add(key);
      return { kind: 'records', sets: [] };
    }
    return likelyWildcard && (await this.#isStored(name, answer)) ? answer : undefined;
  }

  #isStored(name: string, answer: Answer): Promise<boolean> {
    return this.#holds(
      name,
      answer.kind === 'alias'
        ? holdsExactly(name, 'CNAME', [answer.target])
        : answer.sets.flatMap(({ type, values }) => holdsExactly(name, type, values)),
    );
  }

  #isEmpty(name: string, types: RecordType[]): Promise<boolean> {
    const absences = [...types, 'CNAME' as const].flatMap((type) => holdsExactly(name, type, []));
    return this.#holds(name, absences);
  }

  async #holds(name: string, prerequisites: Buffer[]): Promise<boolean> {
    const rcode = await this.#probe({ name, prerequisites, updates: [] });
    if (rcode === 'NOERROR') return true;
    if (isFailedPrerequisite(rcode)) return false;
    throw updateFault(this.#server, this.#zone, name, rcode);
  }
}

/** `replies` are in the order of `types`, and may stop short where the first one settles the matter. */
function answerIn(replies: Reply[], name: string, types: RecordType[]): Answer {
  const [alias] = replies.flatMap((reply) => answersAt(reply, name, 'CNAME'));
  if (alias) return { kind: 'alias', target: alias.value };

  const sets = types.flatMap((type, index): RecordSet[] => {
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
