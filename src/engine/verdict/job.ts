import type { Successor } from '../../contracts/witness.js';
import { shareAny } from '../../model/addresses.js';
import {
  type Claim,
  type Evidence,
  isClaim,
  type LedgerEvent,
  meaningOf,
  WITNESS,
} from '../../model/events.js';
import { type HostRecord, resultOf } from '../../model/host.js';
import { newEventId } from '../../model/ids.js';
import { outlivedCreation } from '../../model/ledger/deaths.js';
import type { Ledger } from '../../model/ledger/fold.js';
import { areForeign, type Life } from '../../model/ledger/machine.js';
import { earliestOf, SKEW } from '../../model/ledger/order.js';
import { awaitsCreation, type Entries, nextOwed, waiting } from '../../model/owed.js';
import { mayBeLockedOut } from '../../model/rebuilds.js';
import { bareResult, type Progress, type Result, type Status, type Verdict } from '../../model/results.js';
import { formatDuration, MINUTE, SECOND } from '../../model/time.js';
import { afterFirstLook } from '../../model/verdict.js';
import type { Dependencies } from '../dependencies.js';
import type { Conclusion, JobType, Step } from '../reconcile/job-type.js';
import { backoffAfter, retryLater, retryOrFail } from '../scheduler/retry.js';
import { type Answers, askAll, type WitnessAnswer } from './ask.js';
import { type Question, questionOf } from './question.js';
import { ruleOnRebuild } from './rebuild.js';
import { rule, says, type VerdictRuling } from './rule.js';

/** A silence is tested at least this often, so that a machine that answers in between is heard. */
const ASK_SILENT_EVERY = 5 * SECOND;

/** Time in which nobody asked, as during a pause, is no silence. */
const LONGEST_UNASKED = MINUTE;

interface VerdictStep extends Step {
  ledger: Ledger;
  entries: Entries;
}

/** Reaches the verdict, once for all handlers. It changes nothing but the ledger. */
export function verdictJob(dependencies: Dependencies): JobType<VerdictStep> {
  return {
    name: WITNESS,
    followers: [],
    // A burst shares its pings only if all of it is asked about at once.
    concurrency: 4096,
    next: (host, visited, { isPaused }) => (isPaused ? undefined : nextVerdictStep(host, visited)),
    run: (step, { record, conditions }) => concludeVerdict(record, step, conditions.gapAt, dependencies),
  };
}

export function nextVerdictStep(host: HostRecord, visited: ReadonlySet<string>): VerdictStep | undefined {
  const next = nextOwed(host, WITNESS, visited);
  if (!next) return undefined;
  const entries: Entries = [...next.entries, ...next.repeats];
  return { claims: entries.map(({ claim }) => claim), ledger: next.ledger, entries };
}

/** One round of asking. It writes nothing: what it gives is for the caller to store. */
export async function concludeVerdict(
  host: HostRecord,
  { ledger, entries }: VerdictStep,
  gapAt: number,
  dependencies: Dependencies,
): Promise<Conclusion> {
  const question = questionOf(host, ledger, entries, gapAt);
  if (!question) return { result: bareResult('skipped', 'there is nothing to confirm') };
  if (awaitsCreation(host, entries[0]))
    return waiting(host, entries[0].claim, WITNESS, 'the creation before it');

  const results = question.claims.map((claim) => resultOf(host, claim, WITNESS));
  const round = new Round(host, question, results, dependencies);
  if (results.some(({ progress }) => progress?.approved)) return round.released();
  // A machine that outlived its death must not be removed weeks later, for a reboot. It takes a new death.
  const held = results.find(({ status }) => status === 'held');
  const hasNews = results.some(({ status }) => status === 'pending') || isFollowedByDeath(question, ledger);
  return held && !hasNews ? { result: held } : round.ask();
}

function isFollowedByDeath({ claims }: Question, { interpretations }: Ledger): boolean {
  const arrived = claims.reduce((latest, claim) => Math.max(latest, claim.arrived), 0);
  return [...interpretations.values()].some(({ kind, claim }) => kind === 'death' && claim.arrived > arrived);
}

