import type { AddressPlan, Change, Plan } from '../../contracts/handler.js';
import { shareAny } from '../../model/addresses.js';
import { type Claim, meaningOf } from '../../model/events.js';
import { allAddressesOf, type Machine } from '../../model/ledger/machine.js';
import { FRESH_FOR } from '../../model/ledger/order.js';
import { flatMap } from '../../model/lists.js';
import type { Protection } from '../../model/protection.js';
import type { Note, Progress } from '../../model/results.js';
import type { Task } from '../../model/tasks.js';
import { formatDuration, formatTime } from '../../model/time.js';
import { afterFirstLook, predatesGap, type VerdictStatus } from '../../model/verdict.js';
import { isCommanded, type Work } from '../../model/work.js';

interface Situation {
  host: string;
  task: Task;
  progress: Progress;
  /** Undefined where no system can show life. */
  verdict: VerdictStatus | undefined;
  /** When the system first gave a plan for this task. */
  firstRead: number;
  now: number;
  /** When the store's latest gap ended, or 0. */
  gapAt: number;
  patience: number;
  protection: Protection;
  dryRun: boolean;
}

export interface GuardedPlan extends AddressPlan {
  /** It is only to be shown. */
  rehearsal?: true;
  /** Nothing is decided about it until there is a verdict. */
  awaitsVerdict?: true;
}

type Guard = (plan: GuardedPlan, situation: Situation) => GuardedPlan;

const isRemoval = ({ destructive }: Change): boolean => destructive;

/** What a later plan adds may belong to a machine that arrived in between. */
const ceiling: Guard = (plan, { task, progress }) => {
  // A birth may turn out to have replaced more machines than its first plan knew of.
  const isExempt = ({ tied }: Change): boolean => task.work.kind === 'birth' && !!tied && !progress.approved;
  const isAllowed = (change: Change): boolean =>
    !change.destructive || isExempt(change) || (progress.ceiling?.includes(change.key) ?? true);
  const added = plan.changes.filter((change) => !isAllowed(change));
  const why = progress.approved ? 'not in the plan that was released' : 'it appeared after the first plan';
  return without(plan, added, why);
};

/** The handler has seen life at its own last look, after the verdict. */
const signsOfLife: Guard = (plan, { progress, verdict, firstRead, now, patience }) => {
  if (plan.alive === undefined || plan.changes.length === 0 || progress.approved) return plan;
  if (outcomeOf(verdict) === 'released') return plan;
  if (now - firstRead < patience && outcomeOf(verdict) !== 'alive') return { ...plan, later: plan.alive };
  return { ...plan, hold: afterFirstLook(plan.alive, now - firstRead) };
};

const oldNews: Guard = (plan, { task: { work }, firstRead }) => {
  const isByName = plan.changes.some((change) => change.destructive && !change.tied);
  if (!isByName || !isOld(work, firstRead)) return plan;
  const why =
    work.kind === 'birth'
      ? 'nothing shows these entries to be older than that machine'
      : 'only the name ties these entries to that machine';
  return { ...plan, hold: `the event was ${formatDuration(firstRead - work.time)} old, and ${why}` };
};

/** Something has signed in under the name since the death, so what is there may be its. */
const activity: Guard = (plan, { task: { work, ledger, lives }, verdict }) => {
  if (work.kind !== 'retirement') return plan;
  const removals = plan.changes.filter(isRemoval);
  // The handlers know of an announced holder, and have spared what may be its.
  const isAtStake = ({ addresses }: Claim, seen: Machine[]): boolean => {
    const isAnnouncedHolder = seen.some(({ born, retired }) => born !== null && retired === null);
    return removals.some(
      (change) => !(change.tied || isAnnouncedHolder) || shareAny(change.addresses, addresses),
    );
  };
  // The machine itself may have run on for a while.
  const goneAt =
    verdict?.status === 'reached' && verdict.verdict.outcome === 'gone' ? verdict.verdict.time : 0;
  for (const { claim, lives: seen } of ledger.interpretations.values()) {
    const { activeAt = 0, system } = claim;
    const hasDiedSince = activeAt <= goneAt && seen.some((life) => lives.includes(life));
    if (activeAt <= work.time || hasDiedSince || !isAtStake(claim, seen)) continue;
    return {
      ...plan,
      hold: `${system} saw activity under this name at ${formatTime(activeAt)}, after the death`,
    };
  }
  return plan;
};

