import { performance } from 'node:perf_hooks';

export interface BatchLimits<Item = unknown> {
  /** The most items in one batch. */
  size: number;
  /** How many an item counts for, where some are more work than others. One that is over `size` goes alone. */
  weigh?(item: Item): number;
  /** The most batches in flight. Items that arrive meanwhile form the next one. */
  concurrency: number;
  /** Once this many wait, whatever they weigh, they go before the tick ends. The other side then works meanwhile. */
  enough?: number;
  /** How long the first item waits for company, in milliseconds of idle time. By default, until the end of this tick. */
  linger?: number;
  /** While items keep coming, each within `linger` of the last, it lingers on for up to this long. */
  longestLinger?: number;
}

const LINGER_STEP = 10;

/**
 * While the process is busy, the rest of a burst is most likely on its way through it, so a linger counts idle time.
 * A busy step still counts for this share, so that a lone item does not wait long for unrelated work.
 */
const BUSY_STEP_COUNTS = 1 / 4;

interface Waiting<Item, Answer> {
  item: Item;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/**
 * Turns a function of many items into a function of one, by gathering concurrent calls.
 *
 * `run` answers in the order of its items. An `Error` among the answers fails that item alone;
 * a throw fails the whole batch. An item never joins a batch that has already started, so a read
 * made after a write sees that write.
 */
export function batched<Item, Answer>(
  run: (items: Item[]) => Promise<(Answer | Error)[]>,
  limits: BatchLimits<NoInfer<Item>>,
): (item: Item) => Promise<Answer> {
  const waiting: Waiting<Item, Answer>[] = [];
  let inFlight = 0;
  let scheduled = false;

  function schedule(): void {
    if (waiting.length >= (limits.enough ?? Number.POSITIVE_INFINITY)) sendWaiting();
    if (scheduled || waiting.length === 0 || inFlight >= limits.concurrency) return;
    scheduled = true;
    if (limits.linger) linger(performance.now() + (limits.longestLinger ?? limits.linger));
    else setImmediate(start);
  }

  function linger(end: number, quietFor = 0): void {
    const before = { count: waiting.length, idle: idleTime() };
    const length = limits.linger ?? 0;
    const step = Math.min(length, LINGER_STEP);
    setTimeout(() => {
      const quiet = quietFor + Math.max(idleTime() - before.idle, step * BUSY_STEP_COUNTS);
      if (waiting.length >= limits.size || performance.now() >= end) start();
      else if (waiting.length > before.count) linger(end);
      else if (quiet < length) linger(end, quiet);
      else start();
    }, step);
  }

  function start(): void {
    scheduled = false;
    sendWaiting();
  }

  function sendWaiting(): void {
    while (waiting.length > 0 && inFlight < limits.concurrency) {
      void send(waiting.splice(0, howManyFit()));
    }
  }

  function howManyFit(): number {
    const { size, weigh } = limits;
    if (!weigh) return size;
    let weight = 0;
    const firstLeft = waiting.findIndex(({ item }) => {
      weight += weigh(item);
      return weight > size;
    });
    return firstLeft < 0 ? waiting.length : Math.max(firstLeft, 1);
  }

  async function send(batch: Waiting<Item, Answer>[]): Promise<void> {
    inFlight++;
    try {
      const answers = await run(batch.map(({ item }) => item));
      if (answers.length !== batch.length) {
        throw new Error(`a batch of ${batch.length} calls got ${answers.length} answers`);
      }
      answers.forEach((answer, index) => {
        if (answer instanceof Error) batch[index]?.reject(answer);
        else batch[index]?.resolve(answer);
      });
    } catch (error) {
      for (const call of batch) call.reject(error);
    } finally {
      inFlight--;
      schedule();
    }
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      schedule();
    });
}

/** Lets concurrent callers share one read, but never one that had started before they asked. */
export function shared<Answer>(read: () => Promise<Answer>): () => Promise<Answer> {
  let next: Promise<Answer> | undefined;
  async function readOnce(): Promise<Answer[]> {
    next = undefined;
    return [await read()];
  }
  const ask = batched<undefined, Answer>(readOnce, { size: 1, concurrency: 1 });
  return () => {
    next ??= ask(undefined);
    return next;
  };
}

function idleTime(): number {
  return performance.eventLoopUtilization().idle;
}

/** Lets at most `size` pieces of work run at once. The rest wait their turn, in order. */
export function slots(size: number): <T>(work: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = size;

  return async (work) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free++;
    }
  };
}
