export interface BatchLimits {
  /** The most items in one batch. */
  size: number;
  /** The most batches in flight. Items that arrive meanwhile form the next one. */
  concurrency: number;
  /** How long the first item waits for company, in milliseconds. By default, until the end of this tick. */
  linger?: number;
  /** While items keep coming, each within `linger` of the last, it lingers on for up to this long. */
  longestLinger?: number;
}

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
  limits: BatchLimits,
): (item: Item) => Promise<Answer> {
  const waiting: Waiting<Item, Answer>[] = [];
  let inFlight = 0;
  let scheduled = false;

  function schedule(): void {
    if (scheduled || waiting.length === 0 || inFlight >= limits.concurrency) return;
    scheduled = true;
    if (limits.linger) lingerUntil(performance.now() + (limits.longestLinger ?? 0));
    else setImmediate(start);
  }

  function lingerUntil(end: number): void {
    const before = waiting.length;
    setTimeout(() => {
      const isStillFilling = waiting.length > before && waiting.length < limits.size;
      if (isStillFilling && performance.now() < end) lingerUntil(end);
      else start();
    }, limits.linger);
  }

  function start(): void {
    scheduled = false;
    while (waiting.length > 0 && inFlight < limits.concurrency) {
      void send(waiting.splice(0, limits.size));
    }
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
  const ask = batched<undefined, Answer>(async (callers) => Array(callers.length).fill(await read()), {
    size: Number.POSITIVE_INFINITY,
    concurrency: 1,
  });
  return () => ask(undefined);
}
