import {
  type Claim,
  type Evidence,
  isClaim,
  type LedgerEvent,
  meaningOf,
  OPERATOR,
  REBUILD,
} from '../events.js';
import { wasInFleet } from '../fleet.js';
import { matchBirth, rivalsOf } from './births.js';
import {
  type DeathMatch,
  diesAgain,
  doubtAbout,
  doubtAboutDrop,
  doubtAboutRepeat,
  doubtAfterRestore,
  type FoundVacant,
  matchDeath,
} from './deaths.js';
import {
  anchorOf,
  areForeign,
  describeMachine,
  hasAnchorIn,
  hasOtherIdFromSource,
  type Life,
  lastDeathOf,
  withLocalAddressesApart,
} from './machine.js';
import { MachineIndex, readdress } from './machine-index.js';
import { FRESH_FOR, inLedgerOrder, isRepeat, mayPrecede } from './order.js';
import { withLateDeathsInPlace, withUndatedInPlace } from './placing.js';
import { isUntrue, type Rulings, redated, rulingsIn } from './rulings.js';
import { laterOwnerOf, matchSighting } from './sightings.js';

/** What one claim turned out to mean, in the light of all the others. */
export type Interpretation =
  /**
   * `rivals` would be replaced too, if they were found gone. With a `doubt` it may be older than what it follows,
   * and so takes neither their place nor its own machine's addresses away. Those are `kept`.
   */
  | { kind: 'birth'; lives: [Life]; replaced: Life[]; rivals: Life[]; kept?: string[]; doubt?: string }
  /** With a `doubt` it may be a repeat, and its machine none at all. A `rival` may be its machine after all. */
  | { kind: 'death'; lives: Life[]; doubt?: string; rival?: Life }
  /** With a `doubt` it may be about an earlier machine. */
  | { kind: 'drop'; lives: Life[]; doubt?: string }
  | { kind: 'sighting' | 'restore'; lives: Life[] }
  /** A death that changes nothing until a witness or an operator confirms it. */
  | { kind: 'unconfirmed'; lives: Life[]; doubt?: string }
  /** It changes nothing until the verdict or an operator decides. `lives` are the machines that it may mean. */
  | { kind: 'doubt'; lives: Life[]; reason: string; needsOperator?: boolean }
  | { kind: 'inert'; lives: []; reason: string };

export type LedgerEntry = Interpretation & { claim: Claim };

export interface Ledger {
  /** Oldest first. */
  lives: Life[];
  holders: Life[];
  /** The latest machine that was known alive, and not only by its death. */
  lastKnown: Life | undefined;
  /** By claim id, in ledger order. */
  interpretations: Map<string, LedgerEntry>;
}

const DISCARDED: Interpretation = { kind: 'inert', lives: [], reason: 'discarded by an operator' };

/** A host's machines. It depends on the set of events alone, so the order of arrival cannot matter. */
export function fold(events: readonly LedgerEvent[], foundVacant: FoundVacant = () => true): Ledger {
  const all = events.map((event) => (isClaim(event) ? withLocalAddressesApart(event) : event));
  const rulings = rulingsIn(all, foundVacant);
  const stored = all.filter(isClaim);
  const dated = withUndatedInPlace(stored).map((claim) => redated(claim, stored, rulings));
  const claims = withLateDeathsInPlace(dated.sort(inLedgerOrder), ({ id }) => isUntrue(id, rulings));
  const machineIndex = new MachineIndex(claims, rulings.released);

  function read(claim: Claim): Interpretation {
    const meaning = meaningOf(claim);
    if (meaning === 'birth') return readBirth(claim, machineIndex, rulings);
    if (meaning === 'sighting') return readSighting(claim, machineIndex);
    if (rulings.discarded.has(claim.id)) return takenBack(claim, rulings);
    if (meaning === 'restore') return readRestore(claim, machineIndex);
    if (meaning === 'drop') return readDrop(claim, machineIndex);
    return claim.source === REBUILD
      ? readRebuild(claim, machineIndex, claims, rulings)
      : readDeath(claim, machineIndex, rulings);
  }

  const interpretations: Ledger['interpretations'] = new Map();
  let previous: LedgerEntry | undefined;
  for (const claim of claims) {
    const repeated = rulings.discarded.has(claim.id) ? undefined : readRepeat(claim, previous, machineIndex);
    previous = { claim, ...(repeated ?? read(claim)) };
    interpretations.set(claim.id, previous);
  }
  for (const entry of interpretations.values()) claimStranger(entry, machineIndex);
  return {
    lives: machineIndex.lives,
    holders: machineIndex.holders,
    lastKnown: machineIndex.lives.findLast(wasInFleet),
    interpretations,
  };
}

