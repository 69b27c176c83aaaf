import { type LeaseDeadline, thisMoment } from '../../async/fence.js';
import type { AddressPlan, HostView } from '../../contracts/handler.js';
import { allowsName } from '../../model/allowed.js';
import { pointerToChanges } from '../../model/audit.js';
import { meaningOf, WITNESS } from '../../model/events.js';
import { type HostRecord, owes, resultOf } from '../../model/host.js';
import { anchorOf, hasAnchorIn, hasOnlyKnocked } from '../../model/ledger/machine.js';
import { flatMap } from '../../model/lists.js';
import {
  bareResult,
  isOpen,
  type Left,
  type Progress,
  type Result,
  type Status,
  toNote,
} from '../../model/results.js';
import type { Task } from '../../model/tasks.js';
import { MINUTE } from '../../model/time.js';
import { proofIn, type VerdictStatus, verdictOn } from '../../model/verdict.js';
import type { Leftovers } from '../../model/work.js';
import type { Admission, Conditions } from '../../store/leases.js';
import type { Dependencies } from '../dependencies.js';
import type { RunningHandler } from '../handlers.js';
import { withoutHolders } from '../leftovers/addresses.js';
import { callOut, Fault, retryLater, retryOrFail } from '../scheduler/retry.js';
import { showingLife } from '../verdict/witnesses.js';
import { admissionFor, whyBraked } from './brake.js';
import { type GuardedPlan, guard, isOld, needsBrake, whyProtected } from './guards.js';
import { type Wait, waitForLeaders, waitForOtherMachines, waitForSuspectedRebuild } from './leaders.js';
import type { LeasedHost } from './leased-host.js';

/** How long a system may take to report a removal back. */
const ECHO_WITHIN = 10 * MINUTE;

export interface HandlerDependencies extends Dependencies {
  running: RunningHandler;
}

export interface Rehearsal {
  result: Result;
  /** No guard stands in the way of its changes. The pause and the brake have not been asked. */
  wouldApply?: boolean;
  /** What the brake would be asked, if anything. */
  admission?: Admission;
}

/** One try at one task: plan, guards, journal, apply, and plan again until nothing is left to do. */
export class Attempt {
  /** Its result waits for a verdict that nobody has sent for yet. */
  sendsForVerdict = false;
  /** A change was under way for longer than the lease, and so may have landed on a successor. */
  outlivedLease = false;
  private readonly progress: Progress;
  private verdict: VerdictStatus | undefined;
  /** The latest plan, for showing. */
  private plan: Pick<Result, 'changes' | 'left' | 'foundOthers'>;

  constructor(
    private readonly host: HostRecord,
    private readonly task: Task,
    private readonly dependencies: HandlerDependencies,
    private readonly conditions: Conditions,
  ) {
    const { running, witnesses, now } = dependencies;
    const results = task.claims.map((claim) => resultOf(host, claim, running.name));
    // The claims share their work, so the release of any one of them counts.
    const begun = results.filter(({ progress }) => progress !== undefined);
    const earlier = begun.find(({ progress }) => progress?.approved) ?? begun[0] ?? bareResult('pending');
    this.progress = earlier.progress ? carriedOver(earlier.progress, task, results) : {};
    this.progress.otherIds = task.otherIds;
    this.plan = task.otherIds ? { ...earlier, foundOthers: true } : earlier;
    const { allowed } = task.claims[0];
    if (allowed) this.progress.ceiling ??= allowed[running.name] ?? [];

    const hasWitnesses = showingLife(witnesses).length > 0 || owes(host, task.claims[0], WITNESS);
    const hasNobodyToAskAbout = task.otherIds !== undefined && task.lives.length === 0;
    this.verdict =
      hasWitnesses && !hasNobodyToAskAbout ? verdictOn(host, task, now(), conditions.gapAt) : undefined;
  }

  /** The first plan is the ceiling, so it is read at once, however long the work must wait after that. */
  get needsFirstPlan(): boolean {
    return this.progress.firstRead === undefined && !this.dependencies.running.dependsOnLeaders;
  }

