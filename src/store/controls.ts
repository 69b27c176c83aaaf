import type { ChainableCommander, Redis } from 'ioredis';
import type { Logger } from 'pino';
import { messageOf } from '../model/errors.js';
import type { Attribution } from '../model/events.js';
import { OPEN_STATUSES, type OpenStatus } from '../model/results.js';
import type { Clock } from '../model/time.js';
import { lineOfAction } from './audit-lines.js';
import type { Connection } from './connection.js';
import { keys } from './keys.js';
import type { LossWatch } from './losses.js';
import type { Replicas } from './replicas.js';

const HISTORY_LENGTH = 1000;
const PAUSES_KEPT = 100;

/** `some` is for one that was narrowed. */
export const OPERATOR_ACTIONS = [
  'pause',
  'resume',
  'release all',
  'discard all',
  'retry all',
  'release some',
  'discard some',
  'retry some',
  'brake release',
  'brake discard',
  'brake reset',
  'brake allow',
] as const;

/** An operator's action on the whole service. Actions on one host are events in its ledger. */
export interface OperatorAction extends Attribution {
  time: number;
  action: (typeof OPERATOR_ACTIONS)[number];
  /** What it was narrowed to. */
  source?: string;
  match?: string;
  /** For an allowance: how many hosts, and for how many milliseconds. */
  hosts?: number;
  for?: number;
}

interface Allowance extends Attribution {
  hosts: number;
  left: number;
  until: number;
}

export interface Trip {
  /** The events that were counted towards it arrived after this. */
  burstAfter: number;
  resetAt?: number;
}

export interface Overview {
  counts: Record<OpenStatus, number>;
  leftovers: number;
  /** Oldest first. */
  pauses: OperatorAction[];
  allowance: Allowance | undefined;
  brakeTrippedAt: number | undefined;
  /** By handler, the hosts that it has pending work for. */
  backlogs: Map<string, number>;
}

/** What holds for all hosts at once: the pause, the brake, and the counts. */
export class Controls {
  constructor(
    private readonly connection: Connection,
    private readonly replicas: Replicas,
    private readonly losses: LossWatch,
    private readonly now: Clock,
    private readonly log: Logger,
  ) {}

  /** Puts the action into the history, together with its effect on the pause or the brake. Says whether it ended a trip. */
  async perform(operation: OperatorAction): Promise<boolean> {
    const entry = JSON.stringify(operation);
    const isOnAll = operation.action === 'release all' || operation.action === 'discard all';
    const write = async (redis: Redis): Promise<boolean> => {
      // A trip that begins after this read is not the one that the operator answered, and stays.
      const tripped = isOnAll || answersBrake(operation) ? await redis.hget(keys.control, 'tripped') : null;
      const transaction = redis
        .multi()
        .zadd(keys.audit, 0, lineOfAction(operation))
        .lpush(keys.history, entry)
        .ltrim(keys.history, 0, HISTORY_LENGTH - 1);
      if (operation.action === 'pause')
        transaction
          .hsetnx(keys.control, 'paused', entry)
          .rpush(keys.pauses, entry)
          .ltrim(keys.pauses, -PAUSES_KEPT, -1);
      if (operation.action === 'resume')
        transaction.hdel(keys.control, 'paused').del(keys.pauses).hincrby(keys.control, 'resumes', 1);
      if (operation.action === 'brake allow')
        transaction.hset(keys.control, 'allowance', entry, 'allowanceUsed', 0);
      if (isOnAll || tripped !== null)
        transaction.hset(keys.control, 'brakeReset', operation.time).hincrby(keys.control, 'brakeResets', 1);
      if (tripped !== null)
        transaction.hdel(keys.control, 'tripped').zadd(keys.trips, 'GT', operation.time, tripped);
      await execute(transaction);
      return tripped !== null;
    };
    const writeAndRemember = async (): Promise<boolean> => {
      // What Redis has just lost is put back first, or it would be put back over this action.
      await this.losses.look();
      const endedTrip = await this.connection.use(write);
      await this.losses.look();
      return endedTrip;
    };
    if (operation.action !== 'pause') return this.replicas.confirm(writeAndRemember);

    // A pause is needed most when things are failing. If a failover loses it, this process puts it back.
    await writeAndRemember();
    await this.replicas
      .confirm(async () => {})
      .catch((error: unknown) => this.log.warn({ error: messageOf(error) }, 'no replica has the pause yet'));
    return false;
  }

