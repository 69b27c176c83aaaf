import type { Change } from '../../contracts/handler.js';
import { areOfOneKind, isIPv6 } from '../../model/addresses.js';

/** What a sweep may do about the addresses at a living machine's name. */
export interface Repair {
  /** The name is to have these. */
  wanted: string[];
  /** The machine's one address, which the inventory corrects. */
  wrong: string[];
  /** The inventory does not give these, but they may be a second interface or a floating address. They stay. */
  kept: string[];
}

interface AddressComparison {
  /** What the inventory gives for the machine. */
  listed: string[];
  /** What the name has now. */
  present: string[];
  /** Whether it stands in another column of the machine's own row. */
  isInOwnRow(address: string): boolean;
  isInKnownNetwork(address: string): boolean;
}

/** A repair only adds what is missing, or corrects the one address of a machine that has one. */
export function repairOf(addresses: AddressComparison): Repair {
  const [v4, v6] = [repairOfFamily(addresses, false), repairOfFamily(addresses, true)];
  return {
    wanted: [...v4.wanted, ...v6.wanted],
    wrong: [...v4.wrong, ...v6.wrong],
    kept: [...v4.kept, ...v6.kept],
  };
}

function repairOfFamily(addresses: AddressComparison, isV6: boolean): Repair {
  const isOfFamily = (address: string): boolean => isIPv6(address) === isV6;
  const listed = addresses.listed.filter(isOfFamily);
  const present = addresses.present.filter(isOfFamily);
  if (listed.length === 0) return { wanted: [], wrong: [], kept: [] };

  // A name that has only public addresses is not meant to have the private one, nor the other way round.
  const fitting = listed.filter(
    (address) => present.length === 0 || present.some((other) => areOfOneKind(other, address)),
  );
  const routed = fitting.filter((address) => addresses.isInKnownNetwork(address));
  const wanted = listed.length > 1 && routed.length > 0 ? routed : fitting;
  const others = present.filter((address) => !listed.includes(address));

  if (present.length > 1 || others.length === 0) return { wanted, wrong: [], kept: others };
  const isCorrection = listed.length === 1 && routed.length === 1 && !others.some(addresses.isInOwnRow);
  return isCorrection ? { wanted, wrong: others, kept: [] } : { wanted: [], wrong: [], kept: others };
}

/** A handler plans for a machine that has nothing but what it is said to have, which an inventory does not know. */
export function isPartOf({ wanted, wrong }: Repair, { addresses, destructive }: Change): boolean {
  const isAllowed = (address: string): boolean => wanted.includes(address) || wrong.includes(address);
  return addresses.length > 0 ? addresses.every(isAllowed) : !destructive;
}
