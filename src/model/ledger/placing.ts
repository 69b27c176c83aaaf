import { shareAny } from '../addresses.js';
import { type Claim, meaningOf, REBUILD } from '../events.js';
import { HOUR } from '../time.js';
import { areForeign } from './machine.js';
import { inLedgerOrder, mayPrecede, SKEW } from './order.js';
import { isListed } from './sightings.js';

// Some claims belong elsewhere in the ledger than their time says. These rules move them.

/** A claim with no time comes after those that arrived before it, even if their sender's clock is fast. */
export function withUndatedInPlace(claims: Claim[]): Claim[] {
  const ahead = claims.filter((claim) => claim.dated && claim.time > claim.arrived);
  if (ahead.length === 0) return claims;
  let latest = 0;
  return claims
    .toSorted((a, b) => a.arrived - b.arrived || (a.id < b.id ? -1 : 1))
    .map((claim) => {
      if (meaningOf(claim) === 'sighting') return claim;
      if (claim.dated) latest = Math.max(latest, claim.time);
      return claim.dated || claim.time >= latest ? claim : { ...claim, time: latest };
    });
}

/**
 * A death with no time and no id that names the address from before the latest creations happened before them.
 * Takes and gives claims in ledger order. A death that turned out untrue ends nothing.
 */
export function withLateDeathsInPlace(claims: Claim[], isUntrue: (death: Claim) => boolean): Claim[] {
  /** Since the last death. */
  let births: Claim[] = [];
  const placed = claims.map((claim) => {
    const meaning = meaningOf(claim);
    if (meaning === 'birth') births.push(claim);
    if (meaning !== 'death' || claim.source === REBUILD || isUntrue(claim)) return claim;

    const own = births.findLastIndex(({ addresses }) => shareAny(addresses, claim.addresses));
    // One at an address that none of them has is some other machine's, and ends none of them.
    if (own < 0 && births.every((birth) => areForeign(birth, claim))) return claim;
    const next = own < 0 ? undefined : births[own + 1];
    births = next ? births.slice(own + 1) : [];
    const isLate = next && !claim.dated && areForeign(next, claim) && mayPrecede(claim, next);
    return isLate && !(claim.instanceId ?? next.instanceId) ? { ...claim, time: next.time - 1 } : claim;
  });
  return placed.sort(inLedgerOrder);
}

/**
 * The deaths that are dated before sexton first saw the host, while nothing shows the machine that it saw to be
 * another. A list shows the dead too, so in its place such a death would make a successor of its own ghost.
 */
export function deathsBeforeFirstSighting(claims: Claim[]): Claim[] {
  const late = claims.filter((claim) => meaningOf(claim) === 'death' && claim.arrived - claim.time > SKEW);
  if (late.length === 0) return [];
  const sightings = claims.filter((claim) => meaningOf(claim) === 'sighting' && !claim.report?.tentative);
  const firstSeen = firstArrivalOf(sightings);
  const firstBorn = firstArrivalOf(claims.filter((claim) => meaningOf(claim) === 'birth'));
  return late
    .filter(({ arrived }) => firstSeen <= arrived && arrived < firstBorn)
    .filter((death) =>
      sightings.every((sighting) => sighting.arrived > death.arrived || mayShowTheDead(sighting, death)),
    );
}

function firstArrivalOf(claims: Claim[]): number {
  return claims.reduce((first, { arrived }) => Math.min(first, arrived), Number.POSITIVE_INFINITY);
}

/** Within an hour, the ledger places a list or a dated sighting by its own rules. */
function mayShowTheDead(sighting: Claim, death: Claim): boolean {
  return (
    sighting.time - death.time > (sighting.dated || isListed(sighting) ? HOUR : SKEW) &&
    !areForeign(sighting, death) &&
    !(sighting.instanceId && death.instanceId)
  );
}

/** Where a death belongs that an operator has released in spite of a restore: after it, and before any successor. */
export function timeAfterRestore(death: Claim, restore: Claim, claims: Claim[]): number {
  const births = claims.filter((claim) => meaningOf(claim) === 'birth' && claim.time > restore.time);
  return Math.max(restore.time + 1, Math.min(death.arrived, ...births.map(({ time }) => time - 1)));
}