  async run(leased: LeasedHost): Promise<Result> {
    const protection = whyProtected(this.host.name, this.task.work, this.dependencies.policy.protection);
    if (protection !== undefined) return this.closed('skipped', protection, []);
    const { running, observer, now } = this.dependencies;
    const obstacle = this.obstacle() ?? waitForOtherMachines(this.host, this.task, running.after, now());
    if (obstacle && !this.needsFirstPlan) return this.waiting(...obstacle);

    try {
      const identities = await this.identities();
      if (obstacle) await this.makePlan(identities);
      const result = obstacle ? this.waiting(...obstacle) : await this.converge(identities, leased);
      if (!isOpen(result.status)) {
        result.unconfirmed = this.unconfirmedIn(result, leased.applied);
        result.addresses = this.unannouncedAddresses();
        result.marks = this.progress.marks;
      }
      // A handler may skip a host without asking its system.
      if (result.status !== 'skipped') observer.noteContact(running.system);
      return result;
    } catch (error) {
      if (error instanceof Fault) observer.noteContact(running.system, error);
      return this.open(...retryOrFail(error, this.progress, now(), this.dependencies.policy));
    }
  }

  /** The plan as it would be if no system showed life. */
  async preview(): Promise<GuardedPlan> {
    const skip = whyProtected(this.host.name, this.task.work, this.dependencies.policy.protection);
    this.verdict = undefined;
    return skip === undefined ? this.makePlan(await this.identities(), true) : { changes: [], skip };
  }

  /** As far as `run` goes before it journals anything. A system that cannot be read makes it `failed`. */
  async rehearse(): Promise<Rehearsal> {
    const protection = whyProtected(this.host.name, this.task.work, this.dependencies.policy.protection);
    if (protection !== undefined) return { result: this.closed('skipped', protection, []) };
    try {
      const plan = await this.makePlan(await this.identities(), true);
      const obstacle = this.obstacle();
      const result = obstacle ? this.waiting(...obstacle) : this.resultWithoutApplying(plan);
      if (result) return { result };
      const planned = {
        ...bareResult('planned', plan.skip),
        changes: this.plan.changes,
        left: this.plan.left,
      };
      return { result: planned, wouldApply: true, admission: this.admissionOf(plan) };
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return {
        result: bareResult('failed', `${this.dependencies.running.system} cannot be read: ${error.message}`),
      };
    }
  }

  /** Other work that must be decided or done first. */
  private obstacle(): Wait | undefined {
    const { task, conditions } = this;
    if (conditions.isPaused) return ['pending', 'work is paused'];
    if (task.contested) return ['held', 'a held creation says that this machine lives again'];

    // Other work waits only if its plan turns out to need the verdict.
    const turnsOnVerdict = meaningOf(task.claims[0]) === 'death' || task.hasRivals;
    const wait = turnsOnVerdict ? this.waitForVerdict() : undefined;
    // A new machine gets its records meanwhile.
    if (wait && task.work.kind !== 'birth') return wait;
    return waitForLeaders(this.host, task, this.dependencies.running.after);
  }

  private waitForVerdict(): Wait | undefined {
    const status = this.verdict?.status;
    if (status === 'failed') return ['held', 'its witness has failed'];
    return status === 'pending' ? WAITS_FOR_VERDICT : undefined;
  }

  private async converge(identities: HostView['identities'], leased: LeasedHost): Promise<Result> {
    const applied = new Set<string>();
    for (;;) {
      const plan = await this.makePlan(identities);
      const end = this.resultWithoutApplying(plan);
      if (end) return end;

      const unmade = plan.changes.find(({ key }) => applied.has(key));
      if (unmade)
        throw new Fault(`the system said OK, but reading back shows that it did not ${unmade.summary}`);

      if (this.wasOwnSystemUnreached() && plan.changes.some(({ destructive }) => destructive))
        return this.awaitVerdict();
      this.progress.sentForVerdict = undefined;
      if (!(await this.journal(plan, leased))) return this.held(whyBraked(this.dependencies.policy.brake));
      await this.apply(plan, leased.lease.deadline);
      for (const { key } of plan.changes) {
        applied.add(key);
        leased.applied.add(key);
      }
    }
  }

