import type { Redis } from 'ioredis';
import { shared } from '../async/batch.js';
import { SECOND } from '../model/time.js';
import { type Connection, StoreUnavailableError } from './connection.js';
import { keys } from './keys.js';

const WAIT_TIMEOUT = SECOND;

/** A WAIT holds up all else on its connection. So after one in vain, writes are refused this long, and reads get through. */
const REST = SECOND;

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
  private refusal: { reason: string; until: number } | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly wanted: number,
  ) {}

  /** If it throws, the write may be on the master all the same, as with one that lands late. */
  confirm<T>(write: () => Promise<T>): Promise<T> {
    return this.wanted === 0 ? write() : this.writeAndWait(write);
  }

  private async writeAndWait<T>(write: () => Promise<T>): Promise<T> {
    this.refuseWhileResting();
    const { generation } = this.connection;
    const result = await write();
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
