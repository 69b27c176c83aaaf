import type { Clue, FoundEntries, FoundEntry, FoundNames, SoughtHost } from '../../src/contracts/handler.js';
import { messageOf } from '../../src/model/errors.js';
import type { DnsProvider } from '../../src/systems/dns/provider.js';
import { isRecordType, RECORD_TYPES } from '../../src/systems/dns/record-types.js';
import { describeRecord, isAddressType, setsIn } from './changes.js';
import { addressesInSets } from './forward.js';
import type { ListedRecord, ListingCache } from './leftovers/listings.js';
import { View } from './leftovers/view.js';
import { findPointer } from './reverse.js';
import type { Zones } from './zones.js';

/** Shows what DNS has for a host or an address. Only a zone's listing tells what points at either. */
export class DnsFinder {
  constructor(
    private readonly provider: DnsProvider,
    private readonly zones: Zones,
    private readonly listings: ListingCache,
  ) {}

  /** The records at the name, the PTRs of its addresses, and the records that lead to the name or those addresses. */
  async find({ name, addresses: known }: SoughtHost): Promise<FoundEntries> {
    const place = this.zones.placeOf(name);
    const found = place && (await this.provider.lookUp(place.zone, name, [...RECORD_TYPES]));
    const sets = setsIn(found);
    const atName = sets.flatMap(({ type, values, shares = [] }): ListedRecord[] => [
      ...values.map((value) => ({ name, type, value })),
      ...shares.flatMap(({ alias }) => (alias ? [{ name, type: 'ALIAS' as const, value: alias }] : [])),
    ]);

    const present = addressesInSets(sets);
    const pointers = await Promise.all([
      ...present.map((address) => this.pointersOf(address)),
      // An address that it had may be another host's by now.
      ...known.map(async (address) => (await this.pointersOf(address)).filter(({ value }) => value === name)),
    ]);
    const elsewhere = await this.leadingTo([name, ...present]);

    const entries = [...atName, ...pointers.flat(), ...elsewhere.records].map(entryOf);
    const beyond =
      found?.kind === 'delegated' && `the name belongs to ${found.zone}, which is not a configured zone`;
    return {
      entries: [...new Map(entries.map((entry) => [entry.key, entry])).values()],
      blindSpot: place ? beyond || elsewhere.blindSpot : 'the name is in none of the configured zones',
    };
  }

  async search({ address }: Clue): Promise<FoundNames> {
    if (address === undefined) return { names: [] };
    const pointers = await this.pointersOf(address);
    const { records, blindSpot } = await this.leadingTo([address]);
    return { names: [...pointers.map(({ value }) => value), ...records.map(({ name }) => name)], blindSpot };
  }

  private async pointersOf(address: string): Promise<ListedRecord[]> {
    const pointer = await findPointer(address, this.zones, this.provider);
    if (!pointer || 'beyond' in pointer) return [];
    return pointer.set.values.map((value) => ({ name: pointer.place.name, type: 'PTR', value }));
  }

  private async leadingTo(targets: string[]): Promise<{ records: ListedRecord[]; blindSpot?: string }> {
    const unsearched = 'records that point at it were not searched for';
    const listings = await this.listings.fresh().catch(messageOf);
    if (typeof listings === 'string') return { records: [], blindSpot: `${unsearched}: ${listings}` };

    const view = new View(this.provider, this.zones, listings, true);
    const listed = targets.flatMap((target) => view.leadingTo(target));
    const areServed = await Promise.all(listed.map((record) => this.isServed(record, view)));
    const unlisted = this.zones.names.filter((zone) => !listings.has(zone)).join(', ');
    return {
      records: listed.filter((_, index) => areServed[index]),
      blindSpot: unlisted ? `${unsearched} in ${unlisted}, which may not be listed` : undefined,
    };
  }

  /** A listing may be some minutes old. */
  private async isServed({ name, type, value }: ListedRecord, view: View): Promise<boolean> {
    if (!isRecordType(type)) return true;
    const sets = setsIn(await view.lookUp(this.zones.zoneOf(name) ?? '', name));
    return sets.some((set) => set.type === type && set.values.includes(value));
  }
}

function entryOf(record: ListedRecord): FoundEntry {
  const { type, value } = record;
  const key = describeRecord(record, type, value);
  return { key, summary: key, addresses: isAddressType(type) ? [value] : [] };
}
