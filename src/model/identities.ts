import { shareAny } from './addresses.js';
import { type Claim, isClaim, meaningOf, OPERATOR } from './events.js';
import { type HostRecord, ledgerOf, resultsOf } from './host.js';
import type { Ledger } from './ledger/fold.js';
import type { Life } from './ledger/machine.js';
import { earliestOf, SKEW } from './ledger/order.js';
import { spellingsOf } from './names.js';
import { MINUTE } from './time.js';

/** One name under which a system may have a machine, and whose the marks seen under that name are. */
export interface Identity {
  /** In lower case. */
  spelling: string;
  /** The host that this name means. For a spelling that was found by instance id, it is another than the work's. */
  host: string;
  /** The marks of the machines in question. */
  marks: string[];
  /** What drops and revocations found, unless they were a holder's. A machine may get a new mark, so these rule none out. */
  dropped?: DroppedMark[];
  /** Marks that were seen under this name and are not theirs. */
  otherMarks: string[];
  /** Another living machine may be under this name, so only what is tied to these machines may go. */
  isShared: boolean;
  /** The system has shown these machines as its own, and had not dropped them before. */
  wasKnown: boolean;
  /** The system has never been seen to have any machine under this name. */
  isUnseen: boolean;
  /** Since these machines were last seen, something that did not show itself to be them was active under this name. */
  hasNewcomer: boolean;
  /** What the system had for them to sign in with, oldest first. */
  credentials: SeenCredential[];
  /** When any system first showed one of them. */
  firstSeen: number | undefined;
  /** Since when nobody has held the work's name, if nobody does. */
  vacantSince?: number;
  /** When anything was last active under this name. */
  activeAt?: number;
}

interface DroppedMark {
  mark: string;
  /** Otherwise the drop may have come late, and found the mark of a holder that nobody had announced yet. */
  predatesHolders: boolean;
}

/** The machines were seen with this mark, or were dropped with it. */
export function isOwnMark(mark: string, { marks, dropped = [] }: Identity): boolean {
  return marks.includes(mark) || dropped.some((each) => each.mark === mark && each.predatesHolders);
}

export function wasDropped(mark: string, { dropped = [] }: Identity): boolean {
  return dropped.some((each) => each.mark === mark);
}

interface SeenCredential {
  fingerprint: string;
  /** When it was first seen. */
  time: number;
}

/** A system that reports a drop this shortly before its death was taking part in that death. */
const DROP_BEFORE_DEATH = MINUTE;

interface Inquiry {
  system: string;
  host: HostRecord;
  ledger: Ledger;
  lives: Life[];
  /** The living machines, apart from `lives`. */
  holders: Life[];
  /** The hosts under whose names one of `announcedIdsOf(lives)` was sighted. */
  aliases: HostRecord[];
  /** The event in question. If it is a system's own report, its spelling is the only one meant. */
  claim: Claim;
  domain: string | undefined;
}

/** Only these lead to other names. An id that a machine gave itself, or forged, must not point a clean-up at someone else. */
export function announcedIdsOf(lives: Life[]): string[] {
  return [
    ...new Set(
      lives.flatMap(({ claims }) =>
        claims.flatMap(({ instanceId, forgeable }) => (forgeable ? [] : (instanceId ?? []))),
      ),
    ),
  ];
}

