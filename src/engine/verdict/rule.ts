import { shareAny } from '../../model/addresses.js';
import { meaningOf } from '../../model/events.js';
import type { Life } from '../../model/ledger/machine.js';
import { STARTS_WITHIN } from '../../model/ledger/order.js';
import type { Progress } from '../../model/results.js';
import type { Answers, WitnessAnswer } from './ask.js';
import type { Question } from './question.js';

export type VerdictRuling =
  /** Nothing is removed, and the witnesses are asked again: by `until` at the latest, if that is given. */
  | { kind: 'wait'; until?: number }
  /** The same, for these that could not be asked. */
  | { kind: 'unreached'; answers: WitnessAnswer[] }
  | { kind: 'hold' }
  /** The claim is untrue, or was about an earlier machine. */
  | { kind: 'dismiss' }
  /** What would be removed for the claim stays, and the rest of its work goes on. */
  | { kind: 'alive' }
  /** The machine is where its creation says, and no longer where it was. */
  | { kind: 'moved' }
  /** The handlers go on. None of the `cleared` shows life, and the `gone` among them were found dead. */
  | { kind: 'proceed'; cleared: Answers[]; gone: Answers[] };

export interface Timing {
  /** When this round of asking began. */
  now: number;
  isOutOfPatience: boolean;
  bootWindow: number;
  progress: Pick<Progress, 'firstRead' | 'aliveAt' | 'silentSince' | 'newcomers' | 'firstNewcomers'>;
}

export const says = (wanted: WitnessAnswer['answer']) => (each: WitnessAnswer) => each.answer === wanted;

/** The verdict: what one round of answers means, in the light of the rounds before it. */
export function rule(question: Question, heard: Answers[], timing: Timing): VerdictRuling {
  const { kind, isInDoubt, isDryRun } = question;
  const unlessOutOfPatience = (ruling: VerdictRuling): VerdictRuling =>
    timing.isOutOfPatience ? ruling : { kind: 'wait' };
  if (kind === 'move') return ruleOnMove(question, heard, timing);
  if (heard.some(({ answers }) => answers.some(says('refuted')))) return { kind: 'dismiss' };

  // Where the claim may mean any of several machines, one that lives does not stop the clean-up of another.
  const cleared = heard.filter(({ answers }) => !answers.some(says('present')));
  const isOneOfSeveral = isInDoubt || kind === 'rivals';
  if (isOneOfSeveral ? cleared.length === 0 : cleared.length < heard.length) {
    if (kind !== 'end' || isDryRun) return { kind: 'alive' };
    return unlessOutOfPatience({ kind: isInDoubt ? 'dismiss' : 'hold' });
  }

  const answers = cleared.flatMap((each) => each.answers);
  const gone = cleared.filter((each) => isFoundGone(each, question, timing));
  if (isDryRun) return { kind: 'proceed', cleared, gone };

  const proof = answers.some((each) => each.isCloud && each.answer === 'absent') ? 'word' : question.proof;
  const mayGoOnWithout = proof === 'word' || (proof === 'id' && timing.isOutOfPatience);
  const missed = answers.filter((each) => each.answer === 'unreached' && (each.isInvited || !mayGoOnWithout));
  if (missed.length > 0) return { kind: 'unreached', answers: missed };

  const { firstRead = timing.now, aliveAt, silentSince = timing.now } = timing.progress;
  const hasAnswered = aliveAt !== undefined || cleared.some(({ life }) => signedInAfterDeath(life));
  // A machine that has outlived a death that may not be its own may only be restarting, the more so the longer it did.
  const outlived = isInDoubt && aliveAt !== undefined ? Math.max(aliveAt - firstRead, STARTS_WITHIN) : 0;
  const until =
    silentSince +
    Math.max(0, ...answers.map(({ mustLast }) => (mustLast ? Math.max(mustLast, outlived) : 0)));
  if ((proof === 'none' || hasAnswered) && timing.now < until) return { kind: 'wait', until };

  const isUnconfirmed = ({ answers }: Answers): boolean =>
    answers.some(({ isInvited }) => isInvited) && !answers.some(({ confirms }) => confirms);
  if (kind === 'rivals')
    return { kind: 'proceed', cleared, gone: gone.filter((each) => !isUnconfirmed(each)) };
  if (question.decidesLedger && cleared.some(isUnconfirmed)) return unlessOutOfPatience({ kind: 'hold' });

  // A machine that was announced a moment ago may still be starting.
  const ruling: VerdictRuling = { kind: 'proceed', cleared, gone };
  const mayYetTell =
    question.mayYetShow || answers.some((each) => each.answer === 'absent' || each.successor);
  const isSettled = gone.length > 0 || (question.rebuild && answers.some(({ successor }) => successor));
  if (!isInDoubt || !question.decidesLedger || isSettled || !mayYetTell) return ruling;
  return question.rebuild && answers.some(isSilence) ? { kind: 'wait' } : unlessOutOfPatience(ruling);
}

