import type { DnsProvider, Lookup, RecordType } from '../../../src/systems/dns/provider.js';
import { isRecordType } from '../../../src/systems/dns/record-types.js';
import { FORWARD_TYPES } from '../changes.js';
import { isReverseZone, type Zones } from '../zones.js';
import type { ListedRecord, ZoneListings } from './listings.js';

/** What is asked for where no listing says which types a name has. */
const LIKELY_TYPES: RecordType[] = [...FORWARD_TYPES, 'TXT', 'DHCID', 'MX', 'CAA', 'HINFO'];

/** The zones, as one search sees them. It reads each name once. */
export class View {
  private readonly lookups = new Map<string, Promise<Lookup>>();

  /** With `isLive`, listings only say where to look, and the provider says what is there now. */
  constructor(
    private readonly provider: DnsProvider,
    private readonly zones: Zones,
    private readonly listings: ZoneListings,
    private readonly isLive: boolean,
  ) {}

  lookUp(zone: string, name: string): Promise<Lookup> {
    const lookup = this.lookups.get(name) ?? this.read(zone, name);
    this.lookups.set(name, lookup);
    return lookup;
  }

  listedAt(name: string): ListedRecord[] {
    return this.listings.get(this.zones.zoneOf(name) ?? '')?.at(name) ?? [];
  }

  leadingTo(target: string): ListedRecord[] {
    return [...this.listings.values()].flatMap((listing) => listing.leadingTo(target));
  }

  private async read(zone: string, name: string): Promise<Lookup> {
    const listed = this.listings.get(zone)?.lookUp(name);
    if (listed && (!this.isLive || listed.kind === 'delegated' || !this.zones.canChange(name))) return listed;

    const likely: RecordType[] = isReverseZone(zone) ? ['PTR'] : listed ? FORWARD_TYPES : LIKELY_TYPES;
    const known = this.listedAt(name)
      .map(({ type }) => type)
      .filter(isRecordType);
    return this.provider.lookUp(zone, name, [...new Set<RecordType>([...likely, ...known, 'CNAME'])]);
  }
}