  /** The result, if the plan has nothing to apply or may not be applied now. */
  private resultWithoutApplying(plan: GuardedPlan): Result | undefined {
    if (plan.later !== undefined) return this.stuck(plan.later);
    if (plan.awaitsVerdict) return this.awaitVerdict();
    if (plan.rehearsal) return this.rehearsed(plan);
    if (plan.hold !== undefined) return this.held(plan.hold);
    return plan.changes.length === 0 ? this.finished(plan) : undefined;
  }

  private async apply({ changes }: GuardedPlan, deadline: LeaseDeadline): Promise<void> {
    const { running, context } = this.dependencies;
    try {
      await callOut(`${running.name}'s apply`, running.timeout, () =>
        running.fence.around(deadline, () => running.handler.apply(changes, context)),
      );
    } finally {
      this.outlivedLease ||= deadline.isOver(thisMoment());
    }
  }

  private identities(): Promise<HostView['identities']> | [] {
    const { running, identify } = this.dependencies;
    const { ledger, lives, holders, claims } = this.task;
    if (!running.needsIdentities) return [];
    return identify({ system: running.system, host: this.host, ledger, lives, holders, claim: claims[0] });
  }

  /** An address may have gone to another machine since the removal of leftovers was asked for. */
  private async withPresentAddresses(work: Leftovers): Promise<Leftovers> {
    const { holders } = this.task;
    const host = { name: this.host.name, addresses: withoutHolders(work.addresses, holders) };
    return { ...work, addresses: await this.dependencies.releasedOf(host) };
  }

  private async makePlan(identities: HostView['identities'], isPreview = false): Promise<GuardedPlan> {
    const { running, context, policy, now } = this.dependencies;
    const { work, holders, lives, claims } = this.task;
    const firstRead = this.progress.firstRead ?? now();
    const view = {
      name: this.host.name,
      work: work.kind === 'leftovers' ? await this.withPresentAddresses(work) : work,
      holders,
      identities,
      predatesHolders: Math.min(...holders.map(({ born }) => (born ?? 0) - policy.bootWindow)),
      journalled: this.progress.journalled ?? [],
      isOld: isOld(work, firstRead),
      followsRemoval: running.after.some(
        (leader) => resultOf(this.host, claims[0], leader).changes.length > 0,
      ),
      mayTakeFrom: (other: string) =>
        claims.every(({ source }) => allowsName(policy.narrowSources?.get(source) ?? {}, other)),
      isPreview,
    };
    const proposal: AddressPlan = await callOut(`${running.name}'s plan`, running.timeout, () =>
      running.handler.plan(view, context),
    );

    const { progress } = this;
    progress.firstRead = firstRead;
    progress.metFault = undefined;
    // Turning dry run off replays nothing, not even what was still waiting. Only a release does.
    const arrivedInDryRun =
      !progress.approved && claims.every(({ dryRun }) => dryRun?.includes(running.name));
    const plan = guard(proposal, {
      host: this.host.name,
      task: this.task,
      progress,
      verdict: this.verdict,
      firstRead,
      now: now(),
      gapAt: this.conditions.gapAt,
      patience: policy.patience,
      protection: policy.protection,
      dryRun: running.dryRun || arrivedInDryRun,
    });

    const foundOthers = this.plan.foundOthers ?? (proposal.foundOthers || undefined);
    this.plan = { changes: plan.changes.map(toNote), left: plan.left ?? [], foundOthers };
    if (proposal.later === undefined)
      progress.ceiling ??= proposal.changes.filter(({ destructive }) => destructive).map(({ key }) => key);
    if (work.kind === 'drop' || work.kind === 'revocation') progress.marks ??= credentialMarksIn(proposal);
    if (meaningOf(claims[0]) === 'birth')
      progress.ceilingFor ??= lives.flatMap((life) => anchorOf(life) ?? []);
    return plan;
  }

