import type { Claim } from '../events.js';
import { isEc2Id } from '../ids.js';
import { HOUR } from '../time.js';
import {
  areForeign,
  describeMachine,
  hasOtherIdFromSource,
  type Life,
  lastDeathOf,
  seenAddressesOf,
  sharesAddress,
} from './machine.js';
import type { MachineIndex } from './machine-index.js';
import { LATENESS, SKEW } from './order.js';

type BirthMatch =
  | { kind: 'new' }
  /** A restart if the machine lives, and old news if it does not. */
  | { kind: 'known'; life: Life }
  | { kind: 'doubt'; reason: string; fits: Life[] };

/** Which machine does this birth mean? By instance id, then by address, then by time. */
export function matchBirth(birth: Claim, machineIndex: MachineIndex): BirthMatch {
  const known = machineIndex.withIdOf(birth);
  if (known?.retired === null || (known && birth.listed)) return { kind: 'known', life: known };
  if (known) return matchAfterDeath(birth, known);

  const holders = machineIndex.holdersOpenTo(birth).filter((life) => !isUnannouncedPredecessor(life, birth));
  const sharing = holders.findLast((life) => sharesAddress(life, birth));
  if (sharing) return { kind: 'known', life: sharing };

  if (birth.instanceId === undefined) return matchWithoutId(birth, holders, machineIndex);

  // Nothing ties a new id to a machine that another source knows by another.
  const [anonymous, ...others] = holders.filter((life) => life.instanceIds.length === 0);
  return anonymous && others.length === 0 ? { kind: 'known', life: anonymous } : { kind: 'new' };
}

function matchWithoutId(birth: Claim, holders: Life[], machineIndex: MachineIndex): BirthMatch {
  const [holder, ...others] = holders;
  if (!holder) return { kind: 'new' };

  const predecessor = machineIndex.deadWithAddressOf(birth);
  // Only a recent one's creation can still be on its way. Otherwise the address has simply come round again.
  if (predecessor && birth.time - LATENESS <= (predecessor.retired ?? 0) + SKEW) {
    const reason = `it has no instance id, and the address of ${describeMachine(predecessor)}, which is retired`;
    return { kind: 'doubt', reason, fits: [predecessor] };
  }
  if (others.length > 0) {
    const reason = `it has no instance id, and ${holders.length} machines hold the name`;
    return { kind: 'doubt', reason, fits: holders };
  }
  return { kind: 'known', life: holder };
}

/** The id is a retired machine's: the platform has reused it, or this is an old message come again. */
function matchAfterDeath(birth: Claim, life: Life): BirthMatch {
  const death = lastDeathOf(life);
  const end = death ?? life.replacedBy ?? birth;
  const isOldNews = birth.dated ? birth.time <= end.time : birth.arrived < end.arrived;
  const mayBeRebuild =
    death?.time === birth.time && (areForeign(life, birth) || (life.born ?? birth.time) < birth.time);
  if (isOldNews && !mayBeRebuild) return { kind: 'known', life };

  const doubt = (why: string): BirthMatch => ({
    kind: 'doubt',
    reason: `${describeMachine(life)} is retired, and ${why}`,
    fits: [life],
  });
  if (!birth.dated && !birth.inOrder) return doubt('with no time this may be its old creation sent again');
  if (mayBeRebuild) return doubt('this is dated at the very instant of its death');
  if (birth.nameless && birth.label === undefined)
    return doubt('with no name this may be another host that has its id now');
  if (!death) return doubt('this would replace the machine that replaced it');
  return { kind: 'new' };
}

/** The holders that a machine's first birth shows to be gone, if its source has unique names or a witness agrees. */
export function rivalsOf(birth: Claim, machineIndex: MachineIndex): Life[] {
  const wasBornEarlier = (life: Life): boolean => !birth.dated || (life.born ?? 0) < birth.time;
  return machineIndex.holders.filter(
    (life) =>
      (hasOtherIdFromSource(life, birth) && wasBornEarlier(life)) || isUnannouncedPredecessor(life, birth),
  );
}

/**
 * A machine that was there before sexton is known only by sightings. One that is another EC2 instance is not the
 * new machine. Nor is one at other addresses, unless it has only just signed in: that may be the new one behind NAT.
 */
function isUnannouncedPredecessor(life: Life, birth: Claim): boolean {
  const [first] = life.sightings;
  if (!first || life.claims.length > 0 || life.instanceIds.includes(birth.instanceId ?? '')) return false;
  if (isEc2Id(birth.instanceId) && life.instanceIds.some(isEc2Id)) return true;

  const isEstablished =
    birth.time - first.time > HOUR || life.sightings.every(({ activeAt }) => activeAt === undefined);
  return isEstablished && areForeign({ addresses: seenAddressesOf(life) }, birth);
}
