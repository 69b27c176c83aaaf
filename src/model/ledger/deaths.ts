import { shareAny } from '../addresses.js';
import { type Claim, meaningOf, OPERATOR, SWEEP } from '../events.js';
import {
  areForeign,
  deathsOf,
  describeMachine,
  hasOtherIdFromSource,
  type Life,
  lastDeathOf,
  seenAddressesOf,
  sharesAddress,
} from './machine.js';
import type { MachineIndex } from './machine-index.js';
import { earliestOf, isRepeat, LATENESS, mayPrecede, SKEW } from './order.js';

/** Whether a creation is known to have found no other machine's value at its name. */
export type FoundVacant = (birth: Claim) => boolean;

export interface DeathMatch {
  /** The machines that it fits. None means one that the ledger never knew. */
  fits: Life[];
  by: 'id' | 'twin' | 'address' | 'time' | 'inventory';
  /** A holder that only its address rules out. It may have moved, and nobody said so. */
  rival?: Life;
  /** It names the address of a machine that died long ago, and a holder may have that address now. */
  mayBeReplay?: boolean;
}

/** Which machine does this death or drop mean? By instance id, then by address, then by time. */
export function matchDeath(death: Claim, machineIndex: MachineIndex): DeathMatch {
  // No inventory has the name, so nobody holds it.
  if (death.source === SWEEP && machineIndex.holders.length > 0)
    return { fits: [...machineIndex.holders], by: 'inventory' };

  const known = machineIndex.withIdOf(death) ?? machineIndex.withMarkOf(death);
  // Where only deaths are announced, nothing but its address shows that the platform has reused an id.
  const end = known && areForeign(known, death) ? lastDeathOf(known) : undefined;
  const isReused = end !== undefined && death.time > end.time;
  if (known && !isReused) return { fits: [known], by: 'id' };
  if (end && mayPrecede(death, end)) return { fits: [], by: 'id' };

  const twin = machineIndex
    .deadAtTimeOf(death)
    .find((life) => !hasOtherIdFromSource(life, death) && !areForeign(life, death));
  if (twin) return { fits: [twin], by: 'twin' };

  const holders = machineIndex.holdersOpenTo(death).filter((life) => !isPlainlyAnother(life, death));
  const sharing = holders.filter((life) => sharesAddress(life, death));
  if (sharing.length > 0) return { fits: sharing, by: 'address' };

  // A vacant name can die again at the same address, and without an id nothing says that it did not.
  const mayBeNew = machineIndex.holders.length === 0 && death.instanceId === undefined;
  const predecessor = mayBeNew ? undefined : machineIndex.deadWithAddressOf(death);
  if (predecessor && mayStillMean(death, predecessor)) return { fits: [predecessor], by: 'address' };

  // A dead machine's address may be in an old death that has come again, so it never leads to a holder.
  if (predecessor && holders.length > 0)
    return { fits: [], by: 'time', rival: holders[0], mayBeReplay: true };
  const rival = holders.length === 0 ? holderThatMayHaveMoved(death, machineIndex) : undefined;
  return { fits: holders, by: 'time', rival };
}

/** Addresses come round again, so a death long after a machine's own looks at the systems afresh. */
function mayStillMean(death: Claim, predecessor: Life): boolean {
  const last = lastDeathOf(predecessor);
  return death.instanceId !== undefined || !last || !isLongAfter(death, last.time);
}

/** Too long for the two to be reports of one death. */
function isLongAfter(death: Claim, earlier: number): boolean {
  return death.time - earlier > LATENESS + SKEW;
}

/**
 * A sender says that the name's last machine has died, long after its first death. That one may have been untrue, or
 * the platform has reused the id.
 */
export function diesAgain(death: Claim, life: Life, { lives, holders }: MachineIndex): boolean {
  if (life.retired === null || holders.length > 0 || life !== lives.at(-1)) return false;
  return death.source !== OPERATOR && death.source !== SWEEP && isLongAfter(death, life.retired);
}

