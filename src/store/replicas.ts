import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { shared } from '../async/batch.js';
import { SECOND } from '../model/time.js';
import { type Connection, StoreUnavailableError } from './connection.js';
import { keys } from './keys.js';

const WAIT_TIMEOUT = SECOND;

/** A WAIT holds up all else on its connection. So after one in vain, writes are refused this long, and reads get through. */
const REST = SECOND;

export interface ReplicaSettings {
  waitForReplicas?: number;
  sentinel?: object;
}

interface Replication {
  attached: number;
  /** Replicas that are missing now, as after a failover, are no reason to stop waiting. */
  hadTwo: boolean;
}

export async function readReplication(redis: Redis): Promise<Replication> {
  const [info, hadTwo] = await Promise.all([
    redis.info('replication'),
    redis.hexists(keys.control, 'hadTwoReplicas'),
  ]);
  // `redis-cli --rdb` counts as a replica while it takes a backup, but listens on no port.
  const backups = info.match(/^slave\d+:.*\bport=0\b/gm) ?? [];
  const connected = Number(/^connected_slaves:(\d+)/m.exec(info)?.[1] ?? 0);
  return { attached: connected - backups.length, hadTwo: hadTwo === 1 };
}

/** Gives nothing where the operator must choose: to wait for an only replica is to stop whenever it is down. */
export function replicasToWaitFor(
  { waitForReplicas, sentinel }: ReplicaSettings,
  { attached, hadTwo }: Replication,
): number | undefined {
  if (waitForReplicas !== undefined) return waitForReplicas;
  if (attached >= 2 || hadTwo) return 1;
  return attached === 1 || sentinel ? undefined : 0;
}

/** Why fewer than `wanted` replicas have all that the master has now, if so. */
export async function shortfallOf(redis: Redis, wanted: number): Promise<string | undefined> {
  // WAIT covers only what this connection wrote, and a duplicate writes nothing. A message is replicated, with no fsync.
  const [, found] = await Promise.all([
    redis.publish(keys.barrierChannel, ''),
    redis.wait(wanted, WAIT_TIMEOUT),
  ]);
  if (found >= wanted) return undefined;
  return `waitForReplicas is ${wanted}, and ${found} confirmed a write within ${WAIT_TIMEOUT / SECOND} s`;
}

/** For the writes that a failover must not take back. Those that end together share one WAIT. */
export class Replicas {
  /** It never falls while the process runs. */
  wanted: number;
  /** Whether Redis had any at one of the times that this process connected. */
  wereSeen = false;
  private refusal: { reason: string; until: number } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly settings: ReplicaSettings,
    private readonly log: Logger,
  ) {
    this.wanted = settings.waitForReplicas ?? 0;
  }

  /** Where the config gives no number, begins to wait as soon as there is a replica. They may come after the start. */
  async review(redis: Redis): Promise<void> {
    if (this.settings.waitForReplicas !== undefined) return;
    const replication = await readReplication(redis);
    const wanted = replicasToWaitFor(this.settings, replication);
    if (this.wanted === 0 && wanted !== 0) {
      this.wanted = 1;
      if (wanted === 1) this.log.info('each event waits for one replica of Redis');
      else
        this.log.warn(
          'Redis now has a replica, for which each event waits. With only one, the next start needs waitForReplicas',
        );
    }
    if (replication.attached >= 2 && !replication.hadTwo) await redis.hset(keys.control, 'hadTwoReplicas', 1);
  }

  /** If it throws, the write may be on the master all the same, as with one that lands late. */
  async confirm<T>(write: () => Promise<T>): Promise<T> {
    this.refuseWhileResting();
    const { generation } = this.connection;
    const result = await write();
    // Not known before the write, if that is the first on its connection.
    if (this.wanted === 0) return result;
    await this.wait();
    if (this.connection.generation !== generation)
      throw new StoreUnavailableError(
        'the connection to Redis changed before its replicas confirmed the write',
      );
    return result;
  }

  private readonly wait = shared(async () => {
    this.refuseWhileResting();
    const reason = await this.connection.use((redis) => shortfallOf(redis, this.wanted));
    if (reason === undefined) return;
    this.refusal = { reason, until: performance.now() + REST };
    this.refuseWhileResting();
  });

  private refuseWhileResting(): void {
    if (this.refusal && performance.now() < this.refusal.until)
      throw new StoreUnavailableError(`Redis has too few replicas: ${this.refusal.reason}`);
  }
}
