import { isWithin } from '../../../model/names.js';
import type { DnsTransport } from '../transport/transport.js';
import { isAnswer, type Reply, type ResourceRecord, type WireType } from '../wire/message.js';
import { readValue } from '../wire/values.js';
import { queryFault, zoneNotServed } from './errors.js';

/** Signed queries about one zone, and the means to tell which zone a reply really came from. */
export class ZoneQueries {
  private readonly transport: DnsTransport;
  private readonly zone: string;

  constructor(transport: DnsTransport, zone: string) {
    this.transport = transport;
    this.zone = zone;
  }

  async ask(name: string, type: WireType): Promise<Reply> {
    const reply = await this.transport.query({ opcode: 'QUERY', name, type });
    // The rcode is about where an alias ends, which may be in a loop. The alias itself was still answered.
    if (isAnswer(reply.rcode) || isAliased(reply, name)) return reply;
    // PowerDNS leaves the alias out of such a reply. A query for the alias itself follows none.
    if (reply.rcode === 'SERVFAIL' && type !== 'CNAME') {
      const alias = await this.transport.query({ opcode: 'QUERY', name, type: 'CNAME' });
      if (isAliased(alias, name)) return alias;
    }
    throw queryFault(this.transport.server, this.zone, name, reply.rcode);
  }

  async requireServed(): Promise<void> {
    await this.soa();
  }

  async serial(): Promise<string> {
    const { bytes, soa } = await this.soa();
    return readValue(bytes, soa);
  }

  private async soa(): Promise<{ bytes: Buffer; soa: ResourceRecord }> {
    const { authoritative, answers, bytes } = await this.ask(this.zone, 'SOA');
    const soa = answers.find(({ name, type }) => name === this.zone && type === 'SOA');
    if (authoritative && soa) return { bytes, soa };
    throw zoneNotServed(this.transport.server, this.zone);
  }

  /** Most replies name the zone that they came from. Where they do not, `delegationOf` asks. */
  isOwnWord(name: string, replies: Reply[]): boolean {
    return replies.every((reply) => reply.authoritative && zoneNamedIn(reply, name) === this.zone);
  }

  /**
   * The zone below this one that `name` belongs to, or undefined if the replies are this zone's own word.
   * The AA flag cannot settle that: a server answers from the deepest zone that it has, whichever was meant.
   */
  async delegationOf(name: string, replies: Reply[]): Promise<string | undefined> {
    const home =
      replies.map((reply) => zoneNamedIn(reply, name)).find(Boolean) ?? (await this.findZone(name));
    if (home === this.zone && replies.every(({ authoritative }) => authoritative)) return undefined;

    await this.requireServed();
    if (home?.endsWith(`.${this.zone}`)) return home;
    throw new Error(`DNS server ${this.transport.server} did not answer for ${name} with authority`);
  }

  /** An alias is never an apex, so it is in the zone of the name above it. */
  private async findZone(name: string): Promise<string | undefined> {
    const reply = await this.ask(name, 'SOA');
    if (name === this.zone || !isAliased(reply, name)) return zoneNamedIn(reply, name);
    return this.findZone(name.slice(name.indexOf('.') + 1));
  }
}

export function isAliased({ answers }: Reply, name: string): boolean {
  return answers.some((record) => record.name === name && record.type === 'CNAME');
}

function zoneNamedIn(reply: Reply, name: string): string | undefined {
  // After an alias, the authority section is about its target.
  if (isAliased(reply, name)) return undefined;
  const namesZone = (record: ResourceRecord): boolean =>
    (record.type === 'SOA' || record.type === 'NS') && isWithin(name, record.name);
  return (reply.answers.find(namesZone) ?? reply.authorities.find(namesZone))?.name;
}
