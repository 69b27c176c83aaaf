import { isHostAddress, shareAny } from '../addresses.js';
import { type Claim, meaningOf } from '../events.js';
import { earliestOf } from './order.js';

/** One life under a host's name, as handlers see it. */
export interface Machine {
  instanceIds: string[];
  /** As last announced. Empty means unknown, not none. */
  addresses: string[];
  /** Announced earlier in its life, and since given up. */
  formerAddresses: string[];
  /** The loopback, link-local and such addresses that it announced. They show nothing of which machine it is. */
  local?: Pick<Machine, 'addresses' | 'formerAddresses'>;
  /** When it got its present addresses. */
  addressedAt: number | null;
  /** The span of time in which it last said that it has them. */
  announced?: { earliest: number; latest: number };
  /** All that it has reported to a system. They tell whose an entry is, and are never written anywhere. */
  seenAddresses?: string[];
  /** The ledger knows of an earlier machine under its name. */
  hasPredecessor?: boolean;
  born: number | null;
  retired: number | null;
  /** It counts as living, but a death that may be its own is in doubt. Spare its entries, and write none. */
  suspect: boolean;
}

/** A machine, with the claims that made it what it is. */
export interface Life extends Machine {
  /** Its own births and deaths, in order. */
  claims: Claim[];
  sightings: Claim[];
  /** The sources that announce one of its ids, anywhere in the host's history. */
  knownTo: Set<string>;
  /** The first claim to carry each of its ids, from each source. */
  identifiedBy: Claim[];
  addressedBy?: Claim;
  /** The latest claim that may be its start: a creation or, failing that, its first sighting. */
  startedBy?: Claim;
  /** The machine that came before it under the name. */
  predecessor?: Life;
  /** The birth of the machine that took its name. */
  replacedBy?: Claim;
  /** Its first death that came too long after `retired` to be a report of that one. */
  secondDeath?: Claim;
  /** A birth, itself in doubt, that says that it lives again after its death. */
  contestedBy?: Claim;
}

export function unknownMachine(): Machine {
  return {
    instanceIds: [],
    addresses: [],
    formerAddresses: [],
    addressedAt: null,
    born: null,
    retired: null,
    suspect: false,
  };
}

export function allAddressesOf(machine: Pick<Machine, 'addresses' | 'formerAddresses'>): string[] {
  return [...machine.addresses, ...machine.formerAddresses];
}

/** An entry need not follow a restart, so it may be a machine's at any address that the machine has had. */
export function mayHaveHad(machine: Machine, addresses: string[]): boolean {
  return machine.addresses.length === 0 || shareAny(allAddressesOf(machine), addresses);
}

export function deathsOf(life: Life): Claim[] {
  return life.claims.filter((claim) => meaningOf(claim) === 'death');
}

export function lastDeathOf(life: Life): Claim | undefined {
  return life.claims.findLast((claim) => meaningOf(claim) === 'death');
}

/** Two ids from one source are two machines. */
export function hasOtherIdFromSource(life: Life, claim: Claim): boolean {
  if (claim.instanceId === undefined || life.instanceIds.includes(claim.instanceId)) return false;
  return life.knownTo.has(claim.source);
}

/** Both name addresses, and none is common to them. */
export function areForeign(some: { addresses: string[] }, other: { addresses: string[] }): boolean {
  return (
    some.addresses.length > 0 && other.addresses.length > 0 && !shareAny(some.addresses, other.addresses)
  );
}

export function sharesAddress(life: Life, claim: Claim): boolean {
  return (
    claim.addresses.length > 0 &&
    [life, ...life.sightings].some(({ addresses }) => shareAny(addresses, claim.addresses))
  );
}

/** Self-reported. They help to tell which machine an event means, and are never written anywhere. */
export function seenAddressesOf(life: Life): string[] {
  return life.sightings.flatMap(({ addresses }) => addresses);
}

/** All that shows it is a key that was offered, which anyone can do. */
export function hasOnlyKnocked({ born, claims, sightings }: Life): boolean {
  return born === null && claims.length === 0 && sightings.every(({ report }) => report?.tentative);
}

/** An event by which to name a machine in a decision, as machines have no ids of ours. */
export function anchorOf(life: Life): string | undefined {
  return (life.claims[0] ?? life.sightings[0])?.id;
}

export function hasAnchorIn(life: Life, ids: readonly string[]): boolean {
  if (ids.length === 0) return false;
  const isAnchor = ({ id }: Claim): boolean => ids.includes(id);
  return life.claims.some(isAnchor) || life.sightings.some(isAnchor);
}

export function describeMachine(machine: Machine): string {
  return machine.instanceIds[0] ?? machine.addresses[0] ?? 'a machine with no id or address';
}

/** Any machine may have 127.0.0.1 or fe80::1, so no rule that compares addresses gets to see them. */
export function withLocalAddressesApart(claim: Claim): Claim {
  if (claim.addresses.every(isHostAddress)) return claim;
  return {
    ...claim,
    addresses: claim.addresses.filter(isHostAddress),
    localAddresses: claim.addresses.filter((address) => !isHostAddress(address)),
  };
}

/** They are kept only because DNS may have records of them. A claim with no address at all changes nothing. */
export function noteLocalAddresses(life: Life, claim: Claim): void {
  const { localAddresses = [] } = claim;
  if (localAddresses.length === 0 && (!life.local || claim.addresses.length === 0)) return;
  const before = life.local ? allAddressesOf(life.local) : [];
  life.local = {
    addresses: localAddresses,
    formerAddresses: before.filter((address) => !localAddresses.includes(address)),
  };
  if (life.retired === null && life.addresses.length === 0)
    life.announced = { earliest: earliestOf(claim), latest: claim.time };
}
