import { shared } from '../../../src/async/batch.js';
import { PermanentError } from '../../../src/model/errors.js';
import { MINUTE } from '../../../src/model/time.js';
import { PackedRecords } from '../../../src/systems/dns/packed.js';
import type {
  DnsProvider,
  Lookup,
  RecordSet,
  ZoneRecord,
  ZoneVersion,
} from '../../../src/systems/dns/provider.js';
import { isNaming, isRecordType, targetOf } from '../../../src/systems/dns/record-types.js';
import { parentOf, type Zones } from '../zones.js';

export type ListedRecord = Pick<ZoneRecord, 'name' | 'type' | 'value'>;

/** How long a listing serves where the provider's version may have missed a change. */
const INEXACT_FOR = 10 * MINUTE;
/** How long a server that refused to list a zone is not asked again. */
const REFUSED_FOR = MINUTE;

/** By zone. One that may not be listed is missing. */
export type ZoneListings = ReadonlyMap<string, ZoneListing>;

interface Kept {
  listing: ZoneListing | undefined;
  tag: string;
  time: number;
  doubts: number;
}

/** Keeps a listing of each zone, and makes it again only when the zone has changed. */
export class ListingCache {
  private readonly kept = new Map<string, Kept>();
  private doubts = 0;

  /** No listing that it gives misses a change that the zone's version showed when it was called. */
  readonly fresh: () => Promise<ZoneListings> = shared(() => this.refresh());

  constructor(
    private readonly provider: DnsProvider,
    private readonly zones: Zones,
    private readonly now: () => number = Date.now,
  ) {}

  /** However old they are. */
  async any(): Promise<ZoneListings> {
    return this.zones.names.every((zone) => this.kept.has(zone)) ? this.listings() : this.fresh();
  }

  /** Something has happened that a version which is not exact may hide. */
  doubt(): void {
    this.doubts++;
  }

  /** One zone at a time, since a server allows few transfers at once. */
  private async refresh(): Promise<ZoneListings> {
    const doubts = this.doubts;
    // Read first, so that a change during a listing shows as one next time.
    const versions = await Promise.all(
      this.zones.names.map(async (zone) => ({ zone, ...(await this.provider.versionOf(zone)) })),
    );
    for (const { zone, ...version } of versions) {
      if (this.isCurrent(zone, version)) continue;
      // So that a large zone is not in memory twice.
      this.kept.delete(zone);
      const listing = await ZoneListing.read(this.provider, zone, this.zones).catch(unlessRefused);
      this.kept.set(zone, { listing, tag: version.tag, time: this.now(), doubts });
    }
    return this.listings();
  }

  private isCurrent(zone: string, { tag, isExact }: ZoneVersion): boolean {
    const kept = this.kept.get(zone);
    if (!kept) return false;
    const age = this.now() - kept.time;
    if (!kept.listing) return age < REFUSED_FOR;
    return kept.tag === tag && (isExact || (kept.doubts === this.doubts && age < INEXACT_FOR));
  }

  private listings(): ZoneListings {
    return new Map([...this.kept].flatMap(([zone, { listing }]) => (listing ? [[zone, listing]] : [])));
  }
}

/** If more than the listing is refused, the look-ups that take its place will say so. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof PermanentError) return undefined;
  throw error;
}

/** One zone in memory, by name and by what its records lead to. */
class ZoneListing {
  readonly at: (name: string) => ListedRecord[];
  /** The records whose value is this address, or ends with this name. */
  readonly leadingTo: (target: string) => ListedRecord[];
  /** The NS and DNAME records at a name. */
  private readonly cutsAt: (name: string) => ListedRecord[];

  private constructor(
    private readonly zone: string,
    records: PackedRecords,
    cuts: PackedRecords,
  ) {
    this.at = records.indexBy(({ name }) => name);
    this.leadingTo = records.indexBy(({ type, value }) => (leads(type) ? targetOf(value) : undefined));
    this.cutsAt = cuts.indexBy(({ name }) => name);
  }

  static async read(provider: DnsProvider, zone: string, zones: Zones): Promise<ZoneListing> {
    const [records, cuts] = [new PackedRecords(), new PackedRecords()];
    for await (const batch of provider.records(zone)) {
      for (const record of batch) {
        const { name, type, value } = record;
        // What a zone holds below a configured child is never served.
        if ((type === 'other' && value === '') || zones.zoneOf(name) !== zone) continue;
        records.add(record);
        if (type === 'NS' || type === 'DNAME') cuts.add(record);
      }
    }
    return new ZoneListing(zone, records, cuts);
  }

  /** As the provider would answer for all types, but without TTLs and shares. */
  lookUp(name: string): Lookup {
    const cut = this.cutAbove(name);
    if (cut !== undefined) return { kind: 'delegated', zone: cut };

    const values = new Map<RecordSet['type'], Set<string>>();
    for (const { type, value } of this.at(name)) {
      if (isRecordType(type)) values.set(type, (values.get(type) ?? new Set<string>()).add(value));
    }
    const sets = [...values].map(([type, distinct]) => ({ type, ttl: 0, values: [...distinct] }));
    const set = sets.find(({ type }) => type === 'CNAME');
    return set ? { kind: 'alias', target: set.values.join(', '), set } : { kind: 'records', sets };
  }

  private cutAbove(name: string): string | undefined {
    for (let above = name; above.length > this.zone.length; above = parentOf(above)) {
      const isCut = ({ type }: ListedRecord): boolean =>
        type === 'NS' || (type === 'DNAME' && above !== name);
      if (this.cutsAt(above).some(isCut)) return above;
    }
    return undefined;
  }
}

function leads(type: ListedRecord['type']): boolean {
  return isNaming(type) || ['A', 'AAAA', 'NS', 'ALIAS'].includes(type);
}
