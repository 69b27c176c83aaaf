import type { Logger } from 'pino';
import { slots } from '../../async/batch.js';
import { pause, type Repeating, repeat, withDeadline } from '../../async/waiting.js';
import { messageOf } from '../../model/errors.js';
import { type Clock, SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import { LEASE_TIME } from '../../store/encoding.js';
import type { Lease } from '../../store/leases.js';
import type { Store } from '../../store/store.js';
import type { Observer } from '../monitoring/observer.js';
import type { Policy } from '../policy.js';
import type { JobType } from '../reconcile/job-type.js';
import { type ReconcileDependencies, reconcile } from '../reconcile/reconcile.js';
import type { Consumer, Queues } from './queues.js';
import { RetryPace } from './retry.js';

const TIMER_INTERVAL = SECOND / 4;

/** With more jobs than this waiting, overdue hosts are most likely among them. */
const BUSY_QUEUE = 64;

/** A worker that takes no job for this long, while jobs wait, has stopped listening. */
const IDLE_TOO_LONG = 30 * SECOND;

export interface WorkerDependencies {
  store: Store;
  queues: Queues;
  policy: Policy;
  now: Clock;
  log: Logger;
  observer: Observer;
}

/** Runs one job type: takes its wake-ups, and on a timer wakes whatever is overdue. */
export class Worker {
  private readonly reconciling: ReconcileDependencies;
  private readonly inTurn: ReturnType<typeof slots>;
  /** One for each host that it has taken and not finished, with or without a lease. */
  private readonly visits = new Set<Promise<void>>();
  private readonly underWay = new Set<Lease>();
  private readonly consumer: Consumer;
  private readonly renewing: Repeating;
  /** It runs only while the job type has pending work, so that an idle process is quiet. */
  private waking: Repeating | undefined;
  private wasWoken = false;
  private idleWithBacklogSince: number | undefined;
  private isStopping = false;
  private finishing: Promise<void> | undefined;
  /** How far the wall clock was ahead of the steady one. */
  private clockLead: number | undefined;

  constructor(
    readonly jobType: JobType,
    private readonly dependencies: WorkerDependencies,
    previous?: Worker,
  ) {
    const { store, queues, policy, now } = dependencies;
    this.reconciling = {
      policy,
      now,
      pause,
      leases: store.leases,
      observer: dependencies.observer,
      pace: new RetryPace(),
      isStopping: () => this.isStopping,
      wake: (wakes) => queues.wake(wakes),
      log: dependencies.log.child({ handler: jobType.name }),
    };
    // After a reload, the work that the old one finishes counts too. A handler may not bear two calls at once.
    this.inTurn =
      previous?.jobType.concurrency === jobType.concurrency ? previous.inTurn : slots(jobType.concurrency);
    this.consumer = queues.consume(jobType.name, {
      hostsAtOnce: jobType.concurrency,
      visit: (hosts) => this.visitAll(hosts),
      isIdle: () => this.isIdle,
    });

    const report = (error: unknown): void => this.report(error);
    this.renewing = repeat(LEASE_TIME / 4, () => store.leases.renew([...this.underWay]), report);
    this.startWaking();
  }

  get isStalled(): boolean {
    return this.dependencies.now() - (this.idleWithBacklogSince ?? Number.POSITIVE_INFINITY) > IDLE_TOO_LONG;
  }

  /**
   * How many hosts the job type has pending work for, in all processes. It is told once a second, which is soon enough:
   * a retry is set by a worker that was woken, and all else falls due ten seconds after it is stored.
   */
  noteBacklog(hosts: number): void {
    // The count may have been read just before the work that woke it was stored.
    if (hosts > 0 || this.wasWoken) this.startWaking();
    else this.stopWaking();
    this.wasWoken = false;
  }

  /** Takes no new host, and resolves once the steps under way have ended. It keeps their leases until then. */
  finish(): Promise<void> {
    this.isStopping = true;
    this.stopWaking();
    this.finishing ??= (async () => {
      await this.consumer.close();
      await Promise.all(this.visits);
      void this.renewing.stop();
    })();
    return this.finishing;
  }

  /** Gives the work under way `grace` to end. What is left is safe to repeat. */
  async stop(grace: number): Promise<void> {
    await withDeadline(this.finish(), grace, this.jobType.name).catch(() => {
      this.reconciling.log.warn(
        { hosts: this.underWay.size },
        'stopping with work in flight, to be done again',
      );
    });
    void this.renewing.stop();
  }

  /** Not once the timer has seen jobs waiting. To work past them would hide that the worker has stopped taking any. */
  private get isIdle(): boolean {
    return this.visits.size === 0 && this.idleWithBacklogSince === undefined && !this.isStopping;
  }

  private startWaking(): void {
    if (this.isStopping) return;
    const report = (error: unknown): void => this.report(error);
    this.waking ??= repeat(TIMER_INTERVAL, () => this.wakeOverdue(), report);
  }

  private stopWaking(): void {
    void this.waking?.stop();
    this.waking = undefined;
    this.idleWithBacklogSince = undefined;
  }

  /**
   * A job ends once its hosts have their leases, which the timer watches from then on. If it lasted as long as
   * the work on them, events that come one by one for a slow system would be limited by the number of jobs.
   */
  private async visitAll(hosts: string[]): Promise<void> {
    this.idleWithBacklogSince = undefined;
    this.wasWoken = true;
    this.startWaking();
    await Promise.all(hosts.map((host) => this.startVisit(host)));
  }

  /** Resolves once the host has its lease, or gets none. */
  private startVisit(host: string): Promise<void> {
    return new Promise((onBegun) => {
      const visit = this.inTurn(() => this.visit(host, onBegun));
      this.visits.add(visit);
      void visit.then(() => this.visits.delete(visit));
    });
  }

  private async visit(host: string, onBegun: () => void): Promise<void> {
    const report = (error: unknown): void => this.report(error, host);
    const handler = this.jobType.name;
    if (this.isStopping) {
      // Otherwise the next worker would hear of it only from the timer.
      void this.reconciling.wake([{ handler, host }]);
      return onBegun();
    }
    const grant = await this.reconciling.leases.begin(handler, host).catch(report);
    onBegun();
    if (!grant) return;

    this.underWay.add(grant.lease);
    await reconcile(this.jobType, grant, this.reconciling).catch(report);
    this.underWay.delete(grant.lease);
    // An apply that ran past its deadline may still be waiting to go out.
    grant.lease.deadline.end();
  }

  /** Retries, lost jobs and killed workers all come back this way. It needs nothing in Redis but the work itself. */
  private async wakeOverdue(): Promise<void> {
    const { store, queues, now } = this.dependencies;
    const handler = this.jobType.name;
    await this.followClock();
    const waiting = await queues.waitingJobs(handler);
    const isIdleWithBacklog = waiting > 0 && this.underWay.size === 0 && this.waking !== undefined;
    this.idleWithBacklogSince = isIdleWithBacklog ? (this.idleWithBacklogSince ?? now()) : undefined;
    if (waiting > BUSY_QUEUE || this.isStopping) return;

    const hosts = await store.leases.overdue(handler, this.reconciling.pace.nextRound());
    await queues.wake(hosts.map((host) => ({ handler, host })));
  }

  /** Due times are by the wall clock. When that is set back, retries would wait for it to catch up. */
  private async followClock(): Promise<void> {
    const { store, policy, now } = this.dependencies;
    const lead = now() - performance.now();
    if (this.clockLead === undefined) {
      // It may have been set back while no worker ran. A killed worker's hosts stay due at the end of their leases.
      await store.leases.hasten(this.jobType.name, Math.max(policy.retry.max, LEASE_TIME));
    } else if (this.clockLead - lead > SECOND) {
      await store.leases.hasten(this.jobType.name, policy.retry.max);
    }
    this.clockLead = lead;
  }

  private report(error: unknown, host?: string): void {
    // The connection has already said that Redis is away. Anything else on a host is a fault of sexton's.
    if (host === undefined || error instanceof StoreUnavailableError) {
      this.reconciling.log.debug({ host, error: messageOf(error) }, 'work was cut short');
    } else {
      this.reconciling.log.error({ host, err: error }, 'work was cut short');
    }
  }
}
