import type { Finding } from '../../src/contracts/finding.js';
import type { Context, Entry, Handler, HostView, Plan } from '../../src/contracts/handler.js';
import { type Endpoint, formatEndpoint } from '../../src/model/addresses.js';
import { messageOf } from '../../src/model/errors.js';
import { askServer } from '../../src/systems/dns/plain-query.js';
import type { DnsProvider } from '../../src/systems/dns/provider.js';
import { applyChanges, type DnsChange, FORWARD_TYPES, leftover } from './changes.js';
import { addressesIn, type Part, planAddresses, planFingerprints } from './forward.js';
import { type AddressPolicy, type Intent, intentOf } from './intent.js';
import { withSiblings } from './journal.js';
import { DnsRestorer } from './restore.js';
import { findPointer, type Pointer, planPointerClaim, planPointerRemoval } from './reverse.js';
import { survey } from './survey/survey.js';
import { findLag } from './verify.js';
import { isReverseZone, type Zones } from './zones.js';

export interface DnsOptions extends AddressPolicy {
  zones: Zones;
  ttl: number;
  verifyWith: Endpoint[];
}

export class DnsHandler implements Handler<DnsChange> {
  readonly restore: DnsRestorer;

  constructor(
    private readonly provider: DnsProvider,
    private readonly options: DnsOptions,
  ) {
    this.restore = new DnsRestorer(provider, options);
  }

  async plan(host: HostView, context: Context): Promise<Plan<DnsChange>> {
    const { zones, ttl, verifyWith } = this.options;
    const place = zones.placeOf(host.name);
    if (!place) return { changes: [], skip: 'the name is in none of the configured zones' };
    if (place.name === place.zone) return { changes: [], skip: "the name is a zone's apex" };

    const found = await this.provider.lookUp(place.zone, place.name, FORWARD_TYPES);
    if (found.kind === 'delegated') {
      return { changes: [], skip: `the name belongs to ${found.zone}, which is not a configured zone` };
    }
    if (found.kind === 'alias') {
      const left = [leftover(place, 'CNAME', found.target, 'aliases are never touched')];
      return { changes: [], left, skip: `the name is an alias for ${found.target}` };
    }

    const { sets } = found;
    const intent = intentOf(host, addressesIn(sets), this.options);
    const pointers = await this.findPointers(intent);
    const parts = [
      planAddresses(host, place, sets, intent, ttl),
      planFingerprints(host, place, sets, intent),
      ...(await Promise.all(pointers.map((pointer) => this.planPointer(host, pointer, intent, context)))),
    ];
    const changes = parts
      .flatMap((part) => part.changes)
      .map((change) => withSiblings(change, sets, pointers));
    const left = parts.flatMap((part) => part.left);

    if (changes.length > 0) return { changes, left, pointsAtHolder: intent.wanted.length > 0 };
    if (verifyWith.length === 0) return { changes, left };
    const later = await findLag(verifyWith, { name: host.name, sets, unwanted: intent.unwanted, pointers });
    return { changes, left, later };
  }

  apply(changes: DnsChange[]): Promise<void> {
    return applyChanges(changes, this.provider);
  }

  survey(): AsyncIterable<Entry> {
    return survey(this.provider, this.options.zones, this.options.counts);
  }

  expects(name: string, addresses: string[]): string[] {
    const { zones, onCreate, counts } = this.options;
    const place = zones.placeOf(name);
    return place && place.name !== place.zone && onCreate === 'replace' ? addresses.filter(counts) : [];
  }

  async check(): Promise<Finding[]> {
    const { zones, verifyWith } = this.options;
    const forward = zones.names.filter((zone) => !isReverseZone(zone));
    const findings = await Promise.all([
      ...zones.names.map((zone) =>
        this.provider.checkZone(zone, isReverseZone(zone) ? ['PTR'] : FORWARD_TYPES),
      ),
      ...verifyWith.flatMap((server) => forward.map((zone) => checkVerifier(server, zone))),
    ]);
    return findings.flat();
  }

  private async findPointers({ wanted, unwanted }: Intent): Promise<Pointer[]> {
    const finding = [...unwanted, ...wanted].map((address) =>
      findPointer(address, this.options.zones, this.provider),
    );
    return (await Promise.all(finding)).filter((pointer) => pointer !== undefined);
  }

  private planPointer(
    host: HostView,
    pointer: Pointer,
    intent: Intent,
    context: Context,
  ): Part | Promise<Part> {
    return intent.wanted.includes(pointer.address)
      ? planPointerClaim(host, pointer, this.options.ttl, context)
      : planPointerRemoval(host, pointer, intent.announced.includes(pointer.address));
  }
}

async function checkVerifier(server: Endpoint, zone: string): Promise<Finding> {
  try {
    await askServer(server, zone, 'A');
    return { level: 'ok', message: `${formatEndpoint(server)} answers for ${zone}` };
  } catch (error) {
    const fix = `let that server answer for ${zone}, or take it out of verifyWith`;
    return { level: 'error', message: messageOf(error), fix };
  }
}
