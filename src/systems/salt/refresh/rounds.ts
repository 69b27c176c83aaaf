import { setTimeout as sleep } from 'node:timers/promises';
import { type Deferred, deferred } from '../../../async/deferred.js';

/** A steady trickle would put a round off for ever, so it waits this many times `settle` at most. */
const MOST_SETTLES = 15;

/**
 * Lets callers share rounds of costly work. A round starts once arrivals have paused for `settle` milliseconds
 * and the last round has ended. Nobody joins one that has started, so all of its work is done after they asked.
 */
export class Rounds<Item, Result> {
  #next: { items: Item[]; result: Deferred<Result> } | undefined;
  #lastArrival = 0;
  #lastRound: Promise<void> = Promise.resolve();

  constructor(
    private readonly run: (items: Item[]) => Promise<Result>,
    private readonly settle: number,
  ) {}

  join(item: Item): Promise<Result> {
    this.#lastArrival = performance.now();
    this.#next ??= this.#open();
    this.#next.items.push(item);
    return this.#next.result.promise;
  }

  #open(): { items: Item[]; result: Deferred<Result> } {
    const items: Item[] = [];
    const result = deferred<Result>();
    const latest = performance.now() + MOST_SETTLES * this.settle;
    this.#lastRound = this.#lastRound
      .then(() => this.#untilSettled(latest))
      .then(() => {
        this.#next = undefined;
        return this.run(items);
      })
      .then(result.resolve, result.reject);
    return { items, result };
  }

  async #untilSettled(latest: number): Promise<void> {
    for (;;) {
      const wait = Math.min(this.#lastArrival + this.settle, latest) - performance.now();
      if (wait <= 0) return;
      await sleep(wait);
    }
  }
}
