/** By both clocks, as the steady one stands still while a machine is suspended, and the other can be set back. */
export interface Moment {
  steady: number;
  wall: number;
}

export function thisMoment(): Moment {
  return { steady: performance.now(), wall: Date.now() };
}

export class LapsedError extends Error {
  override name = 'LapsedError';

  constructor() {
    super('nothing was sent, as a change that was waiting to go out has outlived its lease');
  }
}

/** How long this process can be sure of a lease without asking. */
export class LeaseDeadline {
  private since = thisMoment();
  private length: number;

  constructor(length: number) {
    this.length = length;
  }

  /** `asked` is when the renewal was asked for. Its answer may have been a long time on the way. */
  renew(asked: Moment): void {
    this.since = asked;
  }

  end(): void {
    this.length = 0;
  }

  isOver({ steady, wall }: Moment): boolean {
    return Math.max(steady - this.since.steady, wall - this.since.wall) >= this.length;
  }
}

/**
 * Keeps the changes of a process that has stalled from one system. A client cannot tell whose changes a request
 * carries, so it sends none while any change under way has outlived its lease. That empties its queues at once,
 * and the work that failed along with it is tried again.
 */
export class Fence {
  private readonly underWay = new Set<{ deadline: LeaseDeadline }>();

  /** `apply` must not settle while any of its changes still waits to be sent. */
  async around<T>(deadline: LeaseDeadline, apply: () => Promise<T>): Promise<T> {
    if (deadline.isOver(thisMoment())) throw new LapsedError();
    const entry = { deadline };
    this.underWay.add(entry);
    try {
      return await apply();
    } finally {
      this.underWay.delete(entry);
    }
  }

  /** For the very last step before a request leaves, with no `await` in between. */
  assertOpen(): void {
    const moment = thisMoment();
    for (const { deadline } of this.underWay) if (deadline.isOver(moment)) throw new LapsedError();
  }
}

/** Like `Promise.all`, but it fails only once all have ended, so that no change is left waiting behind a failure. */
export function allEnded<T>(changes: Promise<T>[]): Promise<T[]> {
  return Promise.all(changes).catch(async () => {
    await Promise.allSettled(changes);
    // This gives the first failure in the list, whichever came first in time.
    return Promise.all(changes);
  });
}
