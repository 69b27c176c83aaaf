import Type, { type Static } from 'typebox';
import type { HostView, Machine, Note, Plan, Removal, Restorer } from '../../src/contracts/handler.js';
import type { DnsProvider, Lookup, RecordSet, RecordType } from '../../src/systems/dns/provider.js';
import { RECORD_TYPES } from '../../src/systems/dns/record-types.js';
import { hasShape } from '../../src/toolkit/shapes.js';
import {
  type DnsChange,
  describeRecord,
  FORWARD_TYPES,
  isAddressType,
  leftRecord,
  recordAddition,
  setOf,
  setsIn,
} from './changes.js';
import { Editor } from './editor.js';
import { addressesInSets, misfit, type Part } from './forward.js';
import type { AddressPolicy } from './intent.js';
import { mayPublish, withNamedAddresses } from './networks.js';
import { findPointer, type Pointer } from './reverse.js';
import { findSpread } from './verify.js';
import { addressNamedBy, type Place, type Zones } from './zones.js';

type Host = Pick<HostView, 'name' | 'holders'>;
type Read = (place: Place) => Promise<Lookup>;

/** Puts removed records back, and looks for signs that their name or address has a new owner. */
export class DnsRestorer implements Restorer<DnsChange> {
  constructor(
    private readonly provider: DnsProvider,
    private readonly options: AddressPolicy & { zones: Zones },
  ) {}

  async plan(removals: Removal[], host: Host): Promise<Plan<DnsChange>> {
    const { records, left } = this.sort(removals);
    // A record that went more than once comes back as it last was.
    const latest = new Map(
      records.map((record) => [describeRecord(record, record.type, record.value), record]),
    );
    const due = [...latest.values()].filter((record) => {
      const why = this.obstacleTo(record);
      if (why) left.push(leftRecord(record, record.type, record.value, why));
      return !why;
    });
    if (due.length === 0) return { changes: [], left };

    const read = this.reader(due);
    const [parts, signs] = await Promise.all([
      Promise.all(due.map(async (record) => planReturn(record, await read(record)))),
      Promise.all([
        this.successorAtName(host, records, read),
        ...due.map((record) => this.successorAtAddress(record, records, read)),
      ]),
    ]);
    const changes = parts.flatMap((part) => part.changes);
    const names = changes.length === 0 ? due.map(({ name }) => name) : [];
    return {
      changes,
      left: [...left, ...parts.flatMap((part) => part.left)],
      hold: signs.find((sign) => sign !== undefined),
      later: await findSpread(this.provider, names),
    };
  }

  /** BIND refuses an MX record whose target has no address, so those come last. */
  async apply(changes: DnsChange[]): Promise<void> {
    const editor = new Editor(this.provider);
    await editor.apply(changes.filter(({ set }) => set.type !== 'MX'));
    await editor.apply(changes.filter(({ set }) => set.type === 'MX'));
  }

  announcedAmong(removals: Removal[], holders: Machine[]): Removal[] {
    if (this.options.onCreate === 'prune') return [];
    const announced = holders.filter(({ suspect }) => !suspect).flatMap((holder) => this.addressesOf(holder));
    return removals.filter((removal) => {
      const record = readRemoval(removal);
      return record !== undefined && announced.includes(addressOf(record) ?? '');
    });
  }

  private addressesOf(holder: Machine): string[] {
    return withNamedAddresses(holder, this.options).addresses;
  }

  private sort(removals: Removal[]): { records: RemovedRecord[]; left: Note[] } {
    const records: RemovedRecord[] = [];
    const left: Note[] = [];
    // An addition is journalled too, with nothing old.
    for (const removal of removals.filter(({ old }) => old !== null)) {
      const record = readRemoval(removal);
      if (record) records.push(record);
      else left.push({ key: removal.key, summary: `${removal.key}: the journal holds no DNS record for it` });
    }
    return { records, left };
  }

  private obstacleTo(record: RemovedRecord): string | undefined {
    const { zones, counts } = this.options;
    if (!zones.has(record.zone)) return `${record.zone} is no longer a configured zone`;
    const address = addressOf(record);
    if (address === undefined || mayPublish(address, this.options)) return undefined;
    return counts(address)
      ? `${address} is not published unless \`networks\` names it`
      : `${address} is now outside \`networks\``;
  }

  /** Reads each name once, so that the signs of a successor and the guards of the edits rest on the same reading. */
  private reader(records: RemovedRecord[]): Read {
    const lookups = new Map<string, Promise<Lookup>>();
    return ({ zone, name }) => {
      const key = `${zone} ${name}`;
      const lookup = lookups.get(key) ?? this.provider.lookUp(zone, name, typesToRead(name, records));
      lookups.set(key, lookup);
      return lookup;
    };
  }

  private async successorAtName(
    host: Host,
    records: RemovedRecord[],
    read: Read,
  ): Promise<string | undefined> {
    const place = this.options.zones.placeOf(host.name);
    const found = place && (await read(place));
    const wasAlias = (target: string): boolean =>
      records.some(({ name, type, value }) => name === host.name && type === 'CNAME' && value === target);
    if (found?.kind === 'alias' && !wasAlias(found.target))
      return `${host.name} is now an alias for ${found.target}`;
    if (found?.kind !== 'records') return undefined;

    const known = new Set([
      ...records.flatMap(({ value, siblings }) => [value, ...siblings.addresses]),
      ...host.holders.flatMap((holder) => this.addressesOf(holder)),
    ]);
    const strangers = addressesInSets(found.sets).filter((address) => !known.has(address));
    if (strangers.length > 0) return `${host.name} now has the address ${strangers.join(', ')}`;
    return hasNewFingerprint(found.sets, records)
      ? `${host.name} now has the SSHFP record of another host key`
      : undefined;
  }