  /** Newest first. */
  async history(): Promise<OperatorAction[]> {
    const entries = await this.connection.use((redis) => redis.lrange(keys.history, 0, -1));
    return entries.map((entry) => JSON.parse(entry) as OperatorAction);
  }

  async overview(handlers: string[]): Promise<Overview> {
    const [fields, later, ...numbers] = await this.connection.use((redis) => {
      const transaction = redis
        .multi()
        .hmget(keys.control, 'paused', 'tripped', 'leftovers', 'allowance', 'allowanceUsed')
        .lrange(keys.pauses, 0, -1);
      for (const status of OPEN_STATUSES) transaction.hlen(keys.status(status));
      for (const handler of handlers) transaction.zcard(keys.due(handler));
      return execute(transaction);
    });
    const [paused, tripped, leftovers, allowance, used] = fields as (string | null)[];
    // The list may have been lost, or cut short.
    const pauses = paused ? new Set([paused, ...(later as string[])]) : [];
    const [pending = 0, failed = 0, held = 0, unresolved = 0, ...backlogs] = numbers.map(Number);
    return {
      counts: { pending, failed, held, unresolved },
      leftovers: Number(leftovers),
      pauses: [...pauses].map((entry) => JSON.parse(entry) as OperatorAction),
      allowance: allowance
        ? allowanceOf(JSON.parse(allowance) as OperatorAction, Number(used), this.now())
        : undefined,
      brakeTrippedAt: tripped ? Number(tripped) : undefined,
      backlogs: new Map(handlers.map((handler, index) => [handler, backlogs[index] ?? 0])),
    };
  }

  /** The trip that is on, or else the last one that ended. */
  async latestTrip(per: number): Promise<Trip | undefined> {
    const [[tripped, burst], [lastBegan, lastEnded]] = await this.connection.use((redis) =>
      Promise.all([
        redis.hmget(keys.control, 'tripped', 'burst'),
        redis.zrevrange(keys.trips, 0, 0, 'WITHSCORES'),
      ]),
    );
    const began = tripped ?? lastBegan;
    if (began === undefined) return undefined;
    // A trip of an older release has no burst, and nor has one that was put back after a loss.
    const [burstOf, after] = burst?.split(' ') ?? [];
    return {
      burstAfter: burstOf === began ? Number(after) : Number(began) - per,
      resetAt: tripped ? undefined : Number(lastEnded),
    };
  }

  /** The hosts that the brake last let through for an event that arrived in this span. */
  async passedBrake(after: number, until: number): Promise<string[]> {
    const last = Number.isFinite(until) ? until : '+inf';
    const lists = await this.connection.use((redis) =>
      Promise.all([keys.admitted, keys.allowed].map((key) => redis.zrangebyscore(key, `(${after}`, last))),
    );
    return lists.flat();
  }

  async isPaused(): Promise<boolean> {
    return (await this.connection.use((redis) => redis.hexists(keys.control, 'paused'))) === 1;
  }

  async arePending(events: string[]): Promise<boolean[]> {
    const hosts = await this.connection.valuesOf(keys.status('pending'), events);
    return hosts.map((list) => list !== null);
  }
}

/** It deals with all that the brake holds, or only resets it. */
function answersBrake({ action, source, match }: OperatorAction): boolean {
  const isOnBrake = action === 'brake release' || action === 'brake discard' || action === 'brake reset';
  return isOnBrake && source === undefined && match === undefined;
}

function allowanceOf(given: OperatorAction, used: number, now: number): Allowance | undefined {
  const { time, hosts = 0, for: duration = 0, by, reason } = given;
  const until = time + duration;
  return hosts > 0 && now <= until ? { hosts, left: hosts - used, until, by, reason } : undefined;
}

export async function execute(transaction: ChainableCommander): Promise<unknown[]> {
  const replies = (await transaction.exec()) ?? [];
  return replies.map(([error, value]) => {
    if (error) throw error;
    return value;
  });
}
