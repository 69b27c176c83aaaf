import {
  type Claim,
  type Evidence,
  isClaim,
  isDecision,
  isEvidence,
  type LedgerEvent,
  meaningOf,
} from '../events.js';
import { matchBirth, rivalsOf } from './births.js';
import { type BirthsNear, doubtAbout, doubtAfterRestore, indexBirths, matchDeath } from './deaths.js';
import { anchorOf, deathsOf, hasAnchorIn, type Life } from './machine.js';
import { inLedgerOrder, isRepeat } from './order.js';
import { Roll } from './roll.js';
import { laterOwnerOf, matchSighting } from './sightings.js';

/** What one claim turned out to mean, in the light of all the others. */
export type Reading =
  /** `rivals` would be replaced too, if a witness found them absent. */
  | { kind: 'birth'; lives: [Life]; replaced: Life[]; rivals: Life[] }
  | { kind: 'death' | 'drop' | 'sighting' | 'restore'; lives: Life[] }
  /** A death that changes nothing until a witness or an operator confirms it. */
  | { kind: 'unconfirmed'; lives: Life[] }
  /** It changes nothing until an operator decides. `lives` are the machines that it may mean. */
  | { kind: 'doubt'; lives: Life[]; reason: string }
  | { kind: 'inert'; lives: []; reason: string };

export type Entry = Reading & { claim: Claim };

export interface Ledger {
  /** Oldest first. */
  lives: Life[];
  holders: Life[];
  /** By claim id, in ledger order. */
  readings: Map<string, Entry>;
}

interface Rulings {
  discarded: Set<string>;
  confirmed: Map<string, string[]>;
  evidence: Map<string, Evidence>;
  /** The restores that brought a machine back. */
  revivals: Claim[];
}

const DISCARDED: Reading = { kind: 'inert', lives: [], reason: 'discarded by an operator' };

/** A host's machines. It depends on the set of events alone, so the order of arrival cannot matter. */
export function fold(events: readonly LedgerEvent[]): Ledger {
  const rulings = rulingsIn(events);
  const claims = events.filter(isClaim).sort(inLedgerOrder);
  const birthsNear = indexBirths(claims);
  const roll = new Roll(claims);

  function read(claim: Claim): Reading {
    const meaning = meaningOf(claim);
    if (meaning === 'birth') return readBirth(claim, roll, rulings);
    if (meaning === 'sighting') return readSighting(claim, roll);
    if (rulings.discarded.has(claim.id)) return DISCARDED;
    if (meaning === 'restore') return readRestore(claim, roll);
    if (meaning === 'drop') return { kind: 'drop', lives: matchDeath(claim, roll).fits };
    return readDeath(claim, roll, rulings, birthsNear);
  }

  const readings: Ledger['readings'] = new Map();
  let previous: Entry | undefined;
  for (const claim of claims) {
    const repeated = rulings.discarded.has(claim.id) ? undefined : readRepeat(claim, previous, roll);
    previous = { claim, ...(repeated ?? read(claim)) };
    readings.set(claim.id, previous);
  }
  for (const entry of readings.values()) claimStranger(entry, roll);
  return { lives: roll.lives, holders: roll.holders, readings };
}

/** How a release names the machines of a doubtful claim. */
export function confirmationOf(doubt: Reading): string[] {
  return doubt.lives.flatMap((life) => anchorOf(life) ?? []);
}

function rulingsIn(events: readonly LedgerEvent[]): Rulings {
  const decisions = events.filter(isDecision).sort((a, b) => (a.id < b.id ? -1 : 1));
  const discards = decisions.filter(({ type }) => type === 'operator.discard');
  const claims = events.filter(isClaim);
  const restored = claims.flatMap(({ restores = [] }) => restores);
  return {
    discarded: new Set([...discards.flatMap(({ targets }) => targets), ...restored]),
    confirmed: new Map(decisions.flatMap(({ confirms }) => Object.entries(confirms ?? {}))),
    evidence: new Map(
      events.filter(isEvidence).flatMap((evidence) => evidence.targets.map((id) => [id, evidence])),
    ),
    revivals: claims.filter(({ revives }) => revives),
  };
}

/** A repeat means what its original meant. Matched afresh, it would meet the machines that the original changed. */
function readRepeat(claim: Claim, original: Entry | undefined, roll: Roll): Reading | undefined {
  // What a witness said of a repeat is its own.
  if (!original || claim.confirmWith || !isRepeat(original.claim, claim)) return undefined;
  if (original.kind === 'birth' && !original.lives[0].suspect) {
    roll.recordBirth(original.lives[0], claim);
    return { kind: 'birth', lives: original.lives, replaced: [], rivals: [] };
  }
  if (original.kind !== 'death') return undefined;
  for (const life of original.lives) roll.recordDeath(life, claim);
  return { kind: 'death', lives: original.lives };
}

