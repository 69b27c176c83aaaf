import { withDeadline } from '../async/deadline.js';
import { PermanentError } from '../contracts/faults.js';
import type { Change, Context } from '../contracts/handler.js';
import { messageOf } from '../model/errors.js';
import { type HostRecord, resultOf } from '../model/host.js';
import type { Protection } from '../model/protection.js';
import { bareResult, type Note, type Progress, type Result, type Status, toNote } from '../model/results.js';
import type { Task } from '../model/tasks.js';
import { type Clock, formatDuration } from '../model/time.js';
import type { Brake, Step } from '../store/flights.js';
import { type GuardedPlan, guard, isOld, needsBrake, protectionOf } from './guards.js';
import type { RunningHandler } from './handlers.js';

export interface Policy {
  protection: Protection;
  brake: Brake;
  patience: number;
  retry: { first: number; max: number; for: number };
}

export interface Setting {
  running: RunningHandler;
  context: Context;
  policy: Policy;
  now: Clock;
  /** Stores the intent to apply. False means that the brake holds it; a throw, that the flight cannot go on. */
  commit(result: Result, intent: NonNullable<Step['intent']>): Promise<boolean>;
}

/** An error of the handler's or its system's, as against one of the store's. */
class HandlerFault extends Error {}

/** One try at one task: plan, guards, journal, apply, and plan again until nothing is left to do. */
export class Attempt {
  private readonly progress: Progress;
  /** The latest plan, for showing. */
  private plan: Pick<Result, 'changes' | 'left'>;

  constructor(
    private readonly host: HostRecord,
    private readonly task: Task,
    private readonly setting: Setting,
  ) {
    const results = task.claims.map((claim) => resultOf(host, claim, setting.running.name));
    const earlier = results.find((result) => result.progress !== undefined) ?? bareResult('pending');
    this.progress = earlier.progress ? structuredClone(earlier.progress) : {};
    this.plan = earlier;
  }

  async run(): Promise<Result> {
    const protection = protectionOf(this.host.name, this.task.duty, this.setting.policy.protection);
    if (protection !== undefined) return this.closed('skipped', protection, []);
    const obstacle = this.obstacle();
    if (obstacle) return obstacle;

    try {
      return await this.converge();
    } catch (error) {
      if (!(error instanceof HandlerFault)) throw error;
      return error.cause instanceof PermanentError
        ? this.open('failed', error.message)
        : this.stuck(error.message);
    }
  }

  /** Other work that must be decided or done first. */
  private obstacle(): Result | undefined {
    const wait = (status: Status, reason: string): Result => ({
      ...this.open(status, reason),
      derived: true,
    });
    if (this.task.contested) return wait('held', 'a held creation says that this machine lives again');
    // Every handler must show its plan for a doubtful claim before any is released.
    if (this.task.doubt !== undefined) return undefined;

    for (const leader of this.setting.running.after) {
      const owed = this.task.claims.filter((claim) => claim.handlers.includes(leader));
      const statuses = owed.map((claim) => resultOf(this.host, claim, leader).status);
      const stopped = statuses.find((status) => status === 'held' || status === 'failed');
      if (stopped) return wait('held', `it comes after ${leader}, which is ${stopped}`);
      if (statuses.includes('pending')) return wait('pending', `it comes after ${leader}`);
    }
    return undefined;
  }

  private async converge(): Promise<Result> {
    const { running, context } = this.setting;
    const applied = new Set<string>();
    for (;;) {
      const plan = await this.makePlan();
      if (plan.later !== undefined) return this.stuck(plan.later);
      if (plan.rehearsal) return this.rehearsed(plan);
      if (plan.hold !== undefined) return this.held(plan.hold);
      if (plan.changes.length === 0) return this.closed(plan.skip ? 'skipped' : 'done', plan.skip, plan.left);

      const unmade = plan.changes.find(({ key }) => applied.has(key));
      if (unmade)
        return this.stuck(`the system said OK, but reading back shows that it did not ${unmade.summary}`);

      if (!(await this.commit(plan.changes))) return this.held(this.brakeReason());
      await this.call(`${running.name}'s apply`, () => running.handler.apply(plan.changes, context));
      for (const { key } of plan.changes) applied.add(key);
    }
  }

