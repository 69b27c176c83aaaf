import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { repeat } from '../async/repeat.js';
import type { Clock } from '../model/time.js';
import type { Connection } from './connection.js';
import { LEASE_TIME } from './flights.js';

const ASK_AGAIN_AFTER = 200;

/** What only one process may do at a time. A lock is a lease, so a killed holder loses it. */
export class Locks {
  constructor(
    private readonly connection: Connection,
    private readonly now: Clock,
  ) {}

  /**
   * Waits for the lock, unless `signal` aborts first, and holds it while `work` runs.
   * The signal that `work` gets also aborts if the lease is found to have passed to someone else.
   */
  async holding<T>(
    name: string,
    work: (signal: AbortSignal) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const token = randomUUID();
    const take = async (): Promise<boolean> =>
      (await this.connection.run<number>('lock', { name, token, lease: LEASE_TIME })) === 1;
    while (!(await take())) await sleep(ASK_AGAIN_AFTER, undefined, { signal });

    const lost = new AbortController();
    const renew = async (): Promise<void> => {
      if (!(await take())) lost.abort();
    };
    // While Redis is away nobody else can take it either.
    const renewing = repeat(LEASE_TIME / 4, renew, () => {});
    try {
      return await work(signal ? AbortSignal.any([signal, lost.signal]) : lost.signal);
    } finally {
      await renewing.stop();
      await this.connection.run('lock', { name, token }).catch(() => {});
    }
  }

  /** True for one caller in each `interval`, across all processes and restarts. */
  async takeTurn(name: string, interval: number): Promise<boolean> {
    return (await this.connection.run<number>('turn', { now: this.now(), name, interval })) === 1;
  }
}