  /** Journals the changes that are not in the journal yet, if the brake admits them. */
  private async journal(plan: GuardedPlan, leased: LeasedHost): Promise<boolean> {
    const { running, now } = this.dependencies;
    const { claims } = this.task;
    const earlier = this.progress.journalled ?? [];
    const fresh = plan.changes.filter((change) => !earlier.some(({ key }) => key === change.key));
    const journalled = [
      ...earlier,
      ...fresh.map(({ key, summary, addresses }) => ({ key, summary, addresses })),
    ];

    const entry = {
      time: now(),
      handler: running.name,
      events: claims.map(({ id }) => id),
      changes: fresh.map(({ key, summary, old, sealed }) => ({ key, summary, old, sealed })),
    };
    const spellings = plan.changes.flatMap(({ echo }) => echo ?? []);
    this.progress.journalled = journalled;
    const isAdmitted = await leased.journal(entry.events, this.open('pending', 'applying'), {
      journal: fresh.length > 0 ? entry : undefined,
      pointer: fresh.length > 0 ? pointerToChanges(this.host, entry) : undefined,
      brake: this.admissionOf(plan),
      echoes: spellings.length > 0 ? { system: running.system, spellings, within: ECHO_WITHIN } : undefined,
    });
    if (!isAdmitted) this.progress.journalled = earlier;
    return isAdmitted;
  }

  private admissionOf(plan: GuardedPlan): Admission | undefined {
    const { task, dependencies } = this;
    return needsBrake(task, plan)
      ? admissionFor(task, dependencies.policy.brake, this.isUnproven())
      : undefined;
  }

  /** A death that nothing but its sender's word stands behind. */
  private isUnproven(): boolean {
    const { task, verdict } = this;
    const isFoundGone = verdict?.status === 'reached' && verdict.verdict.outcome === 'gone';
    return (
      task.work.kind === 'retirement' && !isFoundGone && proofIn(task.claims, task.lives, false) === 'none'
    );
  }

  /** The system is back, and may show life after all. */
  private wasOwnSystemUnreached(): boolean {
    const { verdict, task, dependencies } = this;
    if (verdict?.status !== 'reached' || task.work.kind === 'birth') return false;
    return verdict.verdict.unreached?.includes(dependencies.running.system) ?? false;
  }

  /** If the verdict that it sent for will not do either, the next request waits its turn like a retry. */
  private awaitVerdict(): Result {
    const { progress, verdict } = this;
    const wait = this.waitForVerdict();
    if (wait) return this.waiting(...wait);

    this.sendsForVerdict = !progress.sentForVerdict;
    progress.sentForVerdict = this.sendsForVerdict || undefined;
    if (this.sendsForVerdict) return this.waiting(...WAITS_FOR_VERDICT);
    return this.stuck(verdict?.status === 'reached' ? verdict.reason : 'it needs a new verdict');
  }

  /** A birth is not over while the verdict may yet give it a predecessor to clear away. */
  private finished({ skip, left }: GuardedPlan): Result {
    const wait = this.task.hasRivals ? this.waitForVerdict() : undefined;
    if (wait) return this.waiting(...wait);
    if (skip) return this.closed('skipped', skip, left);
    const { running, witnesses } = this.dependencies;
    const mayBeLeftWrongly = left?.length && witnesses.get(running.system)?.witness.showsRebuilds;
    const question = mayBeLeftWrongly ? waitForSuspectedRebuild(this.host, this.task) : undefined;
    if (question) return this.waiting(...question);

    if (this.task.mayMeanHolder && left?.length && !this.isShownNamesake())
      return this.closed('partial', MAY_HAVE_MOVED, left);

    const ghosts = this.ghostsAmong(left ?? []);
    if (ghosts.length === 0) return this.closed('done', undefined, left);

    const { policy, now } = this.dependencies;
    const { approved, firstRead = 0 } = this.progress;
    const mayYetTell = !this.isVacant() && !approved && now() - firstRead < policy.patience;
    return mayYetTell
      ? this.stuck('a new machine has taken the name, and has yet to show which entries are its own')
      : this.closed('partial', 'something that may be a ghost stays', left);
  }

  /**
   * A change that an earlier attempt journalled may have left the plan because it was made, or because a new machine
   * has need of the entry. Only at a vacant name does a plan without it show that the entry is gone.
   */
  private unconfirmedIn({ left }: Result, applied: Set<string>): string[] | undefined {
    const isShownGone = (key: string): boolean =>
      this.task.work.kind === 'retirement' && this.isVacant() && !left.some((note) => note.key === key);
    const keys = (this.progress.journalled ?? [])
      .map(({ key }) => key)
      .filter((key) => !applied.has(key) && !isShownGone(key));
    return keys.length > 0 ? keys : undefined;
  }

