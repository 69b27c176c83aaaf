import {
  type Claim,
  type Decision,
  isClaim,
  isEvidence,
  type LedgerEvent,
  LOOKUP,
  meaningOf,
  OPERATOR,
  REBUILD,
  SWEEP,
  WITNESS,
} from './events.js';
import {
  type HostRecord,
  hasCleanedUp,
  hasFoundAnything,
  receiptsOf,
  resultOf,
  settlementOf,
} from './host.js';
import { vacantSince } from './identities.js';
import { isUndecided, type Ledger, type LedgerEntry } from './ledger/fold.js';
import { areForeign, deathsOf, hasOtherIdFromSource, type Life } from './ledger/machine.js';
import { earliestOf, mayPrecede } from './ledger/order.js';
import { flatMap } from './lists.js';
import {
  awaitsCreation,
  doubtOf,
  type Entries,
  isMoot,
  isOwedRetirement,
  isPending,
  MOOT,
  type NoOp,
  nextOwed,
  supposing,
  waiting,
} from './owed.js';
import { bareResult, isOpen, type Result } from './results.js';
import { HOUR } from './time.js';
import { kindOfDrop, type Restore, type Work, type WorkKind } from './work.js';

export interface Task {
  /** The open claims that it answers. They all get its result. */
  claims: [Claim, ...Claim[]];
  work: Work;
  /** The living machines, apart from those that a drop is about. */
  holders: Life[];
  /** The machines that the work is about, in the ledger that it was read from. */
  lives: Life[];
  ledger: Ledger;
  /** Where to leave a receipt once it is settled. */
  receipts: string[];
  /** The ledger is unsure of the claim. The work is what would be owed if an operator released it. */
  doubt?: string;
  /** The claim's time is uncertain, and its removals are not right for every moment at which it may have happened. */
  uncertainty?: string;
  /** Why its removals need an operator, however sure the ledger is. */
  suspicion?: string;
  /** The ids of the work's machines that only this handler's system shows, and the ledger does not know. */
  otherIds?: string[];
  /** The claim is a birth, and the verdict may yet show it to have replaced a machine. */
  hasRivals: boolean;
  /** The claim is a death, and only its address shows that it is not the holder's. */
  mayMeanHolder: boolean;
  /** A later claim says that the machine lives again. Nothing happens until that one is decided. */
  contested: boolean;
  /** When an operator last released one of its claims, for this handler or another. */
  releasedAt: number | undefined;
  /** An operator has let one of its claims past the brake, and past nothing else. */
  isPastBrake: boolean;
  /** The cloud that ran its machines has found them gone. */
  confirmedByCloud: boolean;
}

interface TaskHandler {
  name: string;
  accepts: readonly WorkKind[];
}

/**
 * The next thing that a handler owes, leaving out the claims that it has `visited`.
 * Ask again after each: settling one retirement can make a no-op of the next claim.
 */
export function nextTask(
  host: HostRecord,
  handler: TaskHandler,
  visited: ReadonlySet<string>,
): Task | NoOp | undefined {
  const next = nextOwed(host, handler.name, visited);
  if (!next) return undefined;
  const task = taskAbout(host, handler, next.ledger, next.entries);
  if (next.repeats.length === 0) return task;
  const claims = claimsOf([next.entries[0], ...next.repeats]);
  if ('result' in task || task.receipts.length === 0) return { ...task, claims };
  return { ...task, claims, receipts: [...task.receipts, ...next.repeats.map(({ claim }) => claim.id)] };
}

function taskAbout(host: HostRecord, handler: TaskHandler, ledger: Ledger, entries: Entries): Task | NoOp {
  const [first] = entries;
  const { claim } = first;
  const waitingFor = (what: string): NoOp => waiting(host, claim, handler.name, what);

  if (isPending(host, claim, LOOKUP)) return waitingFor('its addresses');
  if (isMoot(first)) return { claims: [claim], result: bareResult('skipped', MOOT) };
  if (awaitsCreation(host, first)) return waitingFor('the creation before it');
  // Most are restarts, for which no system need be read.
  if (claim.source === REBUILD && isPending(host, claim, WITNESS)) return waitingFor('the verdict');
  if (isUndecided(first)) return asIfReleased(host, handler, first);

  const task = taskFor(host, handler, ledger, entries);
  const mayYetReplace = first.kind === 'birth' && first.rivals.length > 0 && isPending(host, claim, WITNESS);
  return mayYetReplace && 'result' in task ? waitingFor('the verdict') : task;
}

function claimsOf([first, ...fellows]: Entries): Task['claims'] {
  return [first.claim, ...fellows.map(({ claim }) => claim)];
}

