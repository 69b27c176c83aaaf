import { ownTurn } from '../../async/waiting.js';
import type { Claim } from '../../model/events.js';
import { type HostRecord, isCrowded, resultOf } from '../../model/host.js';
import type { NoOp } from '../../model/owed.js';
import { bareResult, isOpen } from '../../model/results.js';
import { nextTask, type Task } from '../../model/tasks.js';
import type { Conditions } from '../../store/leases.js';
import type { Intake } from '../intake/intake.js';
import { suspicionAfter } from '../intake/rebuild-suspicions.js';
import {
  deathsBeforeCreations,
  deathsUnderEarlierNames,
  earlierNameToRestore,
  otherNamesOf,
} from '../renames.js';
import { restoring } from '../restore/handler.js';
import { putBack, putBackAfterStall, suspectRemovals } from '../restore/put-back.js';
import { callOut, retryLater, retryOrFail } from '../scheduler/retry.js';
import { signOfLifeIn } from '../verdict/preview.js';
import { Attempt, type HandlerDependencies } from './attempt.js';
import type { GuardedPlan } from './guards.js';
import type { Conclusion, JobType } from './job-type.js';
import type { LeasedHost } from './leased-host.js';
import { type IdsInTheWay, withUnknownPredecessors } from './predecessor.js';

/** One handler's work: its tasks at a host, most urgent first. */
export function handlerJob(dependencies: HandlerDependencies, intake: Intake): JobType<Task | NoOp> {
  const { running, hosts } = dependencies;
  const { system } = running;
  const { witness } = dependencies.witnesses.get(system) ?? {};
  const attemptAt = (host: HostRecord, task: Task, conditions: Conditions): Attempt =>
    new Attempt(host, task, dependenciesFor(task.claims[0], dependencies), conditions);

  /** A claim may show that a removal was wrong, that the name was rebuilt, or that a dead machine had another name. */
  async function fileWhatFollows(host: HostRecord, claims: Task['claims'], putsBack: boolean): Promise<void> {
    const suspects = putsBack ? suspectRemovals(host, claims[0], running.name) : [];
    if (suspects.length > 0) await putBack(host, suspects, dependencies, intake);
    if (witness?.showsRebuilds && claims[0].type === 'instance.created') {
      const {
        identify,
        policy: { bootWindow },
      } = dependencies;
      const suspicion = await suspicionAfter(host, claims, { system, witness, identify, bootWindow });
      if (suspicion) await intake.suspectRebuild(host.name, suspicion);
    }
    if (claims.some(({ otherNames }) => otherNames))
      await intake.fileAll(await deathsBeforeCreations(host, claims, hosts));
  }

  /** A creation may owe more than the ledger knows, in a system that hides whom it refuses. */
  async function reconsider(
    host: HostRecord,
    owed: Task | NoOp,
    idsInTheWay: IdsInTheWay,
  ): Promise<Task | NoOp> {
    const { policy, observer, now } = dependencies;
    const ask: IdsInTheWay = async (holder, since) => {
      if (policy.protection([holder.name], holder.addresses) !== undefined) return [];
      return callOut(`${running.name}'s look`, running.timeout, () =>
        observer.contacting(system, idsInTheWay(holder, since)),
      );
    };
    try {
      return await withUnknownPredecessors(host, owed, running.name, ask);
    } catch (error) {
      const earlier = resultOf(host, owed.claims[0], running.name);
      const progress = { ...earlier.progress };
      const [status, reason] = retryOrFail(error, progress, now(), policy);
      return { claims: owed.claims, result: { ...earlier, status, reason, progress, derived: undefined } };
    }
  }

  async function run(owed: Task | NoOp, leased: LeasedHost): Promise<Conclusion> {
    const { record: host, conditions } = leased;
    const putsBack = running.handler.addressRecords !== undefined && !conditions.isPaused;
    await fileWhatFollows(host, owed.claims, putsBack);
    const { idsInTheWay } = running.handler;
    const task = idsInTheWay ? await reconsider(host, owed, idsInTheWay) : owed;
    if ('result' in task) return task;

    const first =
      task.work.kind === 'restore' && (await earlierNameToRestore(task.holders, running.name, hosts));
    if (first) {
      // Work under another name wakes nobody here, so this is retried.
      const progress = { ...resultOf(host, task.claims[0], running.name).progress };
      const retry = retryLater(
        progress,
        `it waits for the restore of ${first}`,
        dependencies.now(),
        dependencies.policy,
      );
      return { result: { progress, ...bareResult(...retry) } };
    }

    const attempt = attemptAt(host, task, conditions);
    try {
      const result = await attempt.run(leased);
      const receipts = isOpen(result.status) ? [] : task.receipts;
      // Only now, so that the verdict under this name has spoken for the earlier ones too.
      if (receipts.length > 0 && result.status !== 'skipped' && otherNamesOf(task.lives).length > 0)
        await intake.fileAll(await deathsUnderEarlierNames(task.lives, hosts));
      return { result, receipts, sendsForVerdict: attempt.sendsForVerdict };
    } finally {
      const events = task.claims.map(({ id }) => id);
      if (putsBack && attempt.outlivedLease)
        await putBackAfterStall(() => hosts.read(host.name), events, dependencies, intake);
    }
  }

  /** While work is paused, only first plans are read. */
  async function nextToRead(
    host: HostRecord,
    visited: Set<string>,
    conditions: Conditions,
  ): Promise<Task | undefined> {
    for (let task = nextTask(host, running, visited); task; task = nextTask(host, running, visited)) {
      if ('work' in task && attemptAt(host, task, conditions).needsFirstPlan) return task;
      for (const { id } of task.claims) visited.add(id);
      // Passing over a task writes nothing, so nothing else would give other callers a turn.
      if (isCrowded(host)) await ownTurn();
    }
    return undefined;
  }

  return {
    name: running.name,
    followers: running.followers,
    concurrency: running.concurrency,
    next: (host, visited, conditions) =>
      conditions.isPaused ? nextToRead(host, new Set(visited), conditions) : nextTask(host, running, visited),
    run,
  };
}

/** The guarded plan that a claim would get now, if it were stored. Nothing is written anywhere. */
export async function preview(
  host: HostRecord,
  claim: Claim,
  dependencies: HandlerDependencies,
): Promise<GuardedPlan> {
  const others = new Set(host.events.map(({ id }) => id));
  const supposed = { ...host, events: [...host.events, claim] };
  const task = nextTask(supposed, dependencies.running, others);
  if (!task || 'result' in task) return { changes: [], skip: task?.result.reason };

  const attempt = new Attempt(supposed, task, dependenciesFor(claim, dependencies), {
    isPaused: false,
    gapAt: 0,
  });
  const [plan, alive] = await Promise.all([
    attempt.preview(),
    task.work.kind === 'retirement' ? signOfLifeIn(supposed, claim, dependencies) : undefined,
  ]);
  return { ...plan, alive: alive ?? plan.alive };
}

function dependenciesFor(claim: Claim, dependencies: HandlerDependencies): HandlerDependencies {
  return claim.type === 'machine.restored' ? restoring(claim, dependencies) : dependencies;
}