/** How a release names the machines of a doubtful claim. */
export function confirmationOf(doubt: Interpretation): string[] {
  return (doubt.kind === 'birth' ? doubt.rivals : doubt.lives).flatMap((life) => anchorOf(life) ?? []);
}

/** Whether a release, or the witnesses' answer, would change what the claim means. */
export function isUndecided(interpretation: Interpretation): boolean {
  const { kind } = interpretation;
  return (
    kind === 'doubt' || kind === 'unconfirmed' || (kind === 'birth' && interpretation.doubt !== undefined)
  );
}

/** A repeat means what its original meant. Matched afresh, it would meet the machines that the original changed. */
function readRepeat(
  claim: Claim,
  original: LedgerEntry | undefined,
  machineIndex: MachineIndex,
): Interpretation | undefined {
  // What a witness said of a repeat is its own.
  if (!original || claim.confirmWith || !isRepeat(original.claim, claim)) return undefined;
  if (original.kind === 'birth' && !original.lives[0].suspect) {
    const [life] = original.lives;
    machineIndex.recordBirth(life, claim, life.addresses);
    return { kind: 'birth', lives: original.lives, replaced: [], rivals: [] };
  }
  if (original.kind !== 'death') return undefined;
  for (const life of original.lives) machineIndex.recordDeath(life, claim);
  return { kind: 'death', lives: original.lives, doubt: original.doubt, rival: original.rival };
}

function takenBack({ id }: Claim, { withdrawn }: Rulings): Interpretation {
  const reason = withdrawn.get(id);
  return reason === undefined ? DISCARDED : { kind: 'inert', lives: [], reason };
}

function readSighting(sighting: Claim, machineIndex: MachineIndex): Interpretation {
  const match = matchSighting(sighting, machineIndex);
  if (match === 'stranger') return { kind: 'sighting', lives: [] };
  const life = match === 'new' ? machineIndex.start() : match;
  machineIndex.recordSighting(life, sighting);
  return { kind: 'sighting', lives: [life] };
}

function readDrop(drop: Claim, machineIndex: MachineIndex): Interpretation {
  const match = matchDeath(drop, machineIndex);
  return { kind: 'drop', lives: match.fits, doubt: doubtAboutDrop(drop, match, machineIndex) };
}

/** What it takes back is already out of the fold. A machine that only its death had shown is started here. */
function readRestore(restore: Claim, machineIndex: MachineIndex): Interpretation {
  if (restore.revives && machineIndex.holders.length === 0)
    machineIndex.recordReturn(machineIndex.start(), restore);
  return { kind: 'restore', lives: [] };
}

function claimStranger(entry: LedgerEntry, machineIndex: MachineIndex): void {
  const life =
    entry.kind === 'sighting' && entry.lives.length === 0
      ? laterOwnerOf(entry.claim, machineIndex)
      : undefined;
  if (!life) return;
  machineIndex.recordSighting(life, entry.claim);
  entry.lives = [life];
}

