import { shareAny } from './addresses.js';
import { type Claim, type Decision, meaningOf, REBUILD, SURVEY, SWEEP } from './events.js';
import { wasInFleet } from './fleet.js';
import { type HostRecord, ledgerOf, resultsOf } from './host.js';
import type { Ledger, LedgerEntry } from './ledger/fold.js';
import { areForeign, deathsOf, describeMachine, type Life } from './ledger/machine.js';
import { selectsClaim } from './selection.js';
import { formatTime } from './time.js';

/** Something was removed from a host for these events. */
interface Loss {
  time: number;
  events: string[];
}

export interface Undoing {
  /** The claims to take back. */
  claims: Claim[];
  /** The machines that then live again. */
  lives: Life[];
}

interface UndoScope {
  since?: number;
  /** Only what this source's events did. */
  source?: string;
}

/**
 * What a restore takes back: the events behind a host's latest loss or, with `since`, behind all from then on. A death
 * that removed nothing counts too, as the ledger has lost its machine. `losses` are newest first.
 * Gives a reason where a successor or another source's death stands in the way, and nothing where nothing was lost.
 */
export function undoingOf(host: HostRecord, losses: Loss[], scope: UndoScope): Undoing | string | undefined {
  const { since } = scope;
  const ledger = ledgerOf(host);
  const isSelected = (claim: Claim): boolean => selectsClaim(scope, claim);
  const causesOf = ({ events }: Loss): LedgerEntry[] =>
    events.flatMap((id) => ledger.interpretations.get(id) ?? []);
  // The timer's routine removals are no part of an accident.
  const weighty = losses.filter((loss) => causesOf(loss).some(({ claim }) => claim.source !== SURVEY));
  const selected = weighty.filter((loss) => causesOf(loss).some(({ claim }) => isSelected(claim)));
  const chosen = since === undefined ? selected.slice(0, 1) : selected.filter(({ time }) => time >= since);
  const lost = new Set(deadIn(weighty.flatMap(causesOf)));
  const from = since ?? chosen[0]?.time ?? 0;
  // Leftovers that went by themselves went because of it.
  const followedFrom = scope.source === undefined ? from : (chosen.at(-1)?.time ?? Number.POSITIVE_INFINITY);
  const leftovers = losses
    .filter(({ time }) => time >= followedFrom)
    .flatMap(causesOf)
    .filter(
      ({ claim }) => claim.type === 'leftovers.removed' && (claim.source === SURVEY || isSelected(claim)),
    );
  const removing = [
    ...new Set([...chosen.flatMap(causesOf).filter(({ claim }) => isSelected(claim)), ...leftovers]),
  ];

  // A machine that was dead before `since` stays so, though a script has announced its death again.
  const hasDied = (life: Life): boolean =>
    deathsOf(life).some((death) => death.arrived >= from && isSelected(death)) &&
    deathsOf(life).every(({ arrived }) => arrived >= (since ?? 0));
  const unharmed = lastUnharmed(host, ledger, { hasDied, lost, robbed: deadIn(removing) });
  const deaths = unharmed
    ? deathsOf(unharmed)
        .filter(isSelected)
        .flatMap(({ id }) => ledger.interpretations.get(id) ?? [])
    : [];
  // Then the latest loss was an earlier machine's.
  const isSuperseded = unharmed && since === undefined && deadIn(removing).length > 0;
  const found = isSuperseded ? deaths : [...removing, ...deaths];

  const seconded = secondedAmong(found, host, scope.source);
  const causes = found.filter(
    (cause) => !seconded.has(cause) && !(seconded.size > 0 && leftovers.includes(cause)),
  );
  if (causes.length === 0) {
    const other = removing.map((cause) => seconded.get(cause)).find((death) => death !== undefined);
    return other && `${other.source} has announced its death too, at ${formatTime(other.time)}`;
  }

  if (causes.every(({ claim }) => claim.source === SWEEP && meaningOf(claim) === 'birth'))
    return 'a sweep repaired it, and a restore only adds: correct the inventory, and sweep again';

  const lives = deadIn(causes).filter(
    (life) =>
      !life.replacedBy &&
      successorsOf(life.retired ?? 0, ledger, lost).every(
        (other) => other === life || isOnlyInferred(other, life),
      ),
  );
  // Drops, and deaths that were discarded or restored before, and may have left something to put back.
  const others = causes
    .filter(({ kind, claim }) => kind !== 'death' && meaningOf(claim) !== 'birth')
    .filter(({ claim }) => successorsOf(claim.time, ledger, lost).every((other) => other.born === null))
    .map(({ claim }) => claim);
  others.push(...causes.filter((cause) => overwroteStranger(host, cause)).map(({ claim }) => claim));
  if (lives.length + others.length === 0) return whoStandsInTheWay(ledger);

  // A death that came again, and found nothing to remove, would otherwise retire the machine once more.
  const firstEnd = Math.min(...lives.map(({ retired }) => retired ?? 0));
  const echoes = ledger.lives.filter(
    (life) => life.born === null && !lost.has(life) && (life.retired ?? 0) >= firstEnd,
  );
  const ends = [...lives, ...echoes].flatMap(deathsOf).filter(isSelected);
  return { claims: [...new Set([...ends, ...others])], lives };
}