/** One round of asking, and what is stored of it. */
class Round {
  private readonly progress: Progress;
  private readonly began: number;

  constructor(
    private readonly host: HostRecord,
    private readonly question: Question,
    earlier: Result[],
    private readonly dependencies: Dependencies,
  ) {
    this.began = dependencies.now();
    this.progress = structuredClone(earlier.find(({ progress }) => progress)?.progress ?? {});
    this.progress.firstRead ??= this.began;
    this.progress.lookAgainAt = undefined;
  }

  released(): Conclusion {
    return this.closed('skipped', 'released by an operator', this.verdict('released', this.question.lives));
  }

  async ask(): Promise<Conclusion> {
    const { host, question, progress, began, dependencies } = this;
    const heard = await askAll(host, question, progress.aliveAt, dependencies);
    const answers = heard.flatMap((each) => each.answers);
    this.noteSignsOfLife(heard);

    const waited = began - (progress.firstRead ?? began);
    const { patience, bootWindow } = dependencies.policy;
    const isOutOfPatience = waited >= patience;
    const timing = { now: began, isOutOfPatience, bootWindow, progress };
    const isRebuild = question.kind === 'rebuild';
    const ruling = isRebuild ? ruleOnRebuild(host, question, heard, timing) : rule(question, heard, timing);
    const reason = answers.map((answer) => answer.reason).join('; ') || 'no system can show life';
    const afterWaiting = afterFirstLook(reason, waited);

    switch (ruling.kind) {
      case 'wait':
        return this.waitUntil(ruling.until, reason);
      case 'unreached':
        return this.waitFor(ruling.answers, reason);
      case 'hold':
        return this.open('held', isRebuild ? `this looks like a rebuild: ${reason}` : afterWaiting);
      case 'dismiss':
        return this.dismissed(
          answers.find(says('refuted'))?.reason ??
            `${WHY_DISMISSED[question.kind] ?? NOT_THIS_MACHINES}: ${afterWaiting}`,
          answers,
        );
      case 'moved':
        return this.moved(`${reason}, at its new address`);
      case 'alive':
        return this.closed('done', reason, this.verdict('alive', question.lives));
      case 'proceed':
        return this.proceed(ruling, reason);
    }
  }

  private noteSignsOfLife(heard: Answers[]): void {
    const { progress, began } = this;
    const answers = heard.flatMap((each) => each.answers);
    if (answers.some((each) => each.answer === 'present' && !each.isRecorded)) progress.aliveAt = began;
    const isSilent = answers.some(({ mustLast }) => mustLast !== undefined);
    const isUnbroken = began - (progress.askedAt ?? began) <= LONGEST_UNASKED;
    progress.silentSince = isSilent ? ((isUnbroken ? progress.silentSince : undefined) ?? began) : undefined;
    progress.askedAt = began;
    // A key that has come or signed in meanwhile does not inherit the silence before it.
    progress.silentSince &&= Math.max(progress.silentSince, lastSignOf(heard, this.dependencies.now()));

    if (this.question.kind === 'rebuild' && !answers.some(says('unreached')))
      progress.firstNewcomers ??= answers.flatMap(({ newcomer }) => newcomer?.mark ?? []);
    for (const { newcomer } of answers) {
      if (!newcomer || progress.newcomers?.[newcomer.mark]) continue;
      // Salt dates a denied key afresh at each attempt, so the first reading is kept.
      progress.newcomers = {
        ...progress.newcomers,
        [newcomer.mark]: Math.min(newcomer.since ?? began, began),
      };
      // Only silence beside the newcomer counts.
      progress.silentSince &&= began;
    }
  }