function readSighting(sighting: Claim, roll: Roll): Reading {
  const match = matchSighting(sighting, roll);
  if (match === 'stranger') return { kind: 'sighting', lives: [] };
  const life = match === 'new' ? roll.start() : match;
  roll.recordSighting(life, sighting);
  return { kind: 'sighting', lives: [life] };
}

/** What it takes back is already out of the fold. A machine that only its death had shown is started here. */
function readRestore(restore: Claim, roll: Roll): Reading {
  if (restore.revives && roll.holders.length === 0) roll.recordReturn(roll.start(), restore);
  return { kind: 'restore', lives: [] };
}

function claimStranger(entry: Entry, roll: Roll): void {
  const life =
    entry.kind === 'sighting' && entry.lives.length === 0 ? laterOwnerOf(entry.claim, roll) : undefined;
  if (!life) return;
  roll.recordSighting(life, entry.claim);
  entry.lives = [life];
}

function readBirth(birth: Claim, roll: Roll, { discarded, confirmed, evidence }: Rulings): Reading {
  const match = matchBirth(birth, roll);
  const isDiscarded = discarded.has(birth.id);

  const isRestart = match.kind === 'known' && match.life.born !== null;
  if (isDiscarded && (match.kind === 'doubt' || isRestart)) return DISCARDED;
  if (match.kind === 'doubt' && !confirmed.has(birth.id)) {
    for (const life of match.fits) {
      const hadWholeLife = life.born !== null && deathsOf(life).length > 0;
      if (hadWholeLife) life.contestedBy = birth;
    }
    return { kind: 'doubt', lives: match.fits, reason: match.reason };
  }

  // Discarding a birth takes back what it would remove and write. The machine may exist, so it is still spared.
  const isFirst = match.kind !== 'known' || isYetToBeAnnounced(match.life);
  const rivals = isFirst && !isDiscarded ? rivalsOf(birth, roll) : [];
  const absent = evidence.get(birth.id)?.absent ?? [];
  const replaced = rivals.filter((rival) => !birth.sharedNames || hasAnchorIn(rival, absent));
  for (const predecessor of replaced) roll.recordReplacement(predecessor, birth);
  const life = match.kind === 'known' ? match.life : roll.start();
  roll.recordBirth(life, birth);
  life.suspect = isDiscarded && life.retired === null;
  return {
    kind: 'birth',
    lives: [life],
    replaced,
    rivals: rivals.filter((rival) => !replaced.includes(rival)),
  };
}

/** A list may show a machine as older than its own creation does, and must not make a restart of that. */
function isYetToBeAnnounced({ retired, claims }: Life): boolean {
  return retired === null && claims.every(({ listed }) => listed);
}

function readDeath(
  death: Claim,
  roll: Roll,
  { confirmed, evidence, revivals }: Rulings,
  birthsNear: BirthsNear,
): Reading {
  const match = matchDeath(death, roll);
  const reason = doubtAfterRestore(death, match, revivals) ?? doubtAbout(death, match, roll, birthsNear);
  const agreed = confirmed.get(death.id);

  if (death.confirmWith && !agreed) {
    const testimony = evidence.get(death.id);
    if (testimony?.absent.length === 0) return { kind: 'inert', lives: [], reason: testimony.reason };
    // A holder that came to light after the witness spoke is not the machine that it found absent.
    const needsWitness = (life: Life): boolean =>
      life.retired === null && !hasAnchorIn(life, testimony?.absent ?? []);
    const isConfirmed = match.fits.length > 0 ? !match.fits.some(needsWitness) : testimony !== undefined;
    if (!isConfirmed) return { kind: 'unconfirmed', lives: match.fits };
  }

  if (reason && !agreed) {
    for (const life of match.fits) life.suspect = life.retired === null;
    return { kind: 'doubt', lives: match.fits, reason };
  }

  // A machine that came to light after the release is not one that the operator agreed to.
  const isAgreed = (life: Life): boolean => hasAnchorIn(life, agreed ?? []);
  const fits = reason ? match.fits.filter(isAgreed) : match.fits;
  const lives = fits.length > 0 ? fits : [roll.start()];
  for (const life of lives) roll.recordDeath(life, death);
  return { kind: 'death', lives };
}
