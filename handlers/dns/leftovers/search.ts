import type { Context, DeadHost, Machine } from '../../../src/contracts/handler.js';
import { isHostAddress, type Network } from '../../../src/model/addresses.js';
import { isHostName } from '../../../src/model/names.js';
import type { Lookup, RecordSet } from '../../../src/systems/dns/provider.js';
import { isRecordType, targetOf } from '../../../src/systems/dns/record-types.js';
import { isAddressType, setsIn } from '../changes.js';
import { addressesInSets } from '../forward.js';
import { findPointer, MOST_ALIASES } from '../reverse.js';
import { addressNamedBy, type Place, type Zones } from '../zones.js';
import type { ListedRecord } from './listings.js';
import type { View } from './view.js';

/** One record that a dead host left. */
export type Found = ListedRecord & {
  zone: string;
  /** What it has to do with the host. */
  relation: string;
} & ({ set: RecordSet } | { stays: string });

export interface Remains {
  atName: Found[];
  elsewhere: Found[];
  /** The addresses that the name still has. */
  addresses: string[];
  /** The name leads nowhere, so no machine can be using it unannounced. */
  isVacant: boolean;
}

/** Finds what dead hosts left. The list of leftovers and their removal both rest on it, and so agree. */
export class Search {
  private readonly holders = new Map<string, Promise<Machine[]>>();

  constructor(
    private readonly view: View,
    private readonly options: { zones: Zones; counts: Network },
    private readonly context: Context,
  ) {}

  /** `removedAliases` led to the host, so that what points at them did too. */
  async remainsOf(host: DeadHost, removedAliases: string[] = []): Promise<Remains> {
    const place = this.options.zones.placeOf(host.name);
    const found = place && (await this.view.lookUp(place.zone, place.name));
    const addresses = addressesInSets(setsIn(found));
    if (host.isHeld) {
      // What the name still has is its holder's, announced or not.
      const gone = host.addresses.filter((address) => !addresses.includes(address));
      return {
        atName: [],
        elsewhere: await this.serving({ ...host, addresses: gone }),
        addresses,
        isVacant: false,
      };
    }

    const isHosts = !place || !found || !(await this.isAnothers(place, found));

    const atName = isHosts && place && found?.kind !== 'delegated' ? this.atName(place, setsIn(found)) : [];
    const pointing = isHosts ? await this.pointingAt(host.name, removedAliases) : [];
    const serving = await this.serving(host);
    const isVacant = !isHosts || (addresses.length === 0 && found?.kind !== 'alias');
    return { atName, elsewhere: [...pointing, ...serving], addresses, isVacant };
  }

  /** The name is no dead machine's: the zone or the provider needs it, or it now leads to another host. */
  private async isAnothers({ zone, name }: Place, found: Lookup): Promise<boolean> {
    if (name === zone || this.hasAliasSet(name)) return true;
    if (found.kind === 'records') return found.reserved !== undefined;

    let end: Lookup | undefined = found;
    for (let aliases = 0; end?.kind === 'alias' && aliases < MOST_ALIASES; aliases++) {
      const next: Place | undefined = this.options.zones.placeOf(end.target);
      end = next && (await this.view.lookUp(next.zone, next.name));
    }
    return addressesInSets(setsIn(end)).length > 0;
  }

  private atName({ zone, name }: Place, sets: RecordSet[]): Found[] {
    const { counts } = this.options;
    // An address outside `networks` is not this handler's, and nor is what goes with it.
    const isInUse = !addressesInSets(sets).every(counts);
    const common = { zone, name, relation: 'it is still at the name' };
    const records = sets.flatMap((set) =>
      set.values
        .filter((value) => (isAddressType(set.type) ? counts(value) : !isInUse))
        .map((value): Found => ({ ...common, type: set.type, value, set })),
    );
    const unknown = this.view.listedAt(name).filter(({ type }) => type === 'other' && !isInUse);
    return [
      ...records,
      ...unknown.map((record) => ({ ...common, ...record, stays: 'sexton cannot change this type' })),
    ];
  }

