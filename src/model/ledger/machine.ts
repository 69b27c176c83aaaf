import { shareAny } from '../addresses.js';
import { type Claim, meaningOf } from '../events.js';

/** One life under a host's name, as handlers see it. */
export interface Machine {
  instanceIds: string[];
  /** As last announced. Empty means unknown, not none. */
  addresses: string[];
  /** Announced earlier in its life, and since given up. */
  formerAddresses: string[];
  /** When it got its present addresses. */
  addressedAt: number | null;
  born: number | null;
  retired: number | null;
  /** It counts as living, but a death that may be its own is in doubt. Spare its entries, and write none. */
  suspect: boolean;
}

/** A machine, with the claims that made it what it is. */
export interface Life extends Machine {
  /** Its own births and deaths, in order. */
  claims: Claim[];
  /** The first claim to carry each of its ids, from each source. */
  identifiedBy: Claim[];
  addressedBy?: Claim;
  /** The birth of the machine that took its name. */
  replacedBy?: Claim;
  /** A birth, itself in doubt, that says that it lives again after its death. */
  contestedBy?: Claim;
}

export function allAddressesOf(machine: Machine): string[] {
  return [...machine.addresses, ...machine.formerAddresses];
}

export function deathsOf(life: Life): Claim[] {
  return life.claims.filter((claim) => meaningOf(claim) === 'death');
}

/** Two ids from one source are two machines. */
export function hasOtherIdFromSource(life: Life, claim: Claim): boolean {
  if (claim.instanceId === undefined || life.instanceIds.includes(claim.instanceId)) return false;
  return life.identifiedBy.some(({ source }) => source === claim.source);
}

/** Both name addresses, and none is common to them. */
export function areForeign(some: { addresses: string[] }, other: { addresses: string[] }): boolean {
  return (
    some.addresses.length > 0 && other.addresses.length > 0 && !shareAny(some.addresses, other.addresses)
  );
}

export function sharesAddress(life: Life, claim: Claim): boolean {
  return shareAny(life.addresses, claim.addresses);
}

export function describeMachine(machine: Machine): string {
  return machine.instanceIds[0] ?? machine.addresses[0] ?? 'a machine with no id or address';
}
