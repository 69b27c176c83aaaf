import type { HostView, Left } from '../../src/contracts/handler.js';
import { type Network, shareAny } from '../../src/model/addresses.js';
import { flatMap } from '../../src/model/lists.js';
import type { RecordSet, RecordType, Share } from '../../src/systems/dns/provider.js';
import {
  addressType,
  bystander,
  type DnsChange,
  leftRecord,
  recordAddition,
  recordRemoval,
  setOf,
} from './changes.js';
import type { AddressIntent } from './intent.js';
import type { Place } from './zones.js';

export interface Part {
  changes: DnsChange[];
  left: Left[];
}

export function addressesInSets(sets: RecordSet[]): string[] {
  return setOf(sets, 'A').values.concat(setOf(sets, 'AAAA').values);
}

/** The A and AAAA records at the host's own name. */
export function planAddresses(
  host: HostView,
  place: Place,
  sets: RecordSet[],
  intent: AddressIntent,
  { ttl, counts }: { ttl: number; counts: Network },
): Part {
  const present = addressesInSets(sets);
  const part: Part = { changes: [], left: aliasSetsIn(place, sets) };

  for (const address of present) {
    const set = setOf(sets, addressType(address));
    const isHolders = host.holders.some(({ addresses, seenAddresses = [] }) =>
      [...addresses, ...seenAddresses].includes(address),
    );
    if (intent.unwanted.includes(address)) {
      const tied = intent.announced.includes(address);
      part.changes.push(recordRemoval(place, set, address, { addresses: [address], tied }));
    } else if (!counts(address) && !isHolders) {
      part.left.push(bystander(place, set.type, address, 'it is outside `networks`'));
    } else if (!isHolders) {
      part.left.push(leftRecord(place, set.type, address, 'nothing ties it to a retired machine'));
    } else if (host.work.kind !== 'birth') {
      part.left.push(bystander(place, set.type, address, 'a living machine has this address'));
    }
  }

  for (const address of intent.wanted.filter((address) => !present.includes(address))) {
    part.changes.push(recordAddition(place, { ...setOf(sets, addressType(address)), ttl }, address, address));
  }
  return part;
}

/** Records such as SSHFP say nothing of whose they are, so they go with the last address. */
export function planCompanions(
  host: HostView,
  place: Place,
  sets: RecordSet[],
  intent: AddressIntent,
  type: RecordType,
): Part {
  const set = setOf(sets, type);
  if (set.values.length === 0) return { changes: [], left: [] };
  const present = addressesInSets(sets);
  const hasPredecessor = host.work.kind !== 'birth' || host.work.replaced.length > 0;
  const isEmptied =
    aliasSetsIn(place, sets).length === 0 && present.every((address) => intent.unwanted.includes(address));
  // DHCP writes its records together with an address, so while the name has none of a holder's, they are not its.
  // A holder may well have published its host keys, though.
  const isPredecessors =
    type !== 'SSHFP' &&
    hasPredecessor &&
    present.length > 0 &&
    !host.holders.some(({ formerAddresses }) => shareAny(formerAddresses, present));

  if (isEmptied && (host.holders.length === 0 || isPredecessors)) {
    const hadAddress = present.length > 0 || host.journalled.length > 0;
    const tied = hadAddress && intent.announced.length > 0;
    return {
      changes: set.values.map((value) => recordRemoval(place, set, value, { addresses: [], tied })),
      left: [],
    };
  }
  // They belong with what keeps the name in use. If that may be a ghost, its own note says so.
  const staying = hasPredecessor ? set.values : [];
  return {
    changes: [],
    left: staying.map((value) => bystander(place, type, value, 'the name is still in use')),
  };
}

/** Whether an address belongs to a family that the name divides among several sets, or hands to an alias. */
export function isDivided(sets: RecordSet[], address: string): boolean {
  return setOf(sets, addressType(address)).shares !== undefined;
}

export function aliasSetsIn(place: Place, sets: RecordSet[]): Left[] {
  return flatMap(sets, ({ type, shares = [] }) =>
    flatMap(shares, ({ alias }) =>
      alias ? [bystander(place, type, alias, 'alias sets are never touched')] : [],
    ),
  );
}

/** Why values cannot go back into the shares that they came from, or into a plain set if they came from none. */
export function misfit(then: Share[] | undefined, now: RecordSet): string | undefined {
  if (!then) return now.shares && 'the name now has weighted, alias or similar sets';
  if (!now.shares) return now.values.length > 0 ? 'the name now has a plain set' : undefined;
  const isInTheWay = ({ id, alias }: Share): boolean =>
    alias !== undefined && (id === '' || then.some((share) => share.id === id));
  return now.shares.some(isInTheWay) ? 'its set is now an alias' : undefined;
}