/** The sole holder, if it has had the name for so long that the death is no predecessor's. */
function holderThatMayHaveMoved(
  death: Claim,
  { holders: [holder, ...others] }: MachineIndex,
): Life | undefined {
  if (!holder || others.length > 0 || death.instanceId !== undefined || death.sharedNames) return undefined;
  const { born, formerAddresses } = holder;
  // What was read as a restart may have been a rebuild.
  const isPredecessors = shareAny(formerAddresses, death.addresses);
  return !isPredecessors && isLongAfter(death, born ?? 0) ? holder : undefined;
}

/** An address that a machine reported itself may be one of several, so it rules out only together with its id. */
function isPlainlyAnother(life: Life, death: Claim): boolean {
  if (areForeign(life, death)) return true;
  const idsDiffer = death.instanceId !== undefined && life.instanceIds.length > 0;
  return idsDiffer && life.addresses.length === 0 && areForeign({ addresses: seenAddressesOf(life) }, death);
}

/** Why a death cannot be pinned on the living machine that it fits, if it cannot. */
export function doubtAbout(
  death: Claim,
  { fits, by }: DeathMatch,
  machineIndex: MachineIndex,
  foundVacant: FoundVacant,
): string | undefined {
  const [life] = fits;
  if (!life || life.retired !== null || by === 'inventory') return undefined;
  if (fits.length > 1)
    return `it fits ${fits.length} living machines: ${fits.map(describeMachine).join(', ')}`;
  if (by === 'id' && mayBeNamesake(life, death))
    return `only another source announced ${death.instanceId} under this name, and may count its own machines`;

  const hasOtherId = by !== 'id' && death.instanceId !== undefined && life.instanceIds.length > 0;
  // A successor may report its predecessor's address, so only an announced one ties two ids together.
  if (hasOtherId && (by === 'time' || life.claims.length === 0))
    return `the name is held by ${describeMachine(life)}, and nothing shows that to be the same machine`;

  return mayBePredecessors(death, life, by, machineIndex, foundVacant)
    ? `it may have happened before ${describeMachine(life)} took the name`
    : undefined;
}

/** The death may be older than the machine that it fits, and nothing that it says rules an earlier machine out. */
function mayBePredecessors(
  death: Claim,
  life: Life,
  by: DeathMatch['by'],
  machineIndex: MachineIndex,
  foundVacant: FoundVacant,
): boolean {
  const { startedBy } = life;
  if (!startedBy || !mayPrecede(death, startedBy)) return false;
  const mayMean = (earlier: Life | undefined): boolean =>
    earlier !== undefined &&
    !hasOtherIdFromSource(earlier, death) &&
    !deathsOf(earlier).some((own) => areDistinct(own, death));

  if (by === 'id') return mayMean(machineIndex.formerlyWithIdOf(death));
  if (rebuildAfter(death, life)) return true;
  const { predecessor } = life;
  if (by !== 'address') return predecessor ? mayMean(predecessor) : !isWholeHistory(life, death, foundVacant);

  // What its creation found at the name shows a machine in between, at an address that the ledger cannot know.
  const [birth] = life.claims;
  const followsStranger = birth !== undefined && birth.arrived <= death.arrived && !foundVacant(birth);
  if (followsStranger && mayMean(predecessor)) return true;
  return mayMean(predecessor?.addresses.length === 0 ? predecessor : machineIndex.deadWithAddressOf(death));
}

/** A first trial: one creation, which found nothing else at the name, and then this death. */
function isWholeHistory({ claims }: Life, death: Claim, foundVacant: FoundVacant): boolean {
  const [first] = claims;
  if (!first) return true;
  const isOneCreation = claims.every((claim) => claim === first || claim.completes || isRepeat(first, claim));
  if (!isOneCreation) return false;
  // What two dated claims mean must not turn on which of them arrived first.
  const earlier = claims.filter(({ dated, arrived }) => !(dated && death.dated) && arrived <= death.arrived);
  return earlier.length > 0 && earlier.every(foundVacant);
}

