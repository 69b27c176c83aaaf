import { type Repeating, repeat } from '../../async/waiting.js';
import { messageOf } from '../../model/errors.js';
import { type Claim, isClaim } from '../../model/events.js';
import { resultOf } from '../../model/host.js';
import { SECOND } from '../../model/time.js';
import type { JobType } from '../reconcile/job-type.js';
import { retryLater } from './retry.js';
import { Worker, type WorkerDependencies } from './worker.js';

/** After the look at the start, only a process with another config can bring work for a handler that this one lacks. */
const COVER_INTERVAL = 5 * SECOND;

/** Sees that all work that is owed in the store gets done: a worker for each job type, and the store's upkeep. */
export class Scheduler {
  private readonly workers = new Map<string, Worker>();
  private readonly timers: Repeating[];
  private isStopping = false;

  constructor(
    jobTypes: JobType[],
    private readonly dependencies: WorkerDependencies,
    previous?: Scheduler,
  ) {
    const { store, queues, log } = dependencies;
    for (const jobType of jobTypes) this.startWorker(jobType, previous?.workers.get(jobType.name));

    const onError = (error: unknown): void => log.debug({ error: messageOf(error) }, 'a timer was cut short');
    this.coverForMissingHandlers().catch(onError);
    // If this is cut short, whoever first needs the indexes does it again.
    store.backfill.complete().catch(onError);
    this.timers = [
      repeat(SECOND, () => store.archive.tidy(), onError),
      repeat(SECOND, () => store.audit.expire(), onError),
      repeat(SECOND, () => this.tellBacklogs(), onError),
      repeat(SECOND, async () => queues.wake(await store.filer.resumeSpreading()), onError),
      repeat(COVER_INTERVAL, () => this.coverForMissingHandlers(), onError),
    ];
  }

  /** The job types whose workers have stopped taking the jobs that wait for them. */
  get stalled(): string[] {
    return [...this.workers].filter(([, worker]) => worker.isStalled).map(([name]) => name);
  }

  /** Takes no new work, and resolves once what is under way has ended. */
  async finish(): Promise<void> {
    this.isStopping = true;
    for (const timer of this.timers) void timer.stop();
    await Promise.all([...this.workers.values()].map((worker) => worker.finish()));
  }

  /** The same, but it waits for `grace` at most. */
  async stop(grace: number): Promise<void> {
    void this.finish();
    await Promise.all([...this.workers.values()].map((worker) => worker.stop(grace)));
  }

  private startWorker(jobType: JobType, previous?: Worker): void {
    this.workers.set(jobType.name, new Worker(jobType, this.dependencies, previous));
  }

  /** One read for all job types, in place of a timer for each that has nothing to do. */
  private async tellBacklogs(): Promise<void> {
    const { backlogs } = await this.dependencies.store.controls.overview([...this.workers.keys()]);
    for (const [name, hosts] of backlogs) this.workers.get(name)?.noteBacklog(hosts);
  }

  /** Work that is owed by a handler that has left the config would otherwise be pending for ever, and say nothing. */
  private async coverForMissingHandlers(): Promise<void> {
    const { store, log } = this.dependencies;
    for (const name of await store.leases.othersWithWork([...this.workers.keys()])) {
      if (this.isStopping || this.workers.has(name)) return;
      log.warn({ handler: name }, 'work is pending for a handler that is not in the config');
      this.startWorker(standInFor(name, this.dependencies));
    }
  }
}

/** It only says what is wrong, as a passing fault: another process may still have the handler. */
function standInFor(name: string, { policy, now }: WorkerDependencies): JobType<{ claims: [Claim] }> {
  return {
    name,
    followers: [],
    concurrency: 256,
    next(host, visited, { isPaused }) {
      const claim = host.events
        .filter(isClaim)
        .filter(({ id, handlers }) => handlers.includes(name) && !visited.has(id))
        .find((owed) => resultOf(host, owed, name).status === 'pending');
      return claim && !isPaused ? { claims: [claim] } : undefined;
    },
    async run({ claims: [claim] }, { record }) {
      const { changes, left, progress = {} } = resultOf(record, claim, name);
      const why = `the config has no handler named ${name} any more`;
      const [status, reason] = retryLater(progress, why, now(), policy);
      return { result: { status, reason, changes, left, progress } };
    },
  };
}
