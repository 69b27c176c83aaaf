import { type Claim, isClaim, isDecision, type LedgerEvent, meaningOf } from '../events.js';
import { matchBirth, replacedBy } from './births.js';
import { type BirthsNear, doubtAbout, indexBirths, matchDeath } from './deaths.js';
import { deathsOf, type Life } from './machine.js';
import { inLedgerOrder, isRepeat } from './order.js';
import { Roll } from './roll.js';

/** What one claim turned out to mean, in the light of all the others. */
export type Reading =
  | { kind: 'birth'; lives: [Life]; replaced: Life[] }
  | { kind: 'death' | 'drop'; lives: Life[] }
  /** It changes nothing until an operator decides. `lives` are the machines that it may mean. */
  | { kind: 'doubt'; lives: Life[]; reason: string }
  | { kind: 'inert'; lives: [] };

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
}

const INERT: Reading = { kind: 'inert', lives: [] };

/** A host's machines. It depends on the set of events alone, so the order of arrival cannot matter. */
export function fold(events: readonly LedgerEvent[]): Ledger {
  const rulings = rulingsIn(events);
  const claims = events.filter(isClaim).sort(inLedgerOrder);
  const birthsNear = indexBirths(claims);
  const roll = new Roll();

  function read(claim: Claim): Reading {
    const meaning = meaningOf(claim);
    if (meaning === 'birth') return readBirth(claim, roll, rulings);
    if (meaning === 'sighting' || rulings.discarded.has(claim.id)) return INERT;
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
  return { lives: roll.lives, holders: roll.holders, readings };
}

/** How a release names the machines of a doubtful claim: by an event of each, as machines have no ids of ours. */
export function confirmationOf(doubt: Reading): string[] {
  return doubt.lives.flatMap((life) => life.claims[0]?.id ?? []);
}

function rulingsIn(events: readonly LedgerEvent[]): Rulings {
  const decisions = events.filter(isDecision).sort((a, b) => (a.id < b.id ? -1 : 1));
  const discards = decisions.filter(({ type }) => type === 'operator.discard');
  return {
    discarded: new Set(discards.flatMap(({ targets }) => targets)),
    confirmed: new Map(decisions.flatMap(({ confirms }) => Object.entries(confirms ?? {}))),
  };
}

/** A repeat means what its original meant. Matched afresh, it would meet the machines that the original changed. */
function readRepeat(claim: Claim, original: Entry | undefined, roll: Roll): Reading | undefined {
  if (!original || !isRepeat(original.claim, claim)) return undefined;
  if (original.kind === 'birth' && !original.lives[0].suspect) {
    roll.recordBirth(original.lives[0], claim);
    return { kind: 'birth', lives: original.lives, replaced: [] };
  }
  if (original.kind !== 'death') return undefined;
  for (const life of original.lives) roll.recordDeath(life, claim);
  return { kind: 'death', lives: original.lives };
}

function readBirth(birth: Claim, roll: Roll, { discarded, confirmed }: Rulings): Reading {
  const match = matchBirth(birth, roll);
  const isDiscarded = discarded.has(birth.id);

  if (match.kind === 'doubt' && isDiscarded) return INERT;
  if (match.kind === 'doubt' && !confirmed.has(birth.id)) {
    for (const life of match.fits) {
      const hadWholeLife = life.born !== null && deathsOf(life).length > 0;
      if (hadWholeLife) life.contestedBy = birth;
    }
    return { kind: 'doubt', lives: match.fits, reason: match.reason };
  }

  // Discarding a birth takes back what it would remove and write. The machine may exist, so it is still spared.
  const replaced = match.kind === 'known' || isDiscarded ? [] : replacedBy(birth, roll);
  for (const predecessor of replaced) roll.recordReplacement(predecessor, birth);
  const life = match.kind === 'known' ? match.life : roll.start();
  roll.recordBirth(life, birth);
  life.suspect = isDiscarded && life.retired === null;
  return { kind: 'birth', lives: [life], replaced };
}

function readDeath(death: Claim, roll: Roll, { confirmed }: Rulings, birthsNear: BirthsNear): Reading {
  const match = matchDeath(death, roll);
  const reason = doubtAbout(death, match, roll, birthsNear);
  const agreed = confirmed.get(death.id);

  if (reason && !agreed) {
    for (const life of match.fits) life.suspect = life.retired === null;
    return { kind: 'doubt', lives: match.fits, reason };
  }

  // A machine that came to light after the release is not one that the operator agreed to.
  const isAgreed = (life: Life): boolean => life.claims.some(({ id }) => agreed?.includes(id));
  const fits = reason ? match.fits.filter(isAgreed) : match.fits;
  const lives = fits.length > 0 ? fits : [roll.start()];
  for (const life of lives) roll.recordDeath(life, death);
  return { kind: 'death', lives };
}