/** An operator must see a plan before releasing it, so an undecided claim is planned as if it were true. */
function asIfReleased(host: HostRecord, handler: TaskHandler, entry: LedgerEntry): Task | NoOp {
  const { claim } = entry;
  const ledger = supposing(host, entry);
  const task = taskFor(host, handler, ledger, [ledger.interpretations.get(claim.id) ?? entry]);
  const reason = doubtOf(entry) ?? 'no witness has found this machine absent';
  // A claim that is undecided has retired nobody, so it settles nobody's retirement.
  if (entry.kind === 'birth') return 'work' in task ? { ...task, receipts: [], uncertainty: reason } : task;
  if ('work' in task) return { ...task, receipts: [], doubt: reason };
  return isPending(host, claim, WITNESS)
    ? waiting(host, claim, handler.name, 'the verdict')
    : { claims: [claim], result: bareResult('held', reason) };
}

function taskFor(host: HostRecord, handler: TaskHandler, ledger: Ledger, entries: Entries): Task | NoOp {
  const [first] = entries;
  const claims = claimsOf(entries);
  const task = (work: Work, retired: Life[], holders = ledger.holders): Task => ({
    claims,
    work,
    holders,
    lives: work.kind === 'birth' || work.kind === 'retirement' ? retired : first.lives,
    ledger,
    receipts: flatMap(retired, receiptsOf),
    uncertainty: isFirstCleanUp(host, first, handler.name) ? undefined : doubtOf(first),
    suspicion: first.claim.suspicion,
    hasRivals: first.kind === 'birth' && first.rivals.length > 0,
    mayMeanHolder: first.kind === 'death' && first.rival?.retired === null,
    contested: retired.some((life) => life.contestedBy !== undefined),
    ...releaseOf(host, claims),
    confirmedByCloud: wasConfirmedByCloud(host, claims),
  });

  if (first.kind === 'restore') {
    const machines = first.claim.putsBack ? ledger.lives : [];
    return task({ ...subjectOf(first), kind: 'restore', machines }, []);
  }
  if (first.claim.type === 'leftovers.removed') {
    // Released addresses outlast a rebuild, but then go only at an operator's word.
    const goesOnWhileHeld = handler.accepts.includes('leftovers') && first.claim.source === OPERATOR;
    if (ledger.holders.length > 0 && !goesOnWhileHeld)
      return { claims, result: bareResult('skipped', 'a machine holds the name') };
    const subject = { ...subjectOf(first), machines: [] };
    const work: Work = handler.accepts.includes('leftovers')
      ? { kind: 'leftovers', addresses: first.claim.addresses, ...subject }
      : { kind: 'retirement', meansAll: true, ...subject };
    return { ...task(work, []), lives: [] };
  }
  if (first.kind === 'drop') {
    const work = dropFor(host, first, handler.name);
    // A handler's name can have gone to another type since the claim was stored.
    if (!handler.accepts.includes(work.kind))
      return { claims, result: bareResult('skipped', 'this handler takes no such work') };
    const others = ledger.holders.filter((life) => !first.lives.includes(life));
    const drop = task(work, [], others);
    drop.uncertainty ??= doubtAfterCleanUp(host, drop, handler.name);
    return drop;
  }

  // If that death is discarded, this birth has work to do after all.
  const deaths =
    first.kind === 'birth'
      ? deathsOf(first.lives[0]).filter(({ handlers }) => handlers.includes(handler.name))
      : [];
  const open = deaths.map((death) => resultOf(host, death, handler.name).status).find(isOpen);
  if (open) {
    const result = bareResult(open === 'pending' ? open : 'held', `the machine's death is ${open}`);
    return { claims, result: { derived: true, ...result } };
  }

  const replaced = flatMap(entries, (entry) => (entry.kind === 'birth' ? entry.replaced : []));
  const unsettled = [...replaced, ...first.lives].filter((life) =>
    isOwedRetirement(host, life, handler.name),
  );

  if (first.kind === 'birth' && first.lives[0].retired === null && handler.accepts.includes('birth')) {
    const time = Math.max(...claims.map((claim) => claim.time));
    const mayHaveMore = claims.every((claim) => claim.mayHaveMore) || undefined;
    return task(
      { kind: 'birth', machine: first.lives[0], replaced: unsettled, mayHaveMore, time },
      unsettled,
    );
  }
  if (unsettled.length > 0) {
    const time = Math.min(...unsettled.map((life) => life.retired ?? first.claim.time));
    const ends = flatMap(unsettled, (life) => (life.replacedBy ? [life.replacedBy] : deathsOf(life)));
    const earliest = Math.min(time, ...ends.filter((end) => end.time >= time).map(earliestOf));
    const isPresumed = unsettled.every((life) => life.claims.length === 0);
    const isUnlisted = first.kind === 'death' && claims.every(({ source }) => source === SWEEP);
    const meansAll = ledger.holders.length === 0 && claims.some(isCommandByName);
    const traits = {
      isPresumed,
      isUnlisted,
      meansAll,
      vacantSince: vacantSince(ledger),
      isStranger: isStranger(host),
    };
    return task({ kind: 'retirement', machines: unsettled, time, earliest, ...traits }, unsettled);
  }
  return { claims, result: nothingOwed(host, first, handler.name) };
}

