import { type Claim, isClaim, isEvidence, meaningOf, REBUILD, SWEEP } from './events.js';
import { type HostRecord, ledgerOf, statusOf } from './host.js';
import { mayBeRebuild } from './ledger/deaths.js';
import type { Ledger } from './ledger/fold.js';
import { deathsOf, type Life } from './ledger/machine.js';
import { earliestOf } from './ledger/order.js';
import { isOpen } from './results.js';

/** A reason to ask whether a new machine has come in the holder's place, where no instance id says so. */
export interface Suspicion {
  /** If so, the holder was gone by then. */
  time: number;
  signs: NonNullable<Claim['signs']>;
}

/** For a creation that the ledger reads as a restart. */
export function suspicionAfterCreation(
  host: HostRecord,
  ledger: Ledger,
  creation: Claim,
  bootWindow: number,
): Suspicion | undefined {
  const holder = soleHolder(ledger);
  if (!holder?.claims.includes(creation) || !mayStartAnother(holder, creation)) return undefined;
  const hasNewcomer = suspicionsOf(holder, ledger).some(({ time }) => creation.time - time <= bootWindow);
  if (!hasNewcomer && !mayBeRebuild(holder, creation)) return undefined;
  return unlessRaised(host, ledger, holder, { time: creation.time - 1, signs: { creation: creation.id } });
}

/**
 * For a machine's first creation. A system may have an entry of a predecessor that nobody announced, alive or dead,
 * unless the ledger has seen this machine there or is still cleaning up after the last one.
 */
export function suspicionOfStranger(host: HostRecord, ledger: Ledger, id: string): Suspicion | undefined {
  const holder = soleHolder(ledger);
  const [creation] = holder?.claims ?? [];
  if (!holder || creation?.id !== id || !isSendersCreation(creation)) return undefined;
  if (holder.sightings.some(({ report }) => !report?.tentative)) return undefined;

  const { predecessor } = holder;
  const ends = predecessor ? [...deathsOf(predecessor), ...(predecessor.replacedBy ? [creation] : [])] : [];
  const isRaised = host.events.filter(isClaim).some(({ signs }) => signs?.creation === id);
  if (isRaised || ends.some((end) => isOpen(statusOf(host, end)))) return undefined;
  return { time: creation.time - 1, signs: { creation: id } };
}

/** For a sighting of a key or an ID that may not be the holder's. */
export function suspicionAfterSighting(
  host: HostRecord,
  id: string,
  bootWindow: number,
): Suspicion | undefined {
  const ledger = ledgerOf(host);
  const holder = soleHolder(ledger);
  const interpretation = ledger.interpretations.get(id);
  if (!holder || !interpretation || interpretation.lives.some((life) => life !== holder)) return undefined;
  const { time, report, system } = interpretation.claim;
  if (interpretation.lives.length > 0 && !report?.tentative) return undefined;

  const creation = holder.claims.findLast(
    (claim) => mayStartAnother(holder, claim) && Math.abs(claim.time - time) <= bootWindow,
  );
  // A machine that has just been announced, and has no entry yet, is itself the newcomer.
  const hasEntry = holder.sightings.some((own) => own.system === system && !own.report?.tentative);
  if (!creation && !hasEntry && time - (holder.born ?? 0) <= bootWindow) return undefined;
  const signs = { creation: creation?.id, sighting: id };
  return unlessRaised(host, ledger, holder, { time: (creation?.time ?? time) - 1, signs });
}

/** Long before this creation, an earlier one of the machine raised a suspicion, and no system has seen it sign in since. */
export function mayBeLockedOut(life: Life, creation: Claim, host: HostRecord): boolean {
  const answered = host.events.filter(isEvidence).flatMap(({ targets }) => targets);
  const isUnanswered = ({ id, signs, time }: Claim): boolean =>
    time < earliestOf(creation) &&
    life.claims.some((own) => own.id === signs?.creation) &&
    !answered.includes(id) &&
    !life.sightings.some(({ report, activeAt = 0 }) => !report?.tentative && activeAt > time);
  return host.events.filter(isClaim).some(isUnanswered);
}

function soleHolder({ holders }: Ledger): Life | undefined {
  return holders.length === 1 ? holders[0] : undefined;
}

/** A sender's creation that came after the machine was there, with no id that ties the two. */
function mayStartAnother(life: Life, claim: Claim): boolean {
  if (!isSendersCreation(claim)) return false;
  const wasThere = [...life.claims, ...life.sightings].some(
    ({ time, report }) => time < claim.time && !report?.tentative,
  );
  return wasThere && (claim.instanceId === undefined || life.identifiedBy.includes(claim));
}

function isSendersCreation(claim: Claim): boolean {
  return meaningOf(claim) === 'birth' && claim.source !== SWEEP && !claim.listed && !claim.completes;
}

/** One at a time, since a creation that is sent again is no second rebuild. */
function unlessRaised(
  host: HostRecord,
  ledger: Ledger,
  holder: Life,
  suspicion: Suspicion,
): Suspicion | undefined {
  const { creation, sighting } = suspicion.signs;
  const covers = (earlier: Claim): boolean => {
    const { signs = {} } = earlier;
    if (signs.creation === creation && signs.sighting === sighting) return true;
    const status = statusOf(host, earlier);
    return creation === undefined ? isOpen(status) : signs.creation !== undefined && status === 'pending';
  };
  return suspicionsOf(holder, ledger).some(covers)
    ? undefined
    : { ...suspicion, signs: { creation, sighting, holder: firstEventOf(holder)?.id } };
}

function firstEventOf({ claims, sightings }: Life): Claim | undefined {
  return [...claims.slice(0, 1), ...sightings.slice(0, 1)].sort((a, b) => a.time - b.time)[0];
}

/** Those since the machine's start, whatever became of them. */
function suspicionsOf(life: Life, { interpretations }: Ledger): Claim[] {
  const start = firstEventOf(life)?.time ?? 0;
  return [...interpretations.values()]
    .map(({ claim }) => claim)
    .filter(({ source, time }) => source === REBUILD && time >= start);
}