/** For each of a source's claims whose machine is dead without it too, the other source's death that says so. */
function secondedAmong(causes: LedgerEntry[], host: HostRecord, source?: string): Map<LedgerEntry, Claim> {
  const seconded = new Map<LedgerEntry, Claim>();
  if (source === undefined || causes.length === 0) return seconded;
  const { interpretations } = ledgerOf(host);
  const others = [...interpretations.values()].filter(
    ({ kind, claim }) => kind === 'death' && claim.source !== source,
  );
  if (others.length === 0) return seconded;

  // A death by name that came second found the name vacant. Only without the first does it show whom it means.
  const targets = causes.filter(({ kind }) => kind === 'death').map(({ claim }) => claim.id);
  const discard: Decision = { id: 'supposed', type: 'operator.discard', time: 0, arrived: 0, targets };
  const without = ledgerOf(host, [...host.events, discard]);

  for (const cause of causes.filter(({ claim }) => claim.source === source)) {
    const isEarlier = ({ time, arrived }: Claim): boolean =>
      time < cause.claim.time && arrived < cause.claim.arrived;
    const isSecondedBy = (other: LedgerEntry): boolean => {
      if (other.lives.some((life) => cause.lives.some((own) => own === life))) return true;
      const meant: Life[] = without.interpretations.get(other.claim.id)?.lives ?? [];
      if (
        isEarlier(other.claim) ||
        without.holders.some((life) => !meant.includes(life) && mayMean(cause, life))
      )
        return false;
      return meant.some(
        (life) => mayMean(cause, life) && !life.replacedBy && !deathsOf(life).some(isEarlier),
      );
    };
    const other = others.find(isSecondedBy);
    if (other) seconded.set(cause, other.claim);
  }
  return seconded;
}

/** Neither its ids nor its addresses show the machine to be another. */
function mayMean({ claim, lives }: LedgerEntry, life: Life): boolean {
  const ids = [claim.instanceId ?? [], ...lives.map(({ instanceIds }) => instanceIds)].flat();
  const hasOtherId = ids.length > 0 && life.instanceIds.length > 0 && !shareAny(ids, life.instanceIds);
  return !hasOtherId && !areForeign(life, claim);
}

/** Nobody announced its death: sexton took a creation, or a newcomer, for a rebuild. */
export function wasTakenForRebuilt(life: Life): boolean {
  const deaths = deathsOf(life);
  return deaths.length > 0 && deaths.every(({ source }) => source === REBUILD);
}

/** Only a suspected rebuild makes it another machine than `earlier`, and no system has let it in as one. */
function isOnlyInferred(successor: Life, earlier: Life): boolean {
  // A rebuild is dated just before the start of the machine that it infers.
  const isInferred =
    wasTakenForRebuilt(earlier) && deathsOf(earlier).some(({ time }) => successor.born === time + 1);
  const marksOf = ({ sightings }: Life): string[] =>
    sightings.flatMap(({ report }) => (report?.tentative ? [] : (report?.mark ?? [])));
  const own = marksOf(earlier);
  return isInferred && successor.retired === null && marksOf(successor).every((mark) => own.includes(mark));
}

function deadIn(causes: LedgerEntry[]): Life[] {
  return [...new Set(causes.flatMap(({ kind, lives }) => (kind === 'death' ? lives : [])))];
}

/**
 * The last machine that `hasDied` with nothing removed, as in a dry run. One that nothing tells from the
 * `robbed` is their death again. Where the ledger never knew a machine, only a plan shows that there was one.
 */
function lastUnharmed(
  host: HostRecord,
  ledger: Ledger,
  { hasDied, lost, robbed }: { hasDied(life: Life): boolean; lost: Set<Life>; robbed: Life[] },
): Life | undefined {
  const hadPlan = (death: Claim): boolean =>
    resultsOf(host, death).some(([, { changes }]) => changes.length > 0);
  const unharmed = ledger.lives
    .filter((life) => life.retired !== null && !life.replacedBy && !lost.has(life))
    .filter(hasDied)
    .filter((life) => robbed.every((earlier) => isSuccessorOf(earlier, life)));
  return unharmed.findLast(wasInFleet) ?? unharmed.find((life) => deathsOf(life).some(hadPlan));
}

function isSuccessorOf({ instanceIds, retired }: Life, life: Life): boolean {
  const hasOtherId =
    instanceIds.length > 0 && life.instanceIds.length > 0 && !shareAny(instanceIds, life.instanceIds);
  return (life.retired ?? 0) > (retired ?? 0) && (life.born !== null || (hasOtherId && wasInFleet(life)));
}

/** A creation took the name from a machine that nobody had announced, and no other has come since. */
function overwroteStranger(host: HostRecord, { claim, kind, lives }: LedgerEntry): boolean {
  if (kind !== 'birth' || claim.source === SWEEP || lives[0]?.retired !== null) return false;
  return resultsOf(host, claim).some(([, { foundOthers }]) => foundOthers);
}

/** The machines that were announced after this time or, unannounced, died later and had entries of their own. */
function successorsOf(time: number, { lives }: Ledger, lost: Set<Life>): Life[] {
  return lives.filter((life) =>
    life.born === null
      ? lost.has(life) && life.sightings.length === 0 && (life.retired ?? 0) > time
      : life.born >= time,
  );
}

function whoStandsInTheWay({ holders, lives }: Ledger): string {
  const last = holders.at(-1) ?? lives.at(-1);
  const since = last?.born ? ` since ${formatTime(last.born)}` : '';
  const who = last ? describeMachine(last) : 'another machine';
  return holders.length > 0
    ? `a successor holds the name: ${who}${since}`
    : `${who} has had the name${since}`;
}