/** The ledger reads this creation as a restart, but no id shows that it is not a new machine's. */
export function mayBeRebuild(life: Life, birth: Claim): boolean {
  if (meaningOf(birth) !== 'birth') return false;
  const firstSeen = life.sightings[0]?.time ?? birth.time;
  const wasThere = (life.born ?? birth.time) < birth.time || firstSeen < birth.time - LATENESS;
  return wasThere && (birth.instanceId === undefined || life.identifiedBy[0] === birth);
}

/** The latest creation by which a successor may have taken the name, after this death. */
export function rebuildAfter(death: Claim, life: Life): Claim | undefined {
  return life.claims.findLast((birth) => mayPrecede(death, birth) && mayBeRebuild(life, birth));
}

/** The death names an address that came only with this creation, or the machine has signed in since as it did before. */
export function outlivedCreation(death: Claim, birth: Claim, { claims, sightings }: Life): boolean {
  const earlier = [
    ...claims.slice(0, claims.indexOf(birth)),
    ...sightings.filter(({ time }) => time < birth.time),
  ];
  const before = { addresses: earlier.flatMap(({ addresses }) => addresses) };
  const namesNewAddress = shareAny(death.addresses, birth.addresses) && areForeign(before, death);
  const spansIt = ({ time, activeAt = 0, report }: Claim): boolean =>
    report?.mark !== undefined && !report.tentative && time < earliestOf(birth) && activeAt > birth.time;
  // At its own address, a predecessor may go on signing in for a while.
  return namesNewAddress || (!areForeign(before, birth) && sightings.some(spansIt));
}

/** Why a drop may be about an earlier machine. A system's own report is void anyway while it has the new one. */
export function doubtAboutDrop(
  drop: Claim,
  { fits, by }: DeathMatch,
  machineIndex: MachineIndex,
): string | undefined {
  const newer = fits.find((life) => {
    const followsClosely = (life.predecessor?.retired ?? 0) + SKEW >= earliestOf(drop);
    const hasEarlier = life.retired === null && (followsClosely || rebuildAfter(drop, life));
    return hasEarlier && !drop.report && mayBePredecessors(drop, life, by, machineIndex, () => true);
  });
  return newer && `it may have happened before ${describeMachine(newer)} took the name`;
}

/** For a death that fits nobody: why it may be the last one over again, if it may. */
export function doubtAboutRepeat(
  death: Claim,
  { mayBeReplay }: DeathMatch,
  { lastDeath }: MachineIndex,
): string | undefined {
  if (!lastDeath || death.source === SWEEP) return undefined;
  if (mayBeReplay)
    return "it may repeat an earlier death at this address, and then what is there is a new machine's";
  const { claim, life } = lastDeath;
  const isAnother = areDistinct(claim, death) || hasOtherIdFromSource(life, death) || areForeign(life, death);
  return !isAnother && mayPrecede(death, claim)
    ? "it may repeat the death before it, and then what is at the name is a new machine's"
    : undefined;
}

/** One sender's id is stored only once, so two deaths that each had one are two deaths. */
function areDistinct(some: Claim, other: Claim): boolean {
  return some.source === other.source && (other.inOrder ?? (some.hasSenderId && other.hasSenderId) ?? false);
}

/** The latest restore that a death is older than, though it arrived afterwards. */
export function restoreOverruling(death: Claim, revivals: Claim[]): Claim | undefined {
  return revivals.findLast(({ time, arrived }) => death.time < time && death.arrived >= arrived);
}

/** The script that caused an accident may well send its events again, after the operator has undone them. */
export function doubtAfterRestore(death: Claim, { fits }: DeathMatch, revivals: Claim[]): string | undefined {
  if (fits.some((life) => life.retired !== null)) return undefined;
  return restoreOverruling(death, revivals) && 'it is dated before an operator restored the machine';
}

/** Two clusters can each have a machine 101. An event with no name does not say which it means. */
function mayBeNamesake(life: Life, death: Claim): boolean {
  if (!death.nameless || life.retired !== null || life.claims.length === 0) return false;
  const isFromElsewhere = life.claims.every(({ source }) => source !== death.source);
  return isFromElsewhere && (/^\d{1,9}$/.test(death.instanceId ?? '') || areForeign(life, death));
}