  private async makePlan(): Promise<GuardedPlan> {
    const { running, context, policy, now } = this.setting;
    const { duty, holders, claims } = this.task;
    const view = {
      name: this.host.name,
      duty,
      holders,
      journalled: this.progress.journalled ?? [],
      isOld: isOld(duty, this.progress.firstRead ?? now()),
    };
    const proposal = await this.call(`${running.name}'s plan`, () => running.handler.plan(view, context));

    const { progress } = this;
    progress.firstRead ??= now();
    // Turning dry run off replays nothing, not even what was still waiting. Only a release does.
    const arrivedInDryRun =
      !progress.approved && claims.every(({ dryRun }) => dryRun?.includes(running.name));
    const plan = guard(proposal, {
      host: this.host.name,
      task: this.task,
      progress,
      firstRead: progress.firstRead,
      now: now(),
      patience: policy.patience,
      protection: policy.protection,
      dryRun: running.dryRun || arrivedInDryRun,
    });

    this.plan = { changes: plan.changes.map(toNote), left: plan.left ?? [] };
    if (plan.later === undefined && duty.kind !== 'birth') {
      progress.ceiling ??= plan.changes.filter(({ destructive }) => destructive).map(({ key }) => key);
    }
    return plan;
  }

  /** Journals the changes that are not in the journal yet, if the brake admits them. */
  private async commit(changes: Change[]): Promise<boolean> {
    const { running, policy, now } = this.setting;
    const { claims } = this.task;
    const earlier = this.progress.journalled ?? [];
    const fresh = changes.filter((change) => !earlier.some(({ key }) => key === change.key));
    const journalled = [
      ...earlier,
      ...fresh.map(({ key, summary, addresses }) => ({ key, summary, addresses })),
    ];

    const entry = {
      time: now(),
      handler: running.name,
      events: claims.map(({ id }) => id),
      changes: fresh.map(({ key, summary, old }) => ({ key, summary, old })),
    };
    const arrived = Math.min(...claims.map((claim) => claim.arrived));
    this.progress.journalled = journalled;
    const isAdmitted = await this.setting.commit(this.open('pending', 'applying'), {
      journal: fresh.length > 0 ? entry : undefined,
      brake: needsBrake(this.task, changes) ? { arrived, ...policy.brake } : undefined,
    });
    if (!isAdmitted) this.progress.journalled = earlier;
    return isAdmitted;
  }

  private async call<T>(what: string, work: () => Promise<T>): Promise<T> {
    try {
      return await withDeadline(work(), this.setting.running.timeout, what);
    } catch (error) {
      throw new HandlerFault(messageOf(error), { cause: error });
    }
  }

  private brakeReason(): string {
    const { machines, per } = this.setting.policy.brake;
    return `the brake holds it: more than ${machines} hosts would lose something within ${formatDuration(per)}`;
  }

  private rehearsed({ hold, skip, changes }: GuardedPlan): Result {
    if (skip !== undefined && changes.length === 0) return this.closed('skipped', skip, this.plan.left);
    const reason = hold === undefined ? 'dry run' : `dry run; it would be held: ${hold}`;
    return { status: 'planned', reason, changes: this.plan.changes, left: this.plan.left };
  }

  private stuck(reason: string): Result {
    const now = this.setting.now();
    const { stuckSince = now, attempts = 0 } = this.progress;
    this.progress.stuckSince = stuckSince;
    this.progress.attempts = attempts + 1;
    if (now - stuckSince < this.setting.policy.retry.for) return this.open('pending', reason);
    return this.open('failed', `gave up after ${formatDuration(now - stuckSince)}: ${reason}`);
  }

  private held(reason: string): Result {
    this.progress.stuckSince = undefined;
    this.progress.attempts = undefined;
    return this.open('held', reason);
  }

  private open(status: Status, reason: string): Result {
    return { status, reason, changes: this.plan.changes, left: this.plan.left, progress: this.progress };
  }

  private closed(status: Status, reason: string | undefined, left: Note[] = []): Result {
    return { status, reason, changes: (this.progress.journalled ?? []).map(toNote), left };
  }
}