/** A system is asked for its own spellings of a machine. Failing that, for the host's name. */
export function identitiesIn(inquiry: Inquiry): Identity[] {
  const { system, host, lives, aliases, claim, domain } = inquiry;
  const ids = announcedIdsOf(lives);
  const bearsId = ({ instanceId }: Claim): boolean => instanceId !== undefined && ids.includes(instanceId);
  const seenHere = lives
    .flatMap(({ sightings }) => sightings)
    .filter((sighting) => isBorneOut(sighting, system));
  const seenElsewhere = aliases.flatMap((alias) => borneOutIn(alias, system).filter(bearsId));

  const reported = claim.system === system ? spellingOf(claim) : undefined;
  const seen = [...seenHere, ...seenElsewhere].flatMap((sighting) => spellingOf(sighting) ?? []);
  const own = reported ? [reported] : [...new Set(seen)];
  const others = own.length === 0 || isAboutWholeName(inquiry) ? spellingsOf(host.name, domain) : [];

  // Cloned machines may report one id under thousands of names.
  const aliasUnder = new Map(
    aliases
      .toReversed()
      .flatMap((alias) => borneOutIn(alias, system).map((each) => [spellingOf(each), alias])),
  );

  return [...new Set([...own, ...others])].map((spelling) => {
    const isUnder = (sighting: Claim): boolean => spellingOf(sighting) === spelling;
    const alias = aliasUnder.get(spelling);
    return alias
      ? identityElsewhere(spelling, seenElsewhere.filter(isUnder), alias, inquiry)
      : identityHere(spelling, seenHere.filter(isUnder), inquiry);
  });
}

/** An operator who names no machine means every spelling, and not only the one that the last machine used. */
function isAboutWholeName({ claim, holders }: Inquiry): boolean {
  const isRetirementByName = meaningOf(claim) === 'death' && claim.instanceId === undefined;
  const isForAll = claim.type === 'leftovers.removed' || (claim.source === OPERATOR && isRetirementByName);
  return isForAll && holders.length === 0;
}

/** A death that comes again does not make the name vacant again. */
export function vacantSince({ lives, holders, lastKnown }: Ledger): number | undefined {
  if (holders.length > 0) return undefined;
  return (lastKnown ?? lives[0])?.retired ?? undefined;
}

function identityHere(spelling: string, own: Claim[], inquiry: Inquiry): Identity {
  const { system, host, ledger, holders } = inquiry;
  const ofTheDead = new Set(
    ledger.lives.filter(({ retired }) => retired !== null).flatMap((life) => life.sightings),
  );
  // A rebuild can keep the key pair. Then the old mark signs in again, as the new machine.
  const isReused = ({ activeAt = 0 }: Claim): boolean =>
    holders.some(({ born }) => born !== null && activeAt > born);
  // A mark that was only offered gives way once the system has taken another.
  const firm = own.filter(({ report }) => !report?.tentative);
  const marks = marksOf(firm.length > 0 ? firm : own);
  const isAnothers = (sighting: Claim): boolean =>
    !marks.includes(sighting.report?.mark ?? '') && (own.includes(sighting) || !ofTheDead.has(sighting));
  const underSpelling = borneOutIn(host, system).filter((sighting) => spellingOf(sighting) === spelling);
  const others = underSpelling.filter((sighting) => isReused(sighting) || isAnothers(sighting));
  return {
    spelling,
    host: host.name,
    marks,
    dropped: droppedMarksOf(inquiry),
    otherMarks: marksOf(others),
    isShared: holders.length > 0,
    wasKnown: wasKnownBy(own, host, inquiry),
    isUnseen: underSpelling.every(({ report }) => report?.tentative),
    hasNewcomer: hasNewcomer(spelling, own, host, inquiry),
    credentials: credentialsOf(own),
    firstSeen: firstSightingOf(inquiry.lives)?.time,
    vacantSince: vacantSince(ledger),
    activeAt: reportsUnder(spelling, host, system).reduce(
      (last, { activeAt = 0 }) => Math.max(last, activeAt),
      0,
    ),
  };
}

function droppedMarksOf({ host, ledger, holders }: Inquiry): DroppedMark[] {
  const firstStart = Math.min(...holders.map(({ startedBy }) => (startedBy ? earliestOf(startedBy) : 0)));
  return [...ledger.interpretations.values()]
    .filter(({ kind, lives }) => kind === 'drop' && !lives.some((life) => holders.includes(life)))
    .flatMap(({ claim }) => {
      const marks = resultsOf(host, claim).flatMap(([, result]) => result.marks ?? []);
      return marks.map((mark) => ({ mark, predatesHolders: claim.arrived + SKEW < firstStart }));
    });
}