/** A machine may go on answering at its old address for a while, so only the new one is believed at once. */
function ruleOnMove({ claims, kept, mayYetShow }: Question, heard: Answers[], timing: Timing): VerdictRuling {
  const answers = heard.flatMap((each) => each.answers);
  const found = answers.flatMap(({ addresses, successor }) => addresses ?? successor?.addresses ?? []);
  const [isAtNew, isAtOld] = [shareAny(found, claims[0].addresses), shareAny(found, kept)];
  if (isAtNew && !isAtOld) return { kind: 'moved' };
  const mayYetTell = mayYetShow || !answers.every(says('unknown'));
  if (mayYetTell && !timing.isOutOfPatience) return { kind: 'wait' };
  return isAtOld && !isAtNew ? { kind: 'dismiss' } : { kind: 'proceed', cleared: heard, gone: [] };
}

const isSilence = ({ answer, mustLast }: WitnessAnswer): boolean =>
  answer === 'absent' && mustLast !== undefined;

function signedInAfterDeath(life: Life | undefined): boolean {
  return life?.sightings.some(({ activeAt = 0 }) => activeAt > (life.retired ?? activeAt)) ?? false;
}

function isFoundGone({ life, answers }: Answers, question: Question, timing: Timing): boolean {
  // The rival may be the newer one and still be starting, so it gets all the patience.
  if (timing.isOutOfPatience && answers.some((each) => showsCreatedMachine(each, life, question)))
    return true;

  // An entry that is gone may only show a drop or, after a gap, that this clean-up has been done before.
  const isExplained = question.predatesGap || (question.isInDoubt && wasDropped(life, question));
  const absences = answers.filter(says('absent')).filter((each) => !(isExplained && each.isEntryGone));
  return absences.some((absence) => !question.isInDoubt || isOfThisMachine(absence, life, question, timing));
}

function wasDropped(life: Life | undefined, { ledger }: Question): boolean {
  return [...ledger.interpretations.values()].some(
    ({ kind, claim, lives }) => kind === 'drop' && !claim.report && lives.some((each) => each === life),
  );
}

/** What lives under the name is the machine of a creation in doubt, and not its rival. */
function showsCreatedMachine(
  { successor }: WitnessAnswer,
  rival: Life | undefined,
  { claims: [claim], isInDoubt }: Question,
): boolean {
  if (!successor || !isInDoubt || meaningOf(claim) !== 'birth' || claim.sharedNames) return false;
  if (claim.instanceId !== undefined && successor.instanceId === claim.instanceId) return true;
  return (
    shareAny(successor.addresses, claim.addresses) && !shareAny(successor.addresses, rival?.addresses ?? [])
  );
}

/** A predecessor's silence says nothing of a machine that has only just taken its name. */
function isOfThisMachine(
  absence: WitnessAnswer,
  life: Life | undefined,
  { rebuild, claims, answered }: Question,
  { now, bootWindow, progress }: Timing,
): boolean {
  if (absence.isCloud && !rebuild) return true;
  if (!life?.startedBy) return !absence.isEntryGone || claims[0].system === absence.system;
  if ((absence.enrolledAt ?? 0) >= (rebuild ?? life.startedBy).time) return true;
  if (isSilence(absence) && answered.includes(life.startedBy.id)) return true;
  // A successor would have asked to be let in by now, so that creation was a restart.
  if (rebuild && isSilence(absence) && now >= rebuild.time + bootWindow) return true;
  if (progress.aliveAt !== undefined && !rebuild && !life.predecessor) return true;

  // A key alone may have been put in place for a machine that has yet to start.
  return life.sightings
    .filter(({ system, report }) => system === absence.system && !report?.tentative)
    .filter(({ activeAt, addresses }) => activeAt !== undefined || addresses.length > 0)
    .some(({ time, activeAt = 0 }) => Math.max(time, activeAt) >= (rebuild?.time ?? 0));
}
