import { shareAny } from '../addresses.js';
import type { Claim } from '../events.js';
import { allAddressesOf, areForeign, type Life, seenAddressesOf } from './machine.js';
import type { Roll } from './roll.js';

/**
 * Which machine does a sighting show? Sightings are self-reported, so they never retire or revive one, and one
 * that fits nobody stays a stranger's. `new` is only for a name that nobody holds.
 */
export function matchSighting(sighting: Claim, roll: Roll): Life | 'new' | 'stranger' {
  const known = roll.withIdOf(sighting) ?? roll.withMarkOf(sighting);
  if (known) return known;

  // A list still shows the dead, until they are cleaned. Anything that signs in is alive, and so someone else.
  const predecessor = sighting.activeAt === undefined ? roll.deadWithAddressOf(sighting) : undefined;
  const isPredecessors =
    predecessor !== undefined &&
    mayShow(sighting, predecessor) &&
    !idsDiffer(sighting, predecessor) &&
    !roll.holders.some((holder) => shareAny(holder.addresses, sighting.addresses));
  if (isPredecessors) return predecessor;

  if (roll.holders.length === 0) return 'new';
  // An id that is announced later is a successor's, who signed in ahead of its creation.
  if (roll.isAnnounced(sighting)) return 'stranger';

  const open = roll.holders.filter((holder) => mayShow(sighting, holder));
  const sharing = open.filter((holder) => shareAny(allAddressesOf(holder), sighting.addresses));
  const [holder, ...others] = sharing.length > 0 ? sharing : open;
  const isCertain =
    holder !== undefined && others.length === 0 && (sharing.length > 0 || roll.holders.length === 1);
  return isCertain ? holder : 'stranger';
}

/** A machine gets the first mark that a system shows in its life. A mark that was only offered does not count as first. */
function mayShow(sighting: Claim, life: Life): boolean {
  const addresses = [...allAddressesOf(life), ...seenAddressesOf(life)];
  if (idsDiffer(sighting, life) && areForeign({ addresses }, sighting)) return false;
  if (sighting.report?.mark === undefined) return true;

  const marked = life.sightings.filter(
    (other) => other.report?.mark !== undefined && isSameEntry(other, sighting),
  );
  return sighting.report.tentative ? marked.length === 0 : marked.every((other) => other.report?.tentative);
}

function idsDiffer({ instanceId }: Claim, life: Life): boolean {
  return instanceId !== undefined && life.instanceIds.length > 0 && !life.instanceIds.includes(instanceId);
}

function isSameEntry(a: Claim, b: Claim): boolean {
  return a.system === b.system && a.report?.spelling === b.report?.spelling;
}