const suspicion: Guard = (plan, { task }) => holdRemovals(plan, task.suspicion);

const uncertainTime: Guard = (plan, { task: { uncertainty, claims, lives }, verdict }) => {
  // A birth's doubt is the ledger's, and ends there. After a second death, `gone` may only confirm the first one.
  const canSettle = meaningOf(claims[0]) === 'death' && !lives.some(({ secondDeath }) => secondDeath);
  const isSettled = canSettle && outcomeOf(verdict) === 'gone';
  return isSettled ? plan : holdRemovals(plan, uncertainty);
};

const approval: Guard = (plan, { progress }) => (progress.approved ? { ...plan, hold: undefined } : plan);

/** What clears such a hold is often the start of a new holder, which may have come long after the first look. */
const waitBeforeHolding: Guard = (plan, { task, firstRead, now, patience, dryRun }) => {
  const since = Math.max(firstRead, ...task.holders.map(({ startedBy }) => startedBy?.arrived ?? 0));
  const isWorthWaiting = plan.mayClear && !dryRun && now - since < patience;
  return isWorthWaiting ? { ...plan, later: plan.later ?? plan.hold } : plan;
};

/** It comes after the approval, which may be as old as the work. */
const gap: Guard = (plan, { task, verdict, gapAt }) => {
  if (!isOwedFromBeforeGap(task, gapAt)) return plan;
  const isForKnownMachines =
    task.work.kind !== 'birth' || plan.changes.filter(isRemoval).every(({ tied }) => tied);
  if (isForKnownMachines && outcomeOf(verdict) === 'gone') return plan;
  const why = `sexton was away until ${formatTime(gapAt)}, or its store went back in time`;
  return holdRemovals(plan, `${why}, and no system shows that these entries are still the old machine's`);
};

/** It outranks a dry run: a doubt is about the ledger, which only the verdict or an operator can settle. */
const doubt: Guard = (plan, { task: { doubt, uncertainty, claims } }) => {
  const isBirthInDoubt = meaningOf(claims[0]) === 'birth' && plan.changes.some(isRemoval);
  const hold = doubt ?? (isBirthInDoubt ? uncertainty : undefined);
  return hold === undefined ? plan : { ...plan, hold, later: undefined, rehearsal: undefined };
};

/** Only a release of the verdict itself ends this, as a release of one plan was given for another reason. */
const verdict: Guard = (plan, situation) => {
  const { task, verdict } = situation;
  const atStake = needingVerdict(plan, situation);
  const isDeath = meaningOf(task.claims[0]) === 'death';
  if (!verdict || (atStake.length === 0 && !(isDeath && verdict.status === 'held'))) return plan;
  if (verdict.status === 'held') return { ...plan, hold: verdict.reason, later: undefined };
  if (verdict.status !== 'reached') return { ...plan, awaitsVerdict: true, later: undefined };
  if (verdict.verdict.outcome !== 'alive') return plan;
  return task.work.kind === 'drop'
    ? without(plan, atStake, verdict.reason)
    : { ...plan, hold: verdict.reason, later: undefined };
};

