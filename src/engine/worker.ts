import type { Logger } from 'pino';
import { withDeadline } from '../async/deadline.js';
import { type Repeating, repeat } from '../async/repeat.js';
import { slots } from '../async/slots.js';
import { messageOf } from '../model/errors.js';
import { type Clock, SECOND } from '../model/time.js';
import { StoreUnavailableError } from '../store/connection.js';
import { LEASE_TIME, type Lease } from '../store/flights.js';
import type { Store } from '../store/store.js';
import type { Craft, Policy } from './craft.js';
import { type Airfield, Flight } from './flight.js';
import type { Consumer, Queues } from './queues.js';

const TIMER_INTERVAL = SECOND / 4;
const WAKES_A_ROUND = 1024;

/** With more jobs than this waiting, overdue hosts are most likely among them. */
const BUSY_QUEUE = 64;

/** A worker that takes no job for this long, while jobs wait, has stopped listening. */
const IDLE_TOO_LONG = 30 * SECOND;

export interface Workplace {
  store: Store;
  queues: Queues;
  policy: Policy;
  now: Clock;
  log: Logger;
}

/** Runs one craft: takes its wake-ups, and on a timer wakes whatever is overdue. */
export class Worker {
  private readonly airfield: Airfield;
  private readonly inTurn: ReturnType<typeof slots>;
  private readonly flying = new Map<Lease, Promise<void>>();
  private readonly consumer: Consumer;
  private readonly timers: Repeating[];
  private idleWithBacklogSince: number | undefined;
  private isStopping = false;

  constructor(
    readonly craft: Craft,
    private readonly workplace: Workplace,
  ) {
    const { store, queues, policy, now } = workplace;
    this.airfield = {
      craft,
      policy,
      now,
      flights: store.flights,
      wake: (wakes) => queues.wake(wakes),
      log: workplace.log.child({ handler: craft.name }),
    };
    this.inTurn = slots(craft.concurrency);
    this.consumer = queues.consume(craft.name, (hosts) => this.visitAll(hosts));

    const report = (error: unknown): void => this.report(error);
    this.timers = [
      repeat(TIMER_INTERVAL, () => this.wakeOverdue(), report),
      repeat(LEASE_TIME / 4, () => store.flights.renew([...this.flying.keys()]), report),
    ];
  }

  get isStalled(): boolean {
    return this.workplace.now() - (this.idleWithBacklogSince ?? Number.POSITIVE_INFINITY) > IDLE_TOO_LONG;
  }

  /** Takes no new host, and gives the flights under way `grace` to land. What is left is safe to repeat. */
  async stop(grace: number): Promise<void> {
    this.isStopping = true;
    const landed = withDeadline(Promise.all(this.flying.values()), grace, this.craft.name).catch(() => {
      this.airfield.log.warn({ hosts: this.flying.size }, 'stopping with work in flight, to be done again');
    });
    await Promise.all([landed, this.consumer.close()]);
    for (const timer of this.timers) void timer.stop();
  }

  /**
   * A job ends once its hosts have their leases, which the timer watches from then on. If it lasted as long as
   * their flights, events that come one by one for a slow system would be limited by the number of jobs.
   */
  private async visitAll(hosts: string[]): Promise<void> {
    this.idleWithBacklogSince = undefined;
    const begun = (host: string): Promise<void> =>
      new Promise((onBegun) => void this.inTurn(() => this.visit(host, onBegun)));
    await Promise.all(hosts.map(begun));
  }

  private async visit(host: string, onBegun: () => void): Promise<void> {
    const report = (error: unknown): void => this.report(error, host);
    const start = this.isStopping
      ? undefined
      : await this.airfield.flights.begin(this.craft.name, host).catch(report);
    onBegun();
    if (!start || this.isStopping) return;

    const flight = new Flight(start.lease, start, this.airfield).fly().catch(report);
    this.flying.set(start.lease, flight);
    await flight;
    this.flying.delete(start.lease);
  }

  /** Retries, lost jobs and killed workers all come back this way. It needs nothing in Redis but the work itself. */
  private async wakeOverdue(): Promise<void> {
    const { store, queues, now } = this.workplace;
    const handler = this.craft.name;
    const waiting = await queues.waitingJobs(handler);
    const isIdleWithBacklog = waiting > 0 && this.flying.size === 0;
    this.idleWithBacklogSince = isIdleWithBacklog ? (this.idleWithBacklogSince ?? now()) : undefined;
    if (waiting > BUSY_QUEUE || this.isStopping) return;

    const hosts = await store.flights.overdue(handler, WAKES_A_ROUND);
    await queues.wake(hosts.map((host) => ({ handler, host })));
  }

  private report(error: unknown, host?: string): void {
    // The connection has already said that Redis is away. Anything else on a host is a fault of sexton's.
    if (host === undefined || error instanceof StoreUnavailableError) {
      this.airfield.log.debug({ host, error: messageOf(error) }, 'work was cut short');
    } else {
      this.airfield.log.error({ host, err: error }, 'work was cut short');
    }
  }
}