/** A machine's second death is no reason to doubt the work that is still owed for its first. */
function isFirstCleanUp(host: HostRecord, { kind, lives }: LedgerEntry, handler: string): boolean {
  return kind === 'death' && lives.every((life) => life.secondDeath && !hasCleanedUp(host, life, handler));
}

/** A drop may be a dead machine's, come late. Once that is cleaned up, what it finds may be an unannounced successor's. */
function doubtAfterCleanUp(
  host: HostRecord,
  { work, claims: [drop], lives, ledger }: Task,
  handler: string,
): string | undefined {
  const isFromSender =
    (work.kind === 'drop' || work.kind === 'revocation') && !drop.report && drop.source !== OPERATOR;
  if (!isFromSender || ledger.holders.length > 0) return undefined;
  const mayMean = (life: Life): boolean =>
    !hasOtherIdFromSource(life, drop) &&
    !areForeign(life, drop) &&
    deathsOf(life).some((death) => drop.time <= death.time || mayPrecede(drop, death));
  const wasCleaned = (lives.length > 0 ? lives : ledger.lives.filter(mayMean))
    .map((life) => settlementOf(host, life, handler))
    .some((status) => status === 'done' || status === 'partial');
  return wasCleaned
    ? "it may be about a machine that is cleaned up already, and then what is at the name is a new machine's"
    : undefined;
}

function isCommandByName({ source, instanceId }: Claim): boolean {
  return source === OPERATOR && instanceId === undefined;
}

/** Only operators have ever used the name, and no system had anything under it. */
export function isStranger(host: HostRecord): boolean {
  return host.events.every(
    (event) => !isClaim(event) || (event.source === OPERATOR && !hasFoundAnything(host, event)),
  );
}

function subjectOf({ claim, lives }: LedgerEntry): Omit<Restore, 'kind'> {
  return { machines: lives, time: claim.time, earliest: earliestOf(claim) };
}

function dropFor(host: HostRecord, interpretation: LedgerEntry, handler: string): Work {
  const { claim } = interpretation;
  const subject = subjectOf(interpretation);
  const reported = claim.report !== undefined;
  const kind = kindOfDrop(claim, handler);
  switch (kind) {
    case 'drop':
      return { kind, reported, isCommanded: claim.source === OPERATOR, ...subject };
    case 'revocation':
      return { kind, reported, ...subject };
    case 'stale-entry':
      return { kind, entry: claim.entry ?? '', recurs: wasJustRemoved(host, claim, handler), ...subject };
    case 'follow-up':
      return { kind, ...subject };
    case 'leftovers':
      return { kind, addresses: claim.addresses, ...subject };
  }
}

/** A machine that the system has shown since then explains the entry by itself. */
function wasJustRemoved(host: HostRecord, { entry, system, time }: Claim, handler: string): boolean {
  const claims = host.events.filter(isClaim);
  const sightings = claims.filter((claim) => claim.type === 'node.seen' && claim.system === system);
  const since = Math.max(time - HOUR, ...sightings.map(({ lastSeen = 0 }) => lastSeen));
  return claims
    .filter(({ arrived }) => arrived > since)
    .map((claim) => resultOf(host, claim, handler))
    .some(({ status, changes }) => status === 'done' && changes.some(({ key }) => key === entry));
}

function nothingOwed(host: HostRecord, entry: LedgerEntry, handler: string): Result {
  const {
    claim,
    lives: [life],
  } = entry;
  if (!life) return bareResult('skipped', entry.kind === 'inert' ? entry.reason : undefined);
  if (meaningOf(claim) === 'birth') {
    return bareResult(
      'skipped',
      life.retired === null ? 'nothing to clean up' : 'the machine is already retired',
    );
  }
  const status = settlementOf(host, life, handler) ?? 'skipped';
  return bareResult(status, `this machine's clean-up was already ${status}, for an earlier event`);
}

export function releaseOf(host: HostRecord, claims: Claim[]): Pick<Task, 'releasedAt' | 'isPastBrake'> {
  const releases = host.events
    .filter((event): event is Decision => event.type === 'operator.release')
    .filter(isAboutAny(claims));
  const whole = releases.filter(({ brakeOnly }) => !brakeOnly);
  const times = [...claims.filter(({ approved }) => approved), ...whole].map(({ arrived }) => arrived);
  return {
    releasedAt: times.length > 0 ? Math.max(...times) : undefined,
    isPastBrake: releases.length > whole.length,
  };
}

function wasConfirmedByCloud(host: HostRecord, claims: Claim[]): boolean {
  return host.events.filter((event) => isEvidence(event) && event.byCloud).some(isAboutAny(claims));
}

function isAboutAny(claims: Claim[]): (event: LedgerEvent) => boolean {
  const ids = new Set(claims.map(({ id }) => id));
  return (event) => !isClaim(event) && event.targets.some((id) => ids.has(id));
}
