import { type Claim, isClaim, LOOKUP, meaningOf, WITNESS } from '../../model/events.js';
import type { HostRecord } from '../../model/host.js';
import { distinct, flatMap } from '../../model/lists.js';
import { type JournalledChange, type Result, toNote } from '../../model/results.js';
import type { Aftermath } from '../../store/leases.js';

interface EndedStep {
  handler: string;
  claims: string[];
  result: Result;
  journalled: JournalledChange[];
}

/** What a result means for the list of leftovers. Nothing, unless it ends a clean-up, a rebuild or a restore that was carried out. */
export function aftermathOf(
  host: HostRecord,
  { handler, claims, result, journalled }: EndedStep,
): Aftermath | undefined {
  const { status, changes, left } = result;
  if ((status !== 'done' && status !== 'partial') || handler === WITNESS || handler === LOOKUP)
    return undefined;
  const events = host.events.filter(isClaim);
  const claim = events.find(({ id }) => id === claims[0]);
  if (!claim) return undefined;

  const meaning = meaningOf(claim);
  if (meaning === 'restore') return { stays: [], gone: [], addresses: [] };
  // What the claim itself says need not be stored twice.
  const addresses = distinct(
    flatMap(journalled, (change) => change.addresses).filter((address) => !claim.addresses.includes(address)),
  );
  const mayBeRebuild =
    meaning === 'birth' &&
    (addresses.length > 0 || events.some((other) => other !== claim && isBirthOrDeath(other)));
  const isCleanUp = meaning === 'death' || claim.type === 'leftovers.removed' || mayBeRebuild;
  if (status === 'done' && !isCleanUp) return undefined;
  return {
    stays: status === 'partial' ? left.filter(({ isNoGhost }) => !isNoGhost).map(toNote) : [],
    gone: changes.map(({ key }) => key),
    addresses,
  };
}

export function isBirthOrDeath(claim: Claim): boolean {
  const meaning = meaningOf(claim);
  return meaning === 'birth' || meaning === 'death';
}