function identityElsewhere(spelling: string, own: Claim[], alias: HostRecord, inquiry: Inquiry): Identity {
  const ids = announcedIdsOf(inquiry.lives);
  const marks = marksOf(own);
  const isAnothers = ({ instanceId, report }: Claim): boolean =>
    instanceId === undefined ? !marks.includes(report?.mark ?? '') : !ids.includes(instanceId);
  const others = borneOutIn(alias, inquiry.system).filter(
    (other) => spellingOf(other) === spelling && isAnothers(other),
  );
  const hasOwnHolder = ledgerOf(alias).holders.some(
    (life) => life.born !== null && !shareAny(life.instanceIds, ids),
  );
  return {
    spelling,
    host: alias.name,
    marks,
    otherMarks: marksOf(others),
    isShared: hasOwnHolder,
    wasKnown: wasKnownBy(own, alias, inquiry),
    isUnseen: false,
    hasNewcomer: hasNewcomer(spelling, own, alias, inquiry),
    credentials: credentialsOf(own),
    firstSeen: firstSightingOf(inquiry.lives)?.time,
  };
}

function hasNewcomer(spelling: string, own: Claim[], host: HostRecord, inquiry: Inquiry): boolean {
  const { system, claim, holders } = inquiry;
  const identified = own.filter(({ instanceId, report }) => (instanceId ?? report?.mark) !== undefined);
  const isTheirs = ({ instanceId, report }: Claim): boolean =>
    identified.some((theirs) =>
      instanceId === undefined || theirs.instanceId === undefined
        ? report?.mark !== undefined && report.mark === theirs.report?.mark
        : instanceId === theirs.instanceId,
    );
  const since =
    identified.length > 0
      ? Math.max(...identified.map(({ time, lastSeen = time }) => lastSeen))
      : Math.min(claim.time, ...holders.map(({ born }) => born ?? claim.time));
  return reportsUnder(spelling, host, system).some(
    (other) => (other.activeAt ?? 0) > since && !isTheirs(other),
  );
}

function reportsUnder(spelling: string, host: HostRecord, system: string): Claim[] {
  return host.events
    .filter(isClaim)
    .filter((claim) => claim.system === system && spellingOf(claim) === spelling);
}

/** A minion whose key was deleted long ago cannot answer, however well it runs. */
function wasKnownBy(sightings: Claim[], host: HostRecord, { system, claim }: Inquiry): boolean {
  const firm = sightings.filter(({ report }) => !report?.tentative);
  if (firm.length === 0) return false;
  const lastSeen = Math.max(...firm.map(({ time, lastSeen = time }) => lastSeen));
  return !host.events
    .filter(isClaim)
    .filter(
      (other) =>
        meaningOf(other) === 'drop' && other.entry === undefined && (other.system ?? system) === system,
    )
    .some((drop) => drop.time >= lastSeen && drop.time < claim.time - (drop.report ? DROP_BEFORE_DEATH : 0));
}

function borneOutIn(host: HostRecord, system: string): Claim[] {
  return host.events.filter(isClaim).filter((claim) => isBorneOut(claim, system));
}

/** A bare name is something that anyone may have said. */
function isBorneOut({ type, system, instanceId, report }: Claim, wanted: string): boolean {
  if (type !== 'node.seen' || system !== wanted || report === undefined) return false;
  return (report.mark ?? instanceId ?? report.complete) !== undefined;
}

function spellingOf(claim: Claim): string | undefined {
  return claim.report?.spelling.toLowerCase();
}

export function firstSightingOf(lives: Life[]): Claim | undefined {
  return lives.flatMap(({ sightings }) => sightings).sort((a, b) => a.time - b.time)[0];
}

function credentialsOf(sightings: Claim[]): SeenCredential[] {
  return sightings
    .flatMap(({ report, time }) => (report?.credential ? { fingerprint: report.credential, time } : []))
    .sort((a, b) => a.time - b.time);
}

function marksOf(sightings: Claim[]): string[] {
  return [...new Set(sightings.flatMap(({ report }) => report?.mark ?? []))];
}

/** Finds a system's names for some machines, among a host's sightings and those of its ids under other names. */
export type Identify = (inquiry: Omit<Inquiry, 'aliases' | 'domain'>) => Promise<Identity[]>;