function needingVerdict({ changes }: Plan, { task, gapAt }: Situation): Change[] {
  const { work, lives, uncertainty } = task;
  // Life under a held name is expected, and nothing of its holder's is in the plan.
  if (work.kind === 'leftovers' && task.holders.length > 0) return [];
  if (work.kind === 'retirement' || work.kind === 'leftovers') return changes.filter(isRemoval);
  if (work.kind === 'drop' && !isCommanded(work)) return changes.filter(({ isCredential }) => isCredential);
  // A birth moves the name at once, unless it may be older than what it would remove.
  const isInDoubt = uncertainty !== undefined || (isOwedFromBeforeGap(task, gapAt) && lives.length > 0);
  return work.kind === 'birth' && isInDoubt ? changes.filter(isRemoval) : [];
}

/** A birth in doubt adds at once, and only its removals wait. */
const additionsFirst: Guard = (plan, { task, dryRun }) => {
  const additions = plan.changes.filter((change) => !change.destructive);
  const isInDoubt = task.work.kind === 'birth' && task.uncertainty !== undefined && plan.hold !== undefined;
  if (!isInDoubt || dryRun || additions.length === 0) return plan;
  return { changes: additions, left: plan.left };
};

const dryRun: Guard = (plan, situation) => (situation.dryRun ? { ...plan, rehearsal: true } : plan);

const protect: Guard = (plan, { protection }) => {
  const names = flatMap(plan.changes, (change) => change.names ?? []);
  const addresses = flatMap(plan.changes, (change) => change.addresses);
  const skip = protection(names, addresses);
  return skip === undefined ? plan : { changes: [], left: leave(plan, plan.changes, 'protected'), skip };
};

/** Later guards overrule earlier ones. The brake comes after them all, in the write that journals the plan. */
const GUARDS = [
  ceiling,
  signsOfLife,
  oldNews,
  activity,
  suspicion,
  uncertainTime,
  approval,
  waitBeforeHolding,
  gap,
  dryRun,
  doubt,
  verdict,
  protect,
  additionsFirst,
];

export function guard(plan: Plan, situation: Situation): GuardedPlan {
  return GUARDS.reduce((guarded, next) => next(guarded, situation), plan);
}

/** Why the host itself is protected, if it is. Then its systems need not even be read. */
export function whyProtected(host: string, work: Work, protection: Protection): string | undefined {
  const machines: Machine[] = work.kind === 'birth' ? [work.machine, ...work.replaced] : work.machines;
  return protection([host], flatMap(machines, allAddressesOf));
}

export function isOld(work: Work, firstRead: number): boolean {
  return firstRead - work.time > FRESH_FOR;
}

/**
 * What an operator released or a cloud confirmed is outside the brake. So is moving a name to its new holder, as long
 * as all that goes is a known predecessor's.
 */
export function needsBrake(
  { releasedAt, isPastBrake, confirmedByCloud }: Task,
  { changes, pointsAtHolder }: AddressPlan,
): boolean {
  if (releasedAt !== undefined || isPastBrake || confirmedByCloud) return false;
  return changes.some(({ destructive, tied }) => destructive && !(pointsAtHolder && tied));
}

/** A stale entry is judged afresh at each look, so its age does not matter. */
function isOwedFromBeforeGap({ work, claims, releasedAt = 0 }: Task, gapAt: number): boolean {
  return releasedAt < gapAt && work.kind !== 'stale-entry' && predatesGap(claims, gapAt);
}

function outcomeOf(verdict: VerdictStatus | undefined): string | undefined {
  return verdict?.status === 'reached' ? verdict.verdict.outcome : undefined;
}

function holdRemovals(plan: GuardedPlan, hold: string | undefined): GuardedPlan {
  return hold !== undefined && plan.changes.some(isRemoval) ? { ...plan, hold } : plan;
}

function without(plan: GuardedPlan, changes: Change[], why: string): GuardedPlan {
  if (changes.length === 0) return plan;
  const rest = plan.changes.filter((change) => !changes.includes(change));
  return { ...plan, changes: rest, left: leave(plan, changes, why) };
}

function leave(plan: Plan, changes: Change[], why: string): Note[] {
  return [
    ...(plan.left ?? []),
    ...changes.map(({ key, summary }) => ({ key, summary: `did not ${summary}: ${why}` })),
  ];
}
