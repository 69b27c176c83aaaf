import type { HostView, Machine } from '../../src/contracts/handler.js';
import { areOfOneKind, isIPv6 } from '../../src/model/addresses.js';
import { allAddressesOf } from '../../src/model/ledger/machine.js';
import { distinct, flatMap } from '../../src/model/lists.js';
import { mayPublish, type Networks } from './networks.js';

export interface AddressPolicy extends Networks {
  onCreate: 'replace' | 'prune';
}

/** What the work means for a name's addresses. */
export interface AddressIntent {
  /** The name must point at these, and their PTRs at the name. */
  wanted: string[];
  /** It must not point at these, nor their PTRs at it. */
  unwanted: string[];
  /** Those that a machine announced, and has since died or given up. The other unwanted ones go for being at the name. */
  announced: string[];
  /** They would be wanted, but nothing says which of the name's sets is theirs. */
  homeless: string[];
  /** The unwanted ones that a living machine may have, as nothing says where it is. */
  mayBeHolders: string[];
}

/**
 * `present` are the addresses at the name now. Whatever a holder announced is never unwanted.
 * Weighted and similar sets may be other machines', so where `isDivided`, nothing goes for being at the name.
 */
export function intentOf(
  host: HostView,
  present: string[],
  policy: AddressPolicy,
  isDivided: (address: string) => boolean,
): AddressIntent {
  const { onCreate, counts } = policy;
  const isPublishable = (address: string): boolean => mayPublish(address, policy);
  const loose = present.filter((address) => !isDivided(address));
  const { work, holders, journalled } = host;
  const retired = work.kind === 'birth' ? work.replaced : work.machines;
  const ofTheRetired = flatMap(retired, allAddressesOf).filter(counts);
  const announced = work.kind === 'birth' ? [...ofTheRetired, ...work.machine.formerAddresses] : ofTheRetired;
  // A PTR must still be found after the address that led to it is gone.
  const suspects = ofTheRetired.concat(
    seenOnlyAt(retired, holders),
    flatMap(journalled, ({ addresses }) => addresses),
  );
  let wanted: string[] = [];

  if (work.kind === 'birth' && onCreate === 'replace') {
    const sure = holders.filter((holder) => holder === work.machine || !holder.suspect);
    wanted = flatMap(sure, ({ addresses }) => addresses).filter(isPublishable);
    const isOfWantedFamily = (address: string): boolean =>
      wanted.some((other) => isIPv6(other) === isIPv6(address));
    const isOnlyOne = (address: string): boolean =>
      present.filter((other) => isIPv6(other) === isIPv6(address)).length === 1;
    const others = loose.filter(
      (address) => isOfWantedFamily(address) && (!work.mayHaveMore || isOnlyOne(address)),
    );
    suspects.push(...work.machine.formerAddresses, ...others);
  } else if (holders.length === 0 && work.kind === 'retirement' && work.meansAll) {
    suspects.push(...present);
  } else if (holders.length === 0 && announced.length === 0) {
    suspects.push(...loose);
  }

  // They were published under other settings. A living machine's go only once the name has something better.
  const owners = work.kind === 'birth' && wanted.length > 0 ? [...retired, work.machine] : retired;
  const strays = flatMap(owners, ({ local }) => (local ? allAddressesOf(local) : [])).filter(
    (address) => present.includes(address) && !isPublishable(address),
  );
  suspects.push(...strays);

  const held = new Set(flatMap(holders, whereabouts));
  const unwanted = suspects.filter((address) => counts(address) && !held.has(address));
  const homeless = distinct(wanted).filter((address) => isDivided(address) && !present.includes(address));
  wanted = wanted.filter((address) => !homeless.includes(address));
  const mayBeHolders = unwanted.filter(
    (address) => isPublishable(address) && holders.some((holder) => mayBeAt(holder, address)),
  );
  return {
    wanted: distinct(wanted),
    unwanted: distinct(unwanted),
    announced: [...announced, ...strays],
    homeless,
    mayBeHolders,
  };
}

/** Where a system has seen a retired machine, and no holder. Machines may share an address, as in a failover pair. */
function seenOnlyAt(retired: Machine[], holders: Machine[]): string[] {
  const seenAt = (machines: Machine[]): string[] =>
    flatMap(machines, ({ seenAddresses = [] }) => seenAddresses);
  const ofHolders = seenAt(holders);
  return seenAt(retired).filter((address) => !ofHolders.includes(address));
}

/** Where a machine that announced no address is, only a system can say. */
function whereabouts({ addresses, seenAddresses = [] }: Machine): string[] {
  return addresses.length > 0 ? addresses : seenAddresses;
}

/** A machine that was seen at a private address may well have a public one too. */
function mayBeAt({ addresses, seenAddresses = [] }: Machine, address: string): boolean {
  return addresses.length === 0 && !seenAddresses.some((seen) => areOfOneKind(seen, address));
}