  private async successorAtAddress(
    record: RemovedRecord,
    records: RemovedRecord[],
    read: Read,
  ): Promise<string | undefined> {
    if (record.type !== 'PTR' && !isAddressType(record.type)) return undefined;
    const address = addressOf(record);
    const known = new Set([record.type === 'PTR' ? record.value : record.name, ...record.siblings.targets]);
    for (const other of records) {
      if (other.type === 'PTR' && addressOf(other) === address) known.add(other.value);
    }
    const strangers = (await this.targetsNow(record, read)).filter((target) => !known.has(target));
    return strangers.length > 0
      ? `${address ?? record.name} now has a PTR to ${strangers.join(', ')}`
      : undefined;
  }

  private async targetsNow(record: RemovedRecord, read: Read): Promise<string[]> {
    if (record.type === 'PTR') {
      const found = await read(record);
      return found.kind === 'records' ? setOf(found.sets, 'PTR').values : [];
    }
    const lookUp = (zone: string, name: string): Promise<Lookup> => read({ zone, name });
    const pointer = await findPointer(record.value, this.options.zones, { lookUp });
    return pointer && 'set' in pointer ? pointer.set.values : [];
  }
}

/** A name's SSHFP records all go together, so any other one came later. It gives away a rebuild at the same address. */
function hasNewFingerprint(sets: RecordSet[], records: RemovedRecord[]): boolean {
  const removed = records.filter(({ type }) => type === 'SSHFP').map(({ value }) => value);
  return removed.length > 0 && setOf(sets, 'SSHFP').values.some((value) => !removed.includes(value));
}

/** An alias can come back only to a name that has nothing else. */
function typesToRead(name: string, records: RemovedRecord[]): RecordType[] {
  const types = records.filter((record) => record.name === name).map(({ type }) => type);
  return types.includes('CNAME')
    ? [...RECORD_TYPES]
    : [...new Set<RecordType>([...FORWARD_TYPES, 'PTR', ...types])];
}

function addressOf({ name, type, value }: RemovedRecord): string | undefined {
  if (isAddressType(type)) return value;
  return type === 'PTR' ? addressNamedBy(name) : undefined;
}

function planReturn(record: RemovedRecord, found: Lookup): Part {
  const { zone, name, type, value } = record;
  const place = { zone, name };
  const set = setOf(setsIn(found), type);
  if (set.values.includes(value)) return { changes: [], left: [] };
  const isShareOfAlias = type === 'CNAME' && set.shares !== undefined && record.shares !== undefined;
  if (found.kind !== 'records' && !isShareOfAlias) {
    const now = found.kind === 'alias' ? `an alias for ${found.target}` : `delegated to ${found.zone}`;
    return { changes: [], left: [leftRecord(place, type, value, `the name is now ${now}`)] };
  }
  const isTaken = type === 'CNAME' && setsIn(found).some((other) => other.type !== type);
  const why = isTaken ? 'the name now has other records' : misfit(record.shares, set);
  if (why) return { changes: [], left: [leftRecord(place, type, value, why)] };
  // A set has one TTL, so writing the old one would overwrite that of the values that are there.
  const ttl = set.values.length > 0 ? set.ttl : record.ttl;
  const change = recordAddition(place, { ...set, ttl }, value, addressOf(record));
  return { changes: [{ ...change, into: record.shares }], left: [] };
}

const Old = Type.Object({
  zone: Type.String(),
  name: Type.String(),
  type: Type.Enum(RECORD_TYPES),
  ttl: Type.Integer(),
  value: Type.String(),
  shares: Type.Optional(
    Type.Array(
      Type.Object({
        id: Type.String(),
        ttl: Type.Integer(),
        values: Type.Array(Type.String()),
        routing: Type.String(),
      }),
    ),
  ),
});

/** What stood beside a record when it went, by which a restore tells a neighbour from a successor. */
const Siblings = Type.Object({
  /** All those at the host's name. */
  addresses: Type.Array(Type.String()),
  /** The PTR targets of the record's address. */
  targets: Type.Array(Type.String()),
});

type RemovedRecord = Static<typeof Old> & { siblings: Static<typeof Siblings> };

/** `present` are the addresses at the host's name. */
export function withSiblings(change: DnsChange, present: string[], pointers: Pointer[]): DnsChange {
  if (!change.destructive) return change;
  const pointer = pointers.find(({ address }) => change.addresses.includes(address));
  const targets = pointer && 'set' in pointer ? pointer.set.values : [];
  return { sealed: { addresses: present, targets }, ...change };
}

/** An entry without siblings is taken to have had none, so that doubt leads to a hold. */
function readRemoval({ old, sealed }: Removal): RemovedRecord | undefined {
  if (!hasShape(Old, old)) return undefined;
  return { ...old, siblings: hasShape(Siblings, sealed) ? sealed : { addresses: [], targets: [] } };
}
