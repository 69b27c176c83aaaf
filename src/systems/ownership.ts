import type { Subject } from '../contracts/witness.js';
import { areOfOneKind, shareAny } from '../model/addresses.js';
import type { Identity } from '../model/identities.js';
import { areComparableIds } from '../model/ids.js';
import { allAddressesOf } from '../model/ledger/machine.js';
import { LATENESS, SKEW } from '../model/ledger/order.js';
import { HOUR } from '../model/time.js';

/** Chef's and Puppet's agents run every half hour by default, so this allows for three runs that fail. */
export const RUNS_WITHIN = 2 * HOUR;

/** What a system can tell of the machine behind one of its entries. */
interface Clues {
  mark?: string;
  instanceId?: string;
  addresses: string[];
  /** When the entry was made. */
  enrolledAt?: number;
}

/**
 * What a machine wrote after this time shows that it lives. A write from before it last answered is no news. A sweep has
 * no time of death, only its own, so there a machine lives until its next write is overdue.
 */
export function lifeShowsAfter(subject: Subject, writesWithin: number): number {
  const { machine, statedTime = 0, aliveAt = 0, isUnlisted } = subject;
  const diedAt = machine.retired ?? Number.POSITIVE_INFINITY;
  return isUnlisted ? diedAt - writesWithin : Math.max(diedAt, statedTime, aliveAt) + SKEW;
}

/** An entry that was made after the death is not the dead machine's, unless that may itself have come after it. */
export function cameAfterDeath(
  enrolledAt: number,
  { machine, mayHaveSuccessor, earliest = 0 }: Subject,
): boolean {
  const { born, retired } = machine;
  const mayBeYounger = mayHaveSuccessor && born !== null && born + SKEW >= earliest;
  return !mayBeYounger && retired !== null && enrolledAt > retired + SKEW;
}

/**
 * Whether what shows life under the name is another machine than the one that is said to be dead.
 * That lets a clean-up go on, so whatever nothing tells apart counts as the machine itself.
 */
export function isAnotherMachine(
  { mark, instanceId, addresses, enrolledAt = 0 }: Clues,
  { marks, otherMarks }: Pick<Identity, 'marks' | 'otherMarks'>,
  subject: Subject,
): boolean {
  const { machine, holders = [], isProven, mayHaveSuccessor } = subject;
  // A restart brings new addresses too, so only the mark counts.
  if (subject.mayBeRebuilt) return mark !== undefined && marks.length > 0 && !marks.includes(mark);
  if (instanceId !== undefined) {
    const isHolders = holders.some(({ instanceIds }) => instanceIds.includes(instanceId));
    const isOwn = machine.instanceIds.includes(instanceId);
    // Where both have it, the platform has reused the id.
    if (isOwn !== isHolders) return isHolders;
    if (!isOwn && machine.instanceIds.some((id) => areComparableIds(id, instanceId))) return true;
  }

  const hasOwnMark = mark !== undefined && marks.includes(mark) && !otherMarks.includes(mark);
  if (!hasOwnMark && cameAfterDeath(enrolledAt, subject)) return true;
  const hasOtherMark = mark !== undefined && marks.length > 0 && !hasOwnMark;
  const announced = holders.filter(({ born }) => born !== null);
  // A running machine can be given a new key, so with no other machine known that takes more than a name.
  if (announced.length === 0) return hasOtherMark && (isProven === true || mayHaveSuccessor === true);

  const isAtOwnAddress = shareAny(addresses, allAddressesOf(machine));
  if (!isAtOwnAddress && announced.some((holder) => shareAny(addresses, holder.addresses))) return true;
  if (hasOwnMark || hasOtherMark) return hasOtherMark;

  if (announced.some(({ born }) => enrolledAt + SKEW >= (born ?? 0))) return true;
  const predatesHolders = announced.every(({ born }) => enrolledAt + LATENESS + SKEW < (born ?? 0));
  if (enrolledAt > 0 && predatesHolders) return false;
  if (isAtOwnAddress) return announced.some((holder) => shareAny(addresses, allAddressesOf(holder)));
  // A machine may report only its private address, and have been announced with its public one.
  return addresses.some((address) => allAddressesOf(machine).some((own) => areOfOneKind(own, address)));
}