function readBirth(
  birth: Claim,
  machineIndex: MachineIndex,
  { discarded, confirmed, evidence }: Rulings,
): Interpretation {
  const match = matchBirth(birth, machineIndex);
  const isDiscarded = discarded.has(birth.id);

  const isRestart = match.kind === 'known' && match.life.born !== null;
  if (isDiscarded && (match.kind === 'doubt' || isRestart)) return DISCARDED;
  if (match.kind === 'doubt' && !confirmed.has(birth.id)) {
    for (const life of match.fits) {
      const hadWholeLife = life.born !== null && lastDeathOf(life) !== undefined;
      if (hadWholeLife) life.contestedBy = birth;
    }
    return { kind: 'doubt', lives: match.fits, reason: match.reason, needsOperator: true };
  }

  // Discarding a birth takes back what it would remove and write. The machine may exist, so it is still spared.
  const isFirst = match.kind !== 'known' || isYetToBeAnnounced(match.life);
  const rivals = isFirst && !isDiscarded ? rivalsOf(birth, machineIndex) : [];
  const testimony = evidence.get(birth.id);
  const agreed = confirmed.get(birth.id);
  const mayBeOlderThan = ({ startedBy }: Life): boolean => !!startedBy && mayPrecede(birth, startedBy);
  const foundGone = [...(testimony?.absent ?? []), ...(agreed ?? [])];
  const replaced = rivals.filter(
    (rival) => hasAnchorIn(rival, foundGone) || !(birth.sharedNames || mayBeOlderThan(rival)),
  );
  for (const predecessor of replaced) machineIndex.recordReplacement(predecessor, birth);
  const spared = replaced.length > 0 ? rivals.filter(({ retired }) => retired === null) : rivals;

  // With no id it cannot show a second holder, which would put every later creation in doubt.
  const restarted =
    match.kind === 'doubt' && birth.instanceId === undefined ? machineIndex.holders.at(-1) : undefined;
  const life = match.kind === 'known' ? match.life : (restarted ?? machineIndex.start());
  const { addresses: before } = life;
  const hasMoved = agreed || testimony?.absent.includes(birth.id) || !mayBeOlderThan(life);
  const unsure = hasMoved ? [] : addressesGivenUp(life, birth);
  machineIndex.recordBirth(life, birth, [...birth.addresses, ...unsure]);
  const hasStayed = unsure.length > 0 && testimony?.absent.length === 0;
  if (hasStayed) readdress(life, birth, before);
  const kept = hasStayed ? [] : unsure;
  life.suspect = isDiscarded && life.retired === null;

  const [contender] = birth.sharedNames || testimony || agreed ? [] : spared;
  const newer = contender ? describeMachine(contender) : kept.join(', ');
  const doubt = newer ? `it may have happened before the creation that gave the name to ${newer}` : undefined;
  return { kind: 'birth', lives: [life], replaced, rivals: spared, kept, doubt };
}

function addressesGivenUp({ addresses, retired }: Life, birth: Claim): string[] {
  if (retired !== null || birth.addresses.length === 0) return [];
  return addresses.filter((address) => !birth.addresses.includes(address));
}

/** A list may show a machine as older than its own creation does, and must not make a restart of that. */
function isYetToBeAnnounced({ retired, claims }: Life): boolean {
  return retired === null && claims.every(({ listed }) => listed);
}

function readDeath(death: Claim, machineIndex: MachineIndex, rulings: Rulings): Interpretation {
  const agreed = rulings.confirmed.get(death.id);
  const testimony = rulings.evidence.get(death.id);
  if (!agreed && testimony?.absent.length === 0)
    return { kind: 'inert', lives: [], reason: testimony.reason };

  const match = matchAfterRehearsal(death, matchDeath(death, machineIndex), machineIndex);
  const overruled = rulings.premature.has(death.id)
    ? 'it is dated before sexton first saw the host, so what it saw may be a successor'
    : doubtAfterRestore(death, match, rulings.revivals);
  const doubt = overruled ?? doubtAbout(death, match, machineIndex, rulings.foundVacant);
  const repeat = match.fits.length === 0 ? doubtAboutRepeat(death, match, machineIndex) : undefined;
  const gone = match.fits.filter(
    (life) => life.retired !== null || (testimony && wasFoundGone(life, death, match, testimony)),
  );

  if (death.confirmWith && !agreed) {
    const isConfirmed = match.fits.length > 0 ? gone.length > 0 : testimony !== undefined;
    if (!isConfirmed) return { kind: 'unconfirmed', lives: match.fits, doubt: doubt ?? repeat };
  }

  const isSettled = !overruled && testimony?.settlesDoubt && gone.length > 0;
  if (doubt && !agreed && !isSettled) {
    for (const life of match.fits) life.suspect = life.retired === null;
    return { kind: 'doubt', lives: match.fits, reason: doubt, needsOperator: overruled !== undefined };
  }

  // A machine that came to light after the release is not one that the operator agreed to.
  const decided = agreed ? match.fits.filter((life) => hasAnchorIn(life, agreed)) : gone;
  const fits = doubt ? decided : match.fits;
  const lives = fits.length > 0 ? fits : [machineIndex.start()];
  for (const life of lives) {
    if (wasOnlyRehearsed(life, machineIndex)) machineIndex.postponeRetirement(life, death);
    else if (diesAgain(death, life, machineIndex)) life.secondDeath ??= death;
    machineIndex.recordDeath(life, death);
  }
  const hasDiedBefore = death.source !== OPERATOR && lives.some(({ secondDeath }) => secondDeath);
  const uncertainty = hasDiedBefore ? DIED_BEFORE : repeat;
  return { kind: 'death', lives, doubt: agreed ? undefined : uncertainty, rival: match.rival };
}

