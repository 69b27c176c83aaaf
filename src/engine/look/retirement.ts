import { type Claim, handlersOf, WITNESS } from '../../model/events.js';
import { type HostRecord, isShown, ledgerOf } from '../../model/host.js';
import { anchorOf, hasAnchorIn, type Life } from '../../model/ledger/machine.js';
import { isOpen, overallStatus, type Result, type Status, toNote } from '../../model/results.js';
import { isStranger, nextTask } from '../../model/tasks.js';
import type { Conditions } from '../../store/leases.js';
import { type RunningHandler, whyUnhandled } from '../handlers.js';
import { checkRetireOrder, draftRetirement, type RetireOrder } from '../intake/retirement.js';
import { Attempt, type Rehearsal } from '../reconcile/attempt.js';
import { whyBraked } from '../reconcile/brake.js';
import type { Step } from '../reconcile/job-type.js';
import { addOutcome } from '../reconcile/reconcile.js';
import { deathsUnderEarlierNames } from '../renames.js';
import type { ResultReport } from '../reports/reports.js';
import { type UnknownName, unknownNames } from '../reports/search.js';
import { concludeVerdict, nextVerdictStep } from '../verdict/job.js';
import { showingLife } from '../verdict/witnesses.js';
import type { LookDependencies } from './dependencies.js';
import { type MachineReport, reportOfMachine } from './find.js';

export interface VerdictPreview {
  /** `waiting`: the systems would be asked again before anything is removed. */
  outcome: 'gone' | 'alive' | 'unknown' | 'waiting';
  reason: string;
  /** The systems that could not be asked. Any of them may yet show life. */
  unreached: string[];
}

/** How a retirement would come out, if nothing changed meanwhile. `planned` means that it would be carried out. */
export interface RetirementPreview {
  name: string;
  status: Status;
  /** Why no handler has a result, if none has. */
  reason: string | null;
  /** Those of the ledger that the command means, as they are now. */
  machines: MachineReport[];
  /** It is `null` where no system would be asked. */
  verdict: VerdictPreview | null;
  results: ResultReport[];
  /** The handlers that have changes, and would only show them, because the config has `dryRun`. */
  onlyShown: string[];
  unknownName?: UnknownName;
}

/** One handler's work under one name. */
interface HandlerRehearsal extends Rehearsal {
  name: string;
  running: RunningHandler;
}

/** Runs the verdict and the handlers' plans on a copy of each host. Nothing is stored, and nothing is applied. */
export async function previewRetirements(
  order: RetireOrder,
  given: LookDependencies,
): Promise<RetirementPreview[]> {
  const { store, handlers, policy, now } = given;
  checkRetireOrder(order, handlers);
  const began = now();
  // With no patience, a machine that shows life comes out as it would end: held.
  const dependencies = { ...given, now: () => began, policy: { ...policy, patience: 0 } };
  const { isPaused, gapAt } = await store.outlook.conditions();
  // A pause would hide what else stands in the way, so it is put on top.
  const conditions = { isPaused: false, gapAt };
  const rehearsed = await Promise.all(
    order.names.map((name) => rehearse(name, order, conditions, dependencies)),
  );

  const admissions = rehearsed
    .flatMap(({ rehearsals }) => rehearsals)
    .flatMap(({ name, running, admission }) =>
      admission && !running.dryRun ? [[name, admission] as const] : [],
    );
  const braked = await store.outlook.braked(new Map(admissions), began);

  function reportOf({ name, running, result, wouldApply, admission }: HandlerRehearsal): ResultReport {
    const report = (status: Status, reason: string | undefined): ResultReport => ({
      handler: running.name,
      status,
      reason: reason === undefined ? null : given.clean(reason),
      changes: result.changes,
      left: result.left.map(toNote),
    });
    if (!wouldApply) return report(result.status, result.reason);
    if (running.dryRun) return report('planned', 'dry run');
    if (admission && braked.has(name)) return report('held', whyBraked(policy.brake));
    return isPaused ? report('pending', 'work is paused') : report('planned', result.reason);
  }

  const previews = rehearsed.map(({ rehearsals, isUnknown, ...preview }): RetirementPreview => {
    const isRenamed = rehearsals.some(({ name }) => name !== preview.name);
    const results = rehearsals.map((each) => ({ ...(isRenamed && { name: each.name }), ...reportOf(each) }));
    const status = overallStatus(results.map((result) => result.status));
    const onlyShown = rehearsals
      .filter(({ running, result }) => running.dryRun && result.status === 'planned')
      .map(({ running }) => running.name);
    return { ...preview, status, results, onlyShown: [...new Set(onlyShown)] };
  });
  const unknown = rehearsed.filter(({ isUnknown }) => isUnknown).map(({ name }) => name);
  const hints = await unknownNames(store, unknown);
  return previews.map((preview) => ({ ...preview, unknownName: hints.get(preview.name) }));
}

async function rehearse(
  name: string,
  order: RetireOrder,
  conditions: Conditions,
  dependencies: LookDependencies,
): Promise<
  Omit<RetirementPreview, 'status' | 'results' | 'onlyShown'> & {
    rehearsals: HandlerRehearsal[];
    isUnknown: boolean;
  }
