import { type Job, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { shared } from '../../async/batch.js';
import { pause, withDeadline } from '../../async/waiting.js';
import { messageOf } from '../../model/errors.js';
import { WITNESS } from '../../model/events.js';
import { chunksOf } from '../../model/lists.js';
import { SECOND } from '../../model/time.js';
import { openRedis, type RedisAddress } from '../../store/connection.js';
import { LEASE_TIME, type Wake } from '../../store/encoding.js';
import { HASH_TAG } from '../../store/keys.js';

/** A job is a wake-up and holds nothing but names, so one that is repeated or lost harms nothing. */
interface WakeUp {
  hosts: string[];
}

/** The worker of one handler in this process. */
interface Visitor {
  hostsAtOnce: number;
  /** Resolves once the work on each has begun. It never fails. */
  visit(hosts: string[]): Promise<void>;
  isIdle(): boolean;
}

interface Lane {
  queue: Queue<WakeUp>;
  add(host: string): Promise<void>;
}

const QUEUE_PREFIX = `${HASH_TAG}:queue`;
const HOSTS_A_JOB = 64;
const HOSTS_AT_ONCE = 4096;
const FEWEST_JOBS_AT_ONCE = 16;

/** A job costs as much as several hosts do, so in a burst the next one gets some milliseconds to fill. */
const SMALLEST_BURST = 4;
const BURST_REST = 20;

/**
 * A verdict mostly waits for answers, and the handlers' first plans can be read meanwhile. So in a burst it gets the
 * processor first, for about the milliseconds that it takes to put its questions.
 */
const HEAD_START_A_HOST = 0.5;
const LONGEST_HEAD_START = SECOND / 2;

/** `add()` waits for ever for a Redis that was never reachable. */
const ADD_TIMEOUT = SECOND / 2;

/** One BullMQ queue a handler, so that one system being down delays no other. */
export class Queues {
  private readonly client: Redis;
  private readonly lanes = new Map<string, Lane>();
  private readonly visitors = new Map<string, Visitor>();
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(
    private readonly address: RedisAddress,
    private readonly log: Logger,
  ) {
    this.client = openRedis(address, { maxRetriesPerRequest: 1 });
  }

  /** Never fails: the work is already owed in the store, where the timer will find it. */
  async wake(wakes: Wake[]): Promise<void> {
    if (wakes.length === 0) return;
    const waking = this.addVerdictsFirst(wakes);
    this.underWay.add(waking);
    await waking;
    this.underWay.delete(waking);
  }

  waitingJobs(handler: string): Promise<number> {
    return withDeadline(this.laneOf(handler).queue.getWaitingCount(), 2 * SECOND, 'Redis');
  }

  /** It takes enough jobs to keep `hostsAtOnce` busy. The rest of a backlog waits in Redis, and not in memory. */
  consume(handler: string, visitor: Visitor): Consumer {
    const { hostsAtOnce, visit } = visitor;
    this.visitors.set(handler, visitor);
    const client = openRedis(this.address, { maxRetriesPerRequest: null });
    const worker = new Worker(handler, (job: Job<WakeUp>) => visit(job.data.hosts), {
      connection: client,
      prefix: QUEUE_PREFIX,
      skipVersionCheck: true,
      concurrency: Math.max(FEWEST_JOBS_AT_ONCE, Math.ceil((2 * hostsAtOnce) / HOSTS_A_JOB)),
      lockDuration: LEASE_TIME,
      stalledInterval: LEASE_TIME / 2,
      // A crash is not the job's fault.
      maxStalledCount: 1_000_000,
      runRetryDelay: SECOND,
    });
    worker.on('error', (error) => this.log.debug({ handler, error: messageOf(error) }, 'worker error'));
    return {
      async close() {
        // A graceful close waits for Redis, which may be away.
        await withDeadline(worker.close(), 2 * SECOND, 'Redis').catch(() => {});
        client.disconnect();
      },
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.underWay);
    const closing = Promise.all([...this.lanes.values()].map(({ queue }) => queue.close()));
    await withDeadline(closing, SECOND, 'Redis').catch(() => {});
    this.client.disconnect();
  }

  private addVerdictsFirst(wakes: Wake[]): Promise<unknown> {
    const add = ({ handler, host }: Wake): Promise<void> => this.laneOf(handler).add(host);
    if (wakes.length === 1 && wakes[0]) return add(wakes[0]);
    const judged = new Set(wakes.filter(({ handler }) => handler === WITNESS).map(({ host }) => host));
    const headStart = pause(Math.min(Math.floor(judged.size * HEAD_START_A_HOST), LONGEST_HEAD_START));
    const comesLater = ({ handler, host }: Wake): boolean => handler !== WITNESS && judged.has(host);
    return Promise.all(wakes.map((wake) => (comesLater(wake) ? headStart.then(() => add(wake)) : add(wake))));
  }

  private laneOf(handler: string): Lane {
    const known = this.lanes.get(handler);
    if (known) return known;
    const queue = new Queue<WakeUp>(handler, {
      connection: this.client,
      prefix: QUEUE_PREFIX,
      // The store checks Redis's version and eviction policy, with better messages.
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
      // No job id and no deduplication: both drop jobs in silence.
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    });
    queue.on('error', (error) => this.log.debug({ handler, error: messageOf(error) }, 'queue error'));
    const hosts: string[] = [];
    const addAll = shared(() =>
      this.deliver(queue, hosts.splice(0)).catch((error: unknown) =>
        this.log.debug({ handler, error: messageOf(error) }, 'a wake-up is left to the timer'),
      ),
    );
    function add(host: string): Promise<void> {
      hosts.push(host);
      return addAll();
    }
    const lane = { queue, add };
    this.lanes.set(handler, lane);
    return lane;
  }

  /** A job would only bring a lone host back to the idle worker beside it, three round trips later. */
  private async deliver(queue: Queue<WakeUp>, hosts: string[]): Promise<void> {
    const visitor = this.visitors.get(queue.name);
    if (hosts.length === 1 && visitor?.isIdle()) void visitor.visit(hosts);
    else await addJobs(queue, hosts);
  }
}

export interface Consumer {
  close(): Promise<void>;
}

async function addJobs(queue: Queue<WakeUp>, hosts: string[]): Promise<void> {
  for (const some of chunksOf([...new Set(hosts)], HOSTS_AT_ONCE)) {
    const adding = chunksOf(some, HOSTS_A_JOB).map((each) => queue.add('wake', { hosts: each }));
    await withDeadline(Promise.all(adding), ADD_TIMEOUT, 'Redis');
  }
  if (hosts.length >= SMALLEST_BURST) await pause(BURST_REST);
}