const DIED_BEFORE = "this machine has died before, and what is at the name may be a new machine's";

/** A dry run has removed nothing, so a death that fits nobody else is that machine's again. */
function matchAfterRehearsal(death: Claim, match: DeathMatch, machineIndex: MachineIndex): DeathMatch {
  const last = machineIndex.lives.at(-1);
  if (match.fits.length > 0 || !last || !wasOnlyRehearsed(last, machineIndex)) return match;
  return areForeign(last, death) || hasOtherIdFromSource(last, death) ? match : { fits: [last], by: 'time' };
}

/** It is the name's last machine, and every one of its deaths came in a dry run. */
function wasOnlyRehearsed(life: Life, machineIndex: MachineIndex): boolean {
  return life === machineIndex.lives.at(-1) && !life.replacedBy && machineIndex.hasOnlyRehearsedDeaths(life);
}

/**
 * It means the one machine that held the name, whether the ledger knew it or not, and changes nothing until the verdict
 * or an operator agrees.
 */
function readRebuild(
  suspicion: Claim,
  machineIndex: MachineIndex,
  claims: Claim[],
  rulings: Rulings,
): Interpretation {
  const inert = (reason: string): Interpretation => ({ kind: 'inert', lives: [], reason });
  const [holder, ...others] = machineIndex.holders;
  const { creation, holder: anchor } = suspicion.signs ?? {};
  const isAsRaised = holder ? hasAnchorIn(holder, [anchor ?? '']) : creation !== undefined && !anchor;
  if (!isAsRaised || others.length > 0) return inert('another event has decided who holds the name');

  const testimony = rulings.evidence.get(suspicion.id);
  if (testimony?.absent.length === 0) return inert(testimony.reason);
  const agreed = rulings.confirmed.get(suspicion.id);
  if (!holder) {
    const isOvertaken = claims.some(({ signs, time }) => signs?.creation && time > suspicion.time);
    if (!testimony && !agreed)
      return isOvertaken
        ? inert('a later creation raises the same question')
        : { kind: 'unconfirmed', lives: [] };
    const unknown = machineIndex.start();
    machineIndex.recordDeath(unknown, suspicion);
    return { kind: 'death', lives: [unknown] };
  }

  const hasReturned = (sighting: Claim): boolean =>
    (sighting.activeAt ?? 0) > suspicion.arrived &&
    !sighting.report?.tentative &&
    machineIndex.withMarkOf(sighting) === holder;
  if (!testimony && claims.some(hasReturned))
    return inert('it was no rebuild, as the machine has signed in since');

  const isAnnouncement = (claim: Claim): boolean =>
    meaningOf(claim) === 'birth' && claim.time > suspicion.time && claim.time - suspicion.time <= FRESH_FOR;
  if (!creation && !agreed && claims.some(isAnnouncement))
    return inert('a creation has been announced since');

  const found = testimony?.absent ?? agreed ?? [];
  if (!hasAnchorIn(holder, found)) return { kind: 'unconfirmed', lives: [holder] };
  machineIndex.recordDeath(holder, suspicion);
  if (!creation) machineIndex.recordUnannouncedSuccessor(holder, suspicion);
  return { kind: 'death', lives: [holder] };
}

/** A machine that was announced after the witnesses spoke is not the one that they meant, unless it has its id. */
function wasFoundGone(life: Life, death: Claim, { by }: DeathMatch, { absent, arrived }: Evidence): boolean {
  if (by === 'id') return absent.includes(death.id) || hasAnchorIn(life, absent);
  const isNewer = life.startedBy && life.startedBy.arrived > arrived && mayPrecede(death, life.startedBy);
  return hasAnchorIn(life, absent) && !isNewer;
}
