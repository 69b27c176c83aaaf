import Type from 'typebox';
import { slots } from '../../../async/batch.js';
import type { Fence } from '../../../async/fence.js';
import type { Finding } from '../../../contracts/finding.js';
import type { SystemType } from '../../../contracts/system.js';
import { type Endpoint, formatEndpoint, parseEndpoint } from '../../../model/addresses.js';
import { parseDuration } from '../../../model/time.js';
import { DnsServer, Parsed, Period, Secret, Section } from '../../../toolkit/settings.js';
import {
  type CheckedType,
  type DnsProvider,
  type Edit,
  type Lookup,
  type RecordType,
  unlistableZoneFinding,
  type ZoneRecord,
  type ZoneVersion,
} from '../provider.js';
import { DnsTransport } from '../transport/transport.js';
import type { Request } from '../wire/message.js';
import { ROOT_NAME, requirePlainName } from '../wire/names.js';
import { batchedUpdates, type SendUpdate } from './batches.js';
import { dnsFinding, UnsignedRefusal, updateFault } from './errors.js';
import { ZoneQueries } from './queries.js';
import { ZoneReader } from './reader.js';
import { Secondary } from './secondary.js';
import { transfer } from './transfer.js';
import { ALGORITHMS, type SigningKey, Tsig } from './tsig.js';
import { encodeEdits, encodeTrialUpdate, type NameUpdate } from './updates.js';

const DEFAULT_ALGORITHM = 'hmac-sha256';
const DEFAULT_TIMEOUT = '5s';
const BASE64 = '^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$';

/** BIND turns away all but 10 transfers at once, and its secondaries need their share. */
const TRIAL_TRANSFERS = 2;

function parseKeyName(text: string): string {
  const name = text.toLowerCase().replace(/\.$/, '');
  requirePlainName(name);
  return name;
}

const KeyName = Parsed('tsig-key-name', parseKeyName);

const schema = Section({
  server: DnsServer({ description: 'The primary server, as a host or host:port.' }),
  tsig: Section(
    {
      name: KeyName({ description: "The key's name on the server." }),
      algorithm: Type.Optional(
        Type.Enum(ALGORITHMS, { default: DEFAULT_ALGORITHM, description: "The key's algorithm." }),
      ),
      secret: Secret({ pattern: BASE64, description: 'In base64, as tsig-keygen prints it.' }),
    },
    { description: 'The key that signs each message.' },
  ),
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long to wait for a reply.' })),
});

interface Rfc2136Options {
  server: Endpoint;
  tsig: SigningKey;
  /** For each message, in milliseconds. */
  timeout: number;
  fence?: Fence;
}

interface Zone {
  reader: ZoneReader;
  send: SendUpdate;
}

/** A primary DNS server that takes dynamic updates (RFC 2136). Every message, either way, is signed. */
export class Rfc2136Client implements DnsProvider {
  /**
   * A DNS server answers within milliseconds, so more hosts under way would only wait. They would also outlast two
   * collections of V8's young space, and be copied to the old one.
   */
  readonly concurrency = 128;
  private readonly transport: DnsTransport;
  private readonly key: SigningKey;
  private readonly timeout: number;
  private readonly secondaries = new Map<string, Secondary>();
  private readonly zones = new Map<string, Zone>();
  private readonly inTurn = slots(TRIAL_TRANSFERS);

  constructor({ server, tsig, timeout, fence }: Rfc2136Options) {
    const signer = new Tsig(tsig, formatEndpoint(server));
    this.transport = new DnsTransport(server, timeout, (message) => signer.sign(message), fence);
    this.key = tsig;
    this.timeout = timeout;
  }

  lookUp(zone: string, name: string, types: RecordType[]): Promise<Lookup> {
    return this.zone(zone).reader.lookUp(name, types);
  }

  async edit(zone: string, name: string, edits: Edit[]): Promise<void> {
    const update = encodeEdits(zone, name, edits);
    if (update.updates.length > 0) await this.update(zone, update);
    this.zone(zone).reader.noteEdit(name, edits.every(emptiesItsSet));
  }

  askSecondary(server: Endpoint, name: string, type: RecordType): Promise<string[]> {
    const address = formatEndpoint(server);
    const secondary = this.secondaries.get(address) ?? new Secondary(server, this.key, this.timeout);
    this.secondaries.set(address, secondary);
    return secondary.ask(name, type);
  }

