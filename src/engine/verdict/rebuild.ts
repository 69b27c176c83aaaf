import { isClaim, isEvidence } from '../../model/events.js';
import type { HostRecord } from '../../model/host.js';
import { STARTS_WITHIN } from '../../model/ledger/order.js';
import type { Answers, WitnessAnswer } from './ask.js';
import type { Question } from './question.js';
import { says, type Timing, type VerdictRuling } from './rule.js';

/**
 * `recent`: nobody saw it come, and its date may only be that of a clone's latest attempt.
 * `unsure`: it may as well be a clone's, from before.
 */
type Novelty = 'new' | 'recent' | 'unsure' | 'old';

/**
 * Has a new machine come in this one's place? It takes a newcomer in some system, the silence of the old machine, and
 * a creation. Anyone can offer a key, so without the creation an operator decides.
 */
export function ruleOnRebuild(
  host: HostRecord,
  question: Question,
  heard: Answers[],
  timing: Timing,
): VerdictRuling {
  const { now, bootWindow, isOutOfPatience, progress } = timing;
  const [{ time, signs }] = question.claims;
  const answers = heard.flatMap((each) => each.answers);
  if (answers.some((each) => each.answer === 'present' && !each.isRecorded)) return { kind: 'dismiss' };

  const missed = answers.filter(says('unreached'));
  if (missed.length > 0) return { kind: 'unreached', answers: missed };

  const novelties = answers.map((answer) => noveltyOf(answer, host, question, timing));
  if (novelties.every((novelty) => novelty === 'old')) {
    const isSilent = answers.some(({ mustLast }) => mustLast !== undefined);
    const mayYetCome = signs?.creation !== undefined && isSilent && now < time + bootWindow;
    return { kind: mayYetCome ? 'wait' : 'dismiss' };
  }

  const isNew = novelties.includes('new');
  const isSure = (isNew || novelties.includes('recent')) && !answers.some(says('present'));
  if (!isSure && !isOutOfPatience) return { kind: 'wait' };
  // Beside what may be a clone, or of a key that may be the created machine's, a silence must outlast a restart.
  const mayBeRestart = !isNew || (signs?.creation !== undefined && signs.holder === undefined);
  const silences = [
    isSure && mayBeRestart ? STARTS_WITHIN : 0,
    ...answers.map(({ mustLast = 0 }) => mustLast),
  ];
  const until = (progress.silentSince ?? now) + Math.max(...silences);
  if (now < until) return { kind: 'wait', until };
  return isSure && signs?.creation ? { kind: 'proceed', cleared: heard, gone: heard } : { kind: 'hold' };
}

function noveltyOf(
  { system, newcomer }: WitnessAnswer,
  host: HostRecord,
  { claims: [claim] }: Question,
  { now, bootWindow, progress }: Timing,
): Novelty {
  if (!newcomer) return 'old';
  const claims = host.events.filter(isClaim);
  const sightings = claims.filter((each) => each.system === system && each.report?.mark === newcomer.mark);
  const since = Math.min(progress.newcomers?.[newcomer.mark] ?? now, ...sightings.map(({ time }) => time));
  const cameUnseen = sightings.length === 0 && progress.firstNewcomers?.includes(newcomer.mark);
  if (cameUnseen && newcomer.since === undefined) return 'unsure';
  if (Math.abs(since - claim.time) > bootWindow) return 'old';

  // The machine has answered beside this very newcomer before.
  const dismissed = host.events
    .filter(isEvidence)
    .flatMap(({ absent, targets }) => (absent[0] ? [] : targets));
  const wasOutlived = claims.some(
    ({ id, signs }) =>
      dismissed.includes(id) && sightings.some((sighting) => sighting.id === signs?.sighting),
  );
  if (wasOutlived) return 'unsure';
  return cameUnseen ? 'recent' : 'new';
}