  /** Hosts that wait alike are asked again at the same instant, and so share a ping. */
  private waitUntil(end: number | undefined, reason: string): Conclusion {
    const { progress, dependencies } = this;
    const now = dependencies.now();
    const [status, why] = retryLater(progress, reason, now, dependencies.policy);
    const interval = end === undefined ? backoffAfter(progress, dependencies.policy) : ASK_SILENT_EVERY;
    const next = Math.ceil((now + 1) / interval) * interval;
    progress.lookAgainAt = end === undefined ? next : Math.min(next, Math.ceil(end / SECOND) * SECOND);
    if (end === undefined) return this.open(status, why);
    const lasted = formatDuration(end - (progress.silentSince ?? end));
    return this.open(status, `${why}; the silence must last ${lasted}`);
  }

  private waitFor([first]: WitnessAnswer[], reason: string): Conclusion {
    const { progress, question, dependencies } = this;
    const [status] = retryOrFail(first?.fault, progress, dependencies.now(), dependencies.policy);
    // A proven death goes on by itself, even if that system refuses for good.
    const goesOn = question.proof !== 'none' && !first?.isInvited;
    return this.open(goesOn ? 'pending' : status, reason);
  }

  private dismissed(reason: string, answers: WitnessAnswer[]): Conclusion {
    const [{ signs }] = this.question.claims;
    const creation = this.host.events.filter(isClaim).find(({ id }) => id === signs?.creation);
    // An answer from elsewhere may be that of a predecessor that has yet to stop.
    const isItsOwn = answers.some(({ addresses = [] }) => shareAny(addresses, creation?.addresses ?? []));
    const findings = { absent: [], answeredFor: isItsOwn ? creation?.id : undefined };
    return { result: bareResult('skipped', reason), events: [this.evidence(reason, findings)] };
  }

  private moved(reason: string): Conclusion {
    const absent = this.question.claims.map(({ id }) => id);
    return { result: bareResult('done', reason), events: [this.evidence(reason, { absent })] };
  }

  private proceed({ cleared, gone }: VerdictRuling & { kind: 'proceed' }, reason: string): Conclusion {
    const { claims, decidesLedger, rebuild, isInDoubt } = this.question;
    const answers = cleared.flatMap((each) => each.answers);
    const successor = answers.find((each) => each.successor);
    const isTwo =
      rebuild !== undefined &&
      answers.some((each) => showsTwoMachines(each, rebuild, this.question, this.host));
    const dead = isTwo ? cleared : gone;

    const events: LedgerEvent[] = successor ? this.sightingOf(successor) : [];
    if (decidesLedger && dead.length > 0) {
      const isByCloud = ({ answers }: Answers): boolean =>
        answers.some((each) => each.isCloud && each.confirms);
      events.push(
        this.evidence(reason, {
          absent: this.anchorsOf(livesIn(dead)),
          byCloud: dead.every(isByCloud) || undefined,
          settlesDoubt: isInDoubt || undefined,
          diedBy: isTwo ? Math.min(rebuild.time - 1, claims[0].time) : undefined,
        }),
      );
    }

    const isGone = decidesLedger ? dead.length > 0 : dead.length === cleared.length;
    const verdict = this.verdict(isGone ? 'gone' : 'unknown', livesIn(cleared));
    const unreached = answers.filter(says('unreached')).map(({ system }) => system);
    if (unreached.length > 0) verdict.unreached = unreached;
    if (answers.some((each) => each.successor && areForeign(each.successor, claims[0])))
      verdict.hasSuccessorElsewhere = true;
    return { ...this.closed('done', reason, verdict), events };
  }

  /** What lives under the name is a holder from now on, announced or not. */
  private sightingOf({ system, successor }: WitnessAnswer): Claim[] {
    const { claims, kind } = this.question;
    if (!successor || kind === 'drop' || !isNews(successor, this.question)) return [];
    const { spelling, mark, tentative, instanceId, addresses } = successor;
    const arrived = this.dependencies.now();
    const time = Math.max(arrived, claims[0].time + 1);
    const report = { spelling, mark, tentative, active: true } as const;
    const seen = { time, activeAt: time, dated: false, arrived, system, instanceId, addresses, report };
    return [{ id: newEventId(arrived), type: 'node.seen', source: WITNESS, handlers: [], ...seen }];
  }

