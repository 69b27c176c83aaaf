import type { Redis } from 'ioredis';
import { deferred, withDeadline } from '../../async/waiting.js';
import { SECOND } from '../../model/time.js';
import { openRedis } from '../../store/connection.js';
import { keys } from '../../store/keys.js';
import type { Store } from '../../store/store.js';
import type { EventSummary, Reports } from './reports.js';

/** Messages are missed while Redis is away, and filing and tidying send none. So a waiter also looks for itself now and then. */
const LOOK_AGAIN_AFTER = SECOND;

type Listener = (id: string) => void;

/** `?wait=`, for every kind of work: all work is an event, and waiting is until it is no longer `pending`. */
export class Waiting {
  private readonly subscriber: Redis;
  private readonly listeners = new Map<string, Set<Listener>>();
  private isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly reports: Reports,
  ) {
    this.subscriber = openRedis(store.address, { autoResubscribe: false });
    this.subscriber.on('ready', () => this.subscriber.subscribe(keys.settledChannel).catch(() => {}));
    this.subscriber.on('message', (_channel: string, ids: string) => {
      if (this.listeners.size > 0) this.notify(ids.split(' '));
    });
  }

  /**
   * Gives the events with their latest status, once none is pending or time is up.
   * They are stored already, so a Redis that fails meanwhile only leaves them as they were.
   */
  async settled<T extends EventSummary>(events: T[], timeout: number, isWanted: () => boolean): Promise<T[]> {
    if (timeout === 0 || events.length === 0) return events;
    const ids = events.map(({ id }) => id);
    const end = performance.now() + timeout;
    const mayWait = (): boolean => performance.now() < end && !this.isClosed && isWanted();
    const nextLook = (): number => Math.min(end - performance.now(), LOOK_AGAIN_AFTER);

    let pending = [...new Set(ids)];
    while (pending.length > 0 && mayWait()) pending = await this.waitOnce(pending, nextLook());

    const reading = Promise.all([this.reports.summaries(ids), this.crowdedAmong(events)]);
    const [latest = [], crowded = []] = await withDeadline(reading, 5 * SECOND, 'Redis').catch(() => []);
    // The news was old if the work has been reopened since, as by a retry.
    const reopened = ids.filter((_, index) => latest[index]?.status === 'pending');
    if (mayWait() && (await this.pendingAmong(reopened, nextLook())).size > 0)
      return this.settled(events, Math.max(end - performance.now(), 1), isWanted);

    // Only a host that stands still can be archived, and this sender's next event may follow at once.
    const tidying = Promise.all(crowded.map(this.store.archive.tidyNow));
    await withDeadline(tidying, SECOND, 'Redis').catch(() => {});
    return events.map((event, index) => ({ ...event, ...latest[index] }));
  }

  /** Lets every waiter go, with what is known so far. */
  close(): void {
    this.isClosed = true;
    this.notify([...this.listeners.keys()]);
    this.subscriber.disconnect();
  }

  private async crowdedAmong(events: EventSummary[]): Promise<string[]> {
    const names = [...new Set(events.flatMap(({ name }) => name ?? []))];
    const areCrowded = await Promise.all(names.map(this.store.archive.isCrowded));
    return names.filter((_, index) => areCrowded[index]);
  }

  /** Gives those that may still be pending, once it has heard that none is, or time is up. */
  private async waitOnce(ids: string[], timeout: number): Promise<string[]> {
    const pending = new Set(ids);
    const end = deferred();
    const timer = setTimeout(end.resolve, timeout);
    const onSettled: Listener = (id) => {
      pending.delete(id);
      if (pending.size === 0) end.resolve();
    };
    // Listen before looking, or news that comes in between is missed.
    for (const id of ids) this.listeners.set(id, (this.listeners.get(id) ?? new Set()).add(onSettled));
    try {
      const stillPending = await this.pendingAmong(ids, timeout);
      for (const id of ids) if (!stillPending.has(id)) onSettled(id);
      await end.promise;
      return [...pending];
    } finally {
      clearTimeout(timer);
      for (const id of ids) this.forget(id, onSettled);
    }
  }

  /** All, if Redis does not say. */
  private async pendingAmong(ids: string[], timeout: number): Promise<Set<string>> {
    const asking = withDeadline(this.store.controls.arePending(ids), timeout, 'Redis');
    const arePending = await asking.catch((): boolean[] => []);
    return new Set(ids.filter((_, index) => arePending[index] ?? true));
  }

  private notify(ids: string[]): void {
    for (const id of ids) {
      for (const listener of this.listeners.get(id) ?? []) listener(id);
    }
  }

  private forget(id: string, listener: Listener): void {
    const listeners = this.listeners.get(id);
    listeners?.delete(listener);
    if (listeners?.size === 0) this.listeners.delete(id);
  }
}
