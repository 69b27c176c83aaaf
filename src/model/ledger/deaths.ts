import { shareAny } from '../addresses.js';
import { type Claim, meaningOf, OPERATOR, SWEEP } from '../events.js';
import { SECOND } from '../time.js';
import {
  areForeign,
  describeMachine,
  hasOtherIdFromSource,
  type Life,
  seenAddressesOf,
  sharesAddress,
} from './machine.js';
import type { Roll } from './roll.js';

/** How far two senders' clocks may differ. */
export const SKEW = 60 * SECOND;

export interface DeathMatch {
  /** The machines that it fits. None means one that the ledger never knew. */
  fits: Life[];
  by: 'id' | 'twin' | 'address' | 'time' | 'inventory';
}

/** Which machine does this death or drop mean? By instance id, then by address, then by time. */
export function matchDeath(death: Claim, roll: Roll): DeathMatch {
  // No inventory has the name, so nobody holds it.
  if (death.source === SWEEP && roll.holders.length > 0) return { fits: [...roll.holders], by: 'inventory' };

  const known = roll.withIdOf(death) ?? roll.withMarkOf(death);
  if (known) return { fits: [known], by: 'id' };

  const twin = roll
    .deadAtTimeOf(death)
    .find((life) => !hasOtherIdFromSource(life, death) && !areForeign(life, death));
  if (twin) return { fits: [twin], by: 'twin' };

  const holders = roll.holdersOpenTo(death).filter((life) => !isPlainlyAnother(life, death));
  const sharing = holders.filter((life) => sharesAddress(life, death));
  if (sharing.length > 0) return { fits: sharing, by: 'address' };

  // A vacant name can die again at the same address, and without an id nothing says that it did not.
  const mayBeNew = roll.holders.length === 0 && death.instanceId === undefined;
  const predecessor = mayBeNew ? undefined : roll.deadWithAddressOf(death);
  if (predecessor) return { fits: [predecessor], by: 'address' };

  return { fits: holders, by: 'time' };
}

/** An address that a machine reported itself may be one of several, so it rules out only together with its id. */
function isPlainlyAnother(life: Life, death: Claim): boolean {
  if (areForeign(life, death)) return true;
  const idsDiffer = death.instanceId !== undefined && life.instanceIds.length > 0;
  return idsDiffer && life.addresses.length === 0 && areForeign({ addresses: seenAddressesOf(life) }, death);
}

/** Why a death cannot be pinned on one machine, if it cannot. */
export function doubtAbout(
  death: Claim,
  { fits, by }: DeathMatch,
  roll: Roll,
  birthsNear: BirthsNear,
): string | undefined {
  const [life] = fits;
  if (life && by === 'id' && mayBeNamesake(life, death)) {
    return `only another source announced ${death.instanceId} under this name, and may count its own machines`;
  }
  if (by === 'id' || by === 'twin' || by === 'inventory') return undefined;
  if (fits.length > 1)
    return `it fits ${fits.length} living machines: ${fits.map(describeMachine).join(', ')}`;

  const isOnlySighted = life?.claims.length === 0 && life.retired === null;
  if (death.instanceId !== undefined && isOnlySighted && life.instanceIds.length > 0) {
    return `a machine that calls itself ${describeMachine(life)} was seen under the name, and may be a successor`;
  }
  if (death.instanceId !== undefined && by === 'time') {
    if (!life) return undefined;
    if (life.instanceIds.length > 0) {
      return `the name is held by ${describeMachine(life)}, and no address shows that to be the same machine`;
    }
  }
  if (life && by === 'time' && isOvertakenBirth(life, death)) {
    return 'the machine that it would mean was announced only afterwards, and may be its successor';
  }
  if (death.source === OPERATOR) return undefined;

  const lastClaim = life?.retired === null ? life.claims.at(-1) : undefined;
  if (lastClaim && !lastClaim.dated && lastClaim.arrived > death.arrived) {
    return 'it is dated after a creation that arrived later than it did';
  }

  const rival = birthsNear(death).find((birth) =>
    life && by === 'address' ? contestsAddress(birth, death, life, roll) : !areForeign(birth, death),
  );
  return (
    rival && `it is within ${SKEW / SECOND} s of a creation dated by ${rival.source}, whose clock may differ`
  );
}

/** The script that caused an accident may well send its events again, after the operator has undone them. */
export function doubtAfterRestore(death: Claim, { fits }: DeathMatch, revivals: Claim[]): string | undefined {
  if (fits.some((life) => life.retired !== null)) return undefined;
  const isOverruled = revivals.some(({ time, arrived }) => death.time < time && death.arrived >= arrived);
  return isOverruled ? 'it is dated before an operator restored the machine' : undefined;
}

/** Two clusters can each have a machine 101. An event with no name does not say which it means. */
function mayBeNamesake(life: Life, death: Claim): boolean {
  if (!death.nameless || life.retired !== null || life.claims.length === 0) return false;
  const isFromElsewhere = life.claims.every(({ source }) => source !== death.source);
  return isFromElsewhere && (/^\d{1,9}$/.test(death.instanceId ?? '') || areForeign(life, death));
}

/** A rebuild's birth can be dated just before the undated death that made way for it, by a slow or coarse clock. */
function isOvertakenBirth({ claims: [birth] }: Life, death: Claim): boolean {
  if (!birth || death.dated || meaningOf(birth) !== 'birth') return false;
  return birth.arrived > death.arrived && death.time - birth.time <= SKEW;
}

/** An address decides by itself, unless two machines had it and so time must. */
function contestsAddress(birth: Claim, death: Claim, life: Life, roll: Roll): boolean {
  if (!shareAny(birth.addresses, death.addresses)) return false;
  const isOwn = life.claims.includes(birth) || life.instanceIds.some((id) => id === birth.instanceId);
  return !isOwn || roll.deadWithAddressOf(death) !== undefined;
}

export type BirthsNear = (death: Claim) => Claim[];

/** Finds the births that another source dated within `SKEW` of a death, before or after it. */
export function indexBirths(claims: Claim[]): BirthsNear {
  const slotOf = (claim: Claim): number => Math.floor(claim.time / SKEW);
  const slots = new Map<number, Claim[]>();
  for (const birth of claims.filter((claim) => claim.dated && meaningOf(claim) === 'birth')) {
    const slot = slots.get(slotOf(birth));
    if (slot) slot.push(birth);
    else slots.set(slotOf(birth), [birth]);
  }
  return (death) =>
    [-1, 0, 1]
      .flatMap((offset) => slots.get(slotOf(death) + offset) ?? [])
      .filter((birth) => birth.source !== death.source && Math.abs(birth.time - death.time) <= SKEW);
}