> {
  const { store, hosts, handlers, witnesses, now } = dependencies;
  // An id may mean an archived machine, which a real event would bring back.
  const stored = await (order.instanceId === undefined
    ? hosts.read(name)
    : store.hosts.readWithArchive(name));
  // What would hold the work is worth seeing in dry run too.
  const live = handlers.map((running) => ({ ...running, dryRun: false }));
  const hasWitnesses = showingLife(witnesses).length > 0;
  const claim = draftRetirement(stored, order, { arrived: now(), handlers: live, hasWitnesses });

  const own = new HostRehearsal(stored, claim, conditions, dependencies);
  const verdict = await own.verdict();
  const rehearsals = await own.handlers();
  for (const copy of await deathsUnderEarlierNames(own.retired, hosts)) {
    const earlier = new HostRehearsal(
      await hosts.read(copy.name ?? name),
      copy.claim,
      conditions,
      dependencies,
    );
    await earlier.verdict();
    rehearsals.push(...(await earlier.handlers()));
  }

  const meant = ledgerOf(own.host).interpretations.get(claim.id)?.lives ?? [];
  const isUnknown = isStranger(own.host) && rehearsals.every(({ result }) => result.status !== 'failed');
  return {
    name,
    reason: rehearsals.length === 0 ? whyUnhandled(claim) : null,
    machines: ledgerOf(stored)
      .lives.filter((life) => isShown(stored, life) && meant.some((other) => isSameLife(life, other)))
      .map(reportOfMachine),
    verdict,
    rehearsals,
    isUnknown,
  };
}

function isSameLife(some: Life, other: Life): boolean {
  const anchor = anchorOf(some);
  return anchor !== undefined && hasAnchorIn(other, [anchor]);
}

/** A copy of a host with one more claim, which gathers results as the store would. */
class HostRehearsal {
  readonly host: HostRecord;
  /** The machines that some handler would clean up after. */
  readonly retired: Life[] = [];

  constructor(
    stored: HostRecord,
    private readonly claim: Claim,
    private readonly conditions: Conditions,
    private readonly dependencies: LookDependencies,
  ) {
    const { events, results, receipts } = stored;
    this.host = {
      ...stored,
      events: [...events, claim],
      results: new Map(results),
      receipts: new Map(receipts),
    };
  }

  async verdict(): Promise<VerdictPreview | null> {
    const { host, conditions, dependencies } = this;
    const step = this.ownStep((visited) => nextVerdictStep(host, visited));
    if (!step) return null;
    const { result, events } = await concludeVerdict(host, step, conditions.gapAt, dependencies);
    addOutcome(host, WITNESS, { claims: step.claims.map(({ id }) => id), result, receipts: [], events });
    if (result.status === 'skipped' && !result.verdict && !events) return null;
    const unreached = [...new Set(result.verdict?.unreached)];
    return { outcome: outcomeOf(result), reason: dependencies.clean(result.reason ?? ''), unreached };
  }

  /** In the config's order. Each waits for those that it comes after. */
  handlers(): Promise<HandlerRehearsal[]> {
    const owing = this.dependencies.handlers.filter(({ name }) => handlersOf(this.claim).includes(name));
    const started = new Map<RunningHandler, Promise<HandlerRehearsal>>();
    const start = (running: RunningHandler): Promise<HandlerRehearsal> => {
      const leaders = owing.filter(({ name }) => running.after.includes(name));
      const rehearsal =
        started.get(running) ??
        Promise.all(leaders.map(start)).then((before) => this.handler(running, before));
      started.set(running, rehearsal);
      return rehearsal;
    };
    return Promise.all(owing.map(start));
  }

  private async handler(running: RunningHandler, leaders: HandlerRehearsal[]): Promise<HandlerRehearsal> {
    const { host, conditions, dependencies } = this;
    const { name } = host;
    const task = this.ownStep((visited) => nextTask(host, running, visited));
    if (!task) throw new Error(`${running.name} has no task for an event that it owes work for`);
    const claims = task.claims.map(({ id }) => id);
    if ('result' in task) {
      addOutcome(host, running.name, { claims, result: task.result, receipts: [] });
      return { name, running, result: task.result };
    }

    const live = { ...dependencies, running: { ...running, dryRun: false } };
    const rehearsal = await new Attempt(host, task, live, conditions).rehearse();
    const { status } = rehearsal.result;
    const receipts = isOpen(status) ? [] : task.receipts;
    addOutcome(host, running.name, { claims, result: rehearsal.result, receipts });
    if (task.receipts.length > 0 && status !== 'skipped')
      this.retired.push(
        ...task.lives.filter((life) => !this.retired.some((known) => isSameLife(known, life))),
      );

    // What it leaves may be there only because its leader's entries still are.
    const leader = running.dependsOnLeaders && leaders.find(({ wouldApply }) => wouldApply);
    if (!leader || rehearsal.result.left.length === 0 || isOpen(status))
      return { name, running, ...rehearsal };
    const reason = `it comes after ${leader.running.name}, and may then remove what it leaves now`;
    return { name, running, ...rehearsal, result: { ...rehearsal.result, status: 'planned', reason } };
  }

  /** The host may have other open work, which is passed over unless the claim joins it. */
  private ownStep<Own extends Step>(next: (visited: Set<string>) => Own | undefined): Own | undefined {
    const visited = new Set<string>();
    for (let step = next(visited); step; step = next(visited)) {
      if (step.claims.some(({ id }) => id === this.claim.id)) return step;
      for (const { id } of step.claims) visited.add(id);
    }
    return undefined;
  }
}

function outcomeOf({ status, verdict }: Result): VerdictPreview['outcome'] {
  if (status === 'pending' || status === 'failed') return 'waiting';
  // Only a sign of life holds or dismisses an operator's word.
  if (!verdict || verdict.outcome === 'alive') return 'alive';
  return verdict.outcome === 'gone' ? 'gone' : 'unknown';
}