  private evidence(reason: string, findings: Partial<Evidence> & Pick<Evidence, 'absent'>): Evidence {
    const now = this.dependencies.now();
    const targets = this.question.claims.map(({ id }) => id);
    return {
      id: newEventId(now),
      type: 'witness.answered',
      time: now,
      arrived: now,
      targets,
      reason,
      ...findings,
    };
  }

  private verdict(outcome: Verdict['outcome'], lives: Life[]): Verdict {
    return { outcome, time: this.dependencies.now(), machines: this.anchorsOf(lives) };
  }

  /** A machine may turn out to be two, so both its first claim and its first sighting name it. */
  private anchorsOf(lives: Life[]): string[] {
    const [claim] = this.question.claims;
    const firsts = lives.flatMap(({ claims, sightings }) => [claims[0], sightings[0]]);
    const anchors = [...firsts, meaningOf(claim) === 'death' && lives.length === 1 ? claim : undefined];
    return [...new Set(anchors.flatMap((anchor) => anchor?.id ?? []))];
  }

  private open(status: Status, reason: string): Conclusion {
    return { result: { progress: this.progress, ...bareResult(status, reason) } };
  }

  /** A later verdict goes on from here: patience does not start afresh, nor is an answer forgotten. */
  private closed(status: Status, reason: string, verdict: Verdict): Conclusion {
    const { firstRead, aliveAt } = this.progress;
    return { result: { verdict, progress: { firstRead, aliveAt }, ...bareResult(status, reason) } };
  }
}

const NOT_THIS_MACHINES = "it was an earlier machine's, as this one stays alive";
const WHY_DISMISSED: Partial<Record<Question['kind'], string>> = {
  move: 'it is an earlier creation, as the machine stays where it was',
  rebuild: 'it was no rebuild',
};

/** Whether the death was that of a machine before this creation, and the successor is the one that it created. */
function showsTwoMachines(
  heard: WitnessAnswer,
  creation: Claim,
  { claims, lives }: Question,
  host: HostRecord,
): boolean {
  if (!heard.successor) return false;
  // A key that is only offered may be the dead machine's own, if the system knows no other or may never have let it in.
  const mayBeOwn = heard.answer === 'unknown' || lives.some((life) => mayBeLockedOut(life, creation, host));
  if (heard.successor.tentative && mayBeOwn) return false;
  return !lives.some((life) => outlivedCreation(claims[0], creation, life));
}

function isNews({ mark, tentative }: Successor, { ledger, lives, claims: [claim] }: Question): boolean {
  const hasMark = ({ report }: Claim): boolean => mark !== undefined && report?.mark === mark;
  const isKnownAs = (holder: Life): boolean =>
    tentative ? holder.sightings.some(hasMark) : (holder.addresses[0] ?? holder.seenAddresses) !== undefined;
  if (ledger.holders.some((holder) => !lives.includes(holder) && isKnownAs(holder))) return false;

  // What was at the door while the machine still lived has none of its addresses, and may be that machine itself.
  const wasThereBefore = [...ledger.interpretations.values()].some(
    (entry) => hasMark(entry.claim) && entry.claim.time < earliestOf(claim) - SKEW,
  );
  return !(tentative && wasThereBefore && claim.addresses.length > 0);
}

function livesIn(heard: Answers[]): Life[] {
  return heard.flatMap(({ life }) => life ?? []);
}

/** When a silent system last let one of these machines in. */
function lastSignOf(heard: Answers[], now: number): number {
  const signs = heard.flatMap(({ life, answers }) =>
    answers
      .filter(({ mustLast }) => mustLast !== undefined)
      .flatMap(({ system, enrolledAt = 0 }) => {
        const own = life?.sightings.filter((each) => each.system === system && !each.report?.tentative) ?? [];
        return [enrolledAt, ...own.map(({ activeAt = 0 }) => activeAt)];
      }),
  );
  // A master's clock may be ahead.
  return signs.reduce((latest, time) => (time > latest && time <= now ? time : latest), 0);
}
