import { type Endpoint, formatEndpoint } from '../../model/addresses.js';
import { SECOND } from '../../model/time.js';
import type { RecordType } from './provider.js';
import { DnsTransport } from './transport/transport.js';
import { isAnswer, type Reply } from './wire/message.js';
import { requirePlainName } from './wire/names.js';
import { answersAt } from './wire/values.js';

const MOST_ALIASES = 16;

/** The server does not answer for this name, as when it serves other zones and does not recurse. */
export class RefusedError extends Error {
  override name = 'RefusedError';
}

/** Shared, so that concurrent calls keep to one limit. An idle transport closes its sockets. */
const transports = new Map<string, DnsTransport>();

/**
 * What any client would be told by this server, through aliases and wildcards. The list is empty only when the
 * server says that there is nothing; when it does not know, or does not say, this throws.
 */
export function askServer(
  server: Endpoint,
  name: string,
  type: RecordType,
  timeout = 5 * SECOND,
): Promise<string[]> {
  return resolveOver(transportTo(server, timeout), name, type);
}

/** As `askServer`, over a transport that may sign. */
export async function resolveOver(
  transport: DnsTransport,
  name: string,
  type: RecordType,
): Promise<string[]> {
  requirePlainName(name);

  async function ask(about: string): Promise<Reply> {
    const reply = await transport.overUdp({ opcode: 'QUERY', name: about, type, recursionDesired: true });
    if (isAnswer(reply.rcode)) return reply;
    const message = `DNS server ${transport.server} answered ${reply.rcode} for ${about} ${type}`;
    throw reply.rcode === 'REFUSED' ? new RefusedError(message) : new Error(message);
  }

  let asked = name;
  let owner = name;
  let reply = await ask(asked);
  for (let aliases = 0; aliases <= MOST_ALIASES; ) {
    const values = answersAt(reply, owner, type).map(({ value }) => value);
    if (values.length > 0) return values.sort();

    const [alias] = answersAt(reply, owner, 'CNAME');
    if (alias) {
      owner = alias.value;
      aliases++;
    } else if (saysNothingIsThere(reply)) {
      return [];
    } else if (owner !== asked) {
      // A server that does not recurse stops where an alias leaves the zone.
      asked = owner;
      reply = await ask(asked);
    } else {
      throw new Error(`DNS server ${transport.server} gave a referral or no answer for ${asked} ${type}`);
    }
  }
  throw new Error(`DNS server ${transport.server} leads ${name} through more than ${MOST_ALIASES} aliases`);
}

function saysNothingIsThere({ rcode, authoritative, answers, authorities }: Reply): boolean {
  if (rcode === 'NXDOMAIN' || authorities.some(({ type }) => type === 'SOA')) return true;
  return authoritative && answers.length === 0 && authorities.length === 0;
}

function transportTo(server: Endpoint, timeout: number): DnsTransport {
  const key = `${formatEndpoint(server)} ${timeout}`;
  const transport = transports.get(key) ?? new DnsTransport(server, timeout);
  transports.set(key, transport);
  return transport;
}