  private async pointingAt(host: string, removedAliases: string[]): Promise<Found[]> {
    const targets = new Set([host]);
    for (const alias of removedAliases) if (await this.isEmpty(alias)) targets.add(alias);

    const all: Found[] = [];
    // A set's iterator also visits what is added on the way, and each only once.
    for (const target of targets) {
      const relation = target === host ? 'it points at the name' : `it leads to the name through ${target}`;
      const listed = this.view
        .leadingTo(target)
        .filter((record) => record.name !== host && this.counts(record));
      for (const found of await this.confirm(listed, relation)) {
        all.push(found);
        const isOnlyTarget =
          'set' in found && found.set.values.every((value) => targets.has(targetOf(value)));
        if (found.type === 'CNAME' && isOnlyTarget) targets.add(found.name);
      }
    }
    return all;
  }

  private async serving(host: DeadHost): Promise<Found[]> {
    const { name, addresses } = host;
    const serving: Found[] = [];
    // No machine's death releases 127.0.0.1.
    for (const address of new Set(addresses.filter(isHostAddress).filter(this.options.counts))) {
      const listed = this.view.leadingTo(address).filter((record) => record.name !== name);
      if (listed.length === 0 || !(await this.isReleased(address, host, listed))) continue;
      serving.push(...(await this.confirm(listed, `it serves an address that ${name} had`)));
    }
    return serving.map((found) => this.unlessLast(found, serving));
  }

  private async isReleased(address: string, host: DeadHost, users: ListedRecord[]): Promise<boolean> {
    const pointer = await findPointer(address, this.options.zones, this.view);
    const targets = pointer && 'set' in pointer ? pointer.set.values : [];
    if (targets.some((target) => host.isHeld || target !== host.name)) return false;

    const holders = await Promise.all(users.map(({ name }) => this.holdersOf(name)));
    return !holders
      .flat()
      .some(
        ({ addresses, seenAddresses = [] }) =>
          addresses.length === 0 || [...addresses, ...seenAddresses].includes(address),
      );
  }

  /** Those of the listed records that are served, each with its set. */
  private async confirm(listed: ListedRecord[], relation: string): Promise<Found[]> {
    const { zones } = this.options;
    // Weighted sets may repeat a value.
    const distinct = new Map(
      listed.map((record) => [`${record.name} ${record.type} ${record.value}`, record]),
    );
    const confirming = [...distinct.values()].map(async (record): Promise<Found[]> => {
      const { name, type, value } = record;
      const zone = zones.zoneOf(name) ?? '';
      const common = { ...record, zone, relation };
      if (!isRecordType(type)) {
        return [{ ...common, stays: `${type === 'NS' ? 'NS records' : 'alias sets'} are never touched` }];
      }
      const found = await this.view.lookUp(zone, name);
      const set = setsIn(found).find((each) => each.type === type && each.values.includes(value));
      if (!set) return [];
      const reserved = found.kind === 'records' ? found.reserved : undefined;
      const stays = zones.canChange(name) ? reserved : 'its name has characters that sexton does not write';
      if (stays) return [{ ...common, stays }];
      const isLastAtApex =
        name === zone &&
        !isAddressType(type) &&
        set.values.every((other) => targetOf(other) === targetOf(value));
      return [
        isLastAtApex ? { ...common, stays: `it is the zone's only ${type} target` } : { ...common, set },
      ];
    });
    return (await Promise.all(confirming)).flat();
  }

  /** Each family counts by itself, since an IPv6 address is of no use to a client that has only IPv4. */
  private unlessLast(found: Found, going: Found[]): Found {
    if ('stays' in found) return found;
    const { set, ...record } = found;
    const goes = (address: string): boolean =>
      going.some(({ name, value }) => name === found.name && value === address);
    const family = set.type === 'A' ? 'IPv4' : 'IPv6';
    return set.values.every(goes)
      ? { ...record, stays: `${found.name} has no other ${family} address` }
      : found;
  }

  private counts({ name, type }: ListedRecord): boolean {
    const address = type === 'PTR' ? addressNamedBy(name) : undefined;
    return address === undefined || this.options.counts(address);
  }

  private hasAliasSet(name: string): boolean {
    return this.view.listedAt(name).some(({ type }) => type === 'ALIAS');
  }

  private async isEmpty(name: string): Promise<boolean> {
    const place = this.options.zones.placeOf(name);
    return place !== undefined && setsIn(await this.view.lookUp(place.zone, name)).length === 0;
  }

  private holdersOf(name: string): Promise<Machine[]> {
    const holders =
      this.holders.get(name) ?? (isHostName(name) ? this.context.holdersOf(name) : Promise.resolve([]));
    this.holders.set(name, holders);
    return holders;
  }
}