  records(zone: string): AsyncIterable<ZoneRecord[]> {
    return transfer(this.transport, zone);
  }

  async versionOf(zone: string): Promise<ZoneVersion> {
    requirePlainName(zone);
    return { tag: await new ZoneQueries(this.transport, zone).serial(), isExact: true };
  }

  async check(): Promise<Finding[]> {
    // No zone is known here. Any signed reply will do, even a refusal.
    const request: Request = { opcode: 'QUERY', name: ROOT_NAME, type: 'SOA' };
    const { server } = this.transport;
    try {
      const signed = [
        await isAnsweredSigned(this.transport.overUdp(request)),
        await isAnsweredSigned(this.transport.overTcp(request)),
      ];
      const message = signed.every(Boolean)
        ? `DNS server ${server} accepts the key "${this.key.name}"`
        : `DNS server ${server} answers; only a zone's check can try the key "${this.key.name}"`;
      return [{ level: 'ok', message }];
    } catch (error) {
      return [dnsFinding(error)];
    }
  }

  async checkZone(zone: string, types: CheckedType[]): Promise<Finding[]> {
    const served = await attempt(`${zone} is a zone on DNS server ${this.transport.server}`, async () => {
      requirePlainName(zone);
      await new ZoneQueries(this.transport, zone).requireServed();
    });
    if (served.level !== 'ok') return [served];
    const rights = await Promise.all(types.map((type) => this.checkRight(zone, type)));
    return [served, ...rights, await this.inTurn(() => this.checkTransfer(zone))];
  }

  async close(): Promise<void> {
    this.transport.close();
    for (const secondary of this.secondaries.values()) secondary.close();
  }

  private update(zone: string, update: NameUpdate): Promise<void> {
    const { send } = this.zone(zone);
    return send(update).then((rcode) => {
      if (rcode !== 'NOERROR') throw updateFault(this.transport.server, zone, update.name, rcode);
    });
  }

  private async checkRight(zone: string, type: CheckedType): Promise<Finding> {
    const finding = await attempt(`${type} records in ${zone} can be changed`, async () => {
      await this.update(zone, encodeTrialUpdate(zone, type));
    });
    if (finding.level === 'ok') return finding;
    return { ...finding, message: `${type} records in ${zone} cannot be changed: ${finding.message}` };
  }

  private async checkTransfer(zone: string): Promise<Finding> {
    const batches = transfer(this.transport, zone);
    try {
      await batches.next();
      return { level: 'ok', message: `${zone} can be transferred` };
    } catch (error) {
      return unlistableZoneFinding(zone, dnsFinding(error));
    } finally {
      await batches.return();
    }
  }

  private zone(name: string): Zone {
    const known = this.zones.get(name);
    if (known) return known;
    const zone = {
      reader: new ZoneReader(this.transport, name),
      send: batchedUpdates(this.transport, name),
    };
    this.zones.set(name, zone);
    return zone;
  }
}

function emptiesItsSet({ before, remove, add }: Edit): boolean {
  return add.length === 0 && before.length > 0 && before.every((value) => remove.includes(value));
}

async function isAnsweredSigned(reply: Promise<unknown>): Promise<boolean> {
  try {
    await reply;
    return true;
  } catch (error) {
    if (error instanceof UnsignedRefusal) return false;
    throw error;
  }
}

function attempt(success: string, work: () => Promise<void>): Promise<Finding> {
  return work().then(() => ({ level: 'ok', message: success }), dnsFinding);
}

export const rfc2136 = {
  type: 'rfc2136',
  description:
    'A DNS server that takes dynamic updates signed with TSIG, such as [BIND, Knot or PowerDNS](../systems/rfc2136.md).',
  schema,
  holdsKeys: false,
  create({ server, tsig, timeout = DEFAULT_TIMEOUT }, partContext): Rfc2136Client {
    const { name, algorithm = DEFAULT_ALGORITHM, secret } = tsig;
    return new Rfc2136Client({
      server: parseEndpoint(server, 53),
      tsig: { name: parseKeyName(name), algorithm, secret },
      timeout: parseDuration(timeout),
      fence: partContext?.fence,
    });
  },
} satisfies SystemType<typeof schema>;