  private unannouncedAddresses(): string[] | undefined {
    const { work, lives } = this.task;
    if (work.kind !== 'retirement') return undefined;
    const found = flatMap(this.progress.journalled ?? [], ({ addresses }) => addresses).filter(
      (address) => !lives.some((life) => life.addresses.includes(address)),
    );
    return found.length > 0 ? [...new Set(found)] : undefined;
  }

  /** Beside a holder, that is only what was to go before the holder came, or does not look like the holder's. */
  private ghostsAmong(left: Left[]): Left[] {
    const { kind } = this.task.work;
    if (kind !== 'retirement' && kind !== 'leftovers') return [];
    const unexplained = left.filter(({ isNoGhost }) => !isNoGhost);
    const { ceiling = [], firstCeiling = [] } = this.progress;
    const wasToGo = ({ key }: Left): boolean => ceiling.includes(key) || firstCeiling.includes(key);
    return this.isVacant()
      ? unexplained
      : unexplained.filter((note) => note.isUnlikeHolders || wasToGo(note));
  }

  /** The dead machine had entries beside the holder's, or the holder has answered. */
  private isShownNamesake(): boolean {
    const { progress, verdict } = this;
    const isHolderAlive = verdict?.status === 'reached' && verdict.verdict.hasSuccessorElsewhere === true;
    return isHolderAlive || (progress.journalled ?? []).length > 0;
  }

  private isVacant(): boolean {
    return this.task.holders.every(hasOnlyKnocked);
  }

  private rehearsed({ hold, skip, changes }: GuardedPlan): Result {
    if (skip !== undefined && changes.length === 0) return this.closed('skipped', skip, this.plan.left);
    const reason = hold === undefined ? 'dry run' : `dry run; it would be held: ${hold}`;
    const { left, foundOthers } = this.plan;
    return { status: 'planned', reason, changes: this.plan.changes, left, foundOthers };
  }

  private stuck(reason: string): Result {
    return this.open(...retryLater(this.progress, reason, this.dependencies.now(), this.dependencies.policy));
  }

  private held(reason: string): Result {
    this.progress.stuckSince = undefined;
    this.progress.attempts = undefined;
    return this.open('held', reason);
  }

  private waiting(status: Status, reason: string): Result {
    return { derived: true, ...this.open(status, reason) };
  }

  private open(status: Status, reason: string): Result {
    const { changes, left, foundOthers } = this.plan;
    return { status, reason, changes, left, foundOthers, progress: this.progress };
  }

  private closed(status: Status, reason: string | undefined, left: Left[] = []): Result {
    const changes = (this.progress.journalled ?? []).map(toNote);
    const isProof =
      this.task.work.kind === 'birth' && this.dependencies.running.handler.addressRecords?.provesBirths;
    return {
      status,
      reason,
      changes,
      left,
      isProof: isProof || undefined,
      foundOthers: this.plan.foundOthers,
    };
  }
}

function credentialMarksIn({ changes }: AddressPlan): string[] | undefined {
  const marks = changes.flatMap(({ isCredential, tied, mark }) =>
    isCredential && tied && mark ? [mark] : [],
  );
  return marks.length > 0 ? marks : undefined;
}

const MAY_HAVE_MOVED =
  "nothing has this death's address, and the name's holder has another; if that is the dead machine, retire it by name";

const WAITS_FOR_VERDICT: Wait = ['pending', 'it waits for the verdict'];

/**
 * A birth answers for the machines that it replaced, and later perhaps for more, its own among them. A new creation
 * may join it, too. What was read, planned and approved for the first says nothing of those.
 */
function carriedOver(earlier: Progress, { work, lives }: Task, results: Result[]): Progress {
  const progress = structuredClone(earlier);
  const { ceilingFor, journalled, stuckSince, attempts } = progress;
  const hasNewBirth = work.kind === 'birth' && results.some((result) => result.progress === undefined);
  const isSameWork = !ceilingFor || lives.every((life) => hasAnchorIn(life, ceilingFor));
  return isSameWork && !hasNewBirth ? progress : { journalled, stuckSince, attempts };
}
