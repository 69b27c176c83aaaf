import { setImmediate as nextTurn } from 'node:timers/promises';

const FIRST_PAUSE = 250;

/** Past this, `setTimeout` fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Doubles with each failure in a row. The jitter keeps clients that failed together from returning together. */
export function backoff(failures: number, longest: number): number {
  return Math.min(FIRST_PAUSE * 2 ** (failures - 1), longest) * (1 - Math.random() / 4);
}

/** Resolves when the time is up, or as soon as any of `signals` aborts. */
export function pause(milliseconds: number, ...signals: AbortSignal[]): Promise<void> {
  if (milliseconds <= 0 || signals.some(({ aborted }) => aborted)) return Promise.resolve();
  return new Promise((resolve) => {
    const timer = setTimeout(end, Math.min(milliseconds, LONGEST_TIMER));
    for (const signal of signals) signal.addEventListener('abort', end);

    function end(): void {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener('abort', end);
      resolve();
    }
  });
}

let lastTurn = Promise.resolve();

/** Gives each caller a turn of the event loop to itself, so that requests are served between one's work and the next's. */
export function ownTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => nextTurn());
  return lastTurn;
}

/** Settles like `work`, unless `signal` aborts first. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(signal.reason);
    if (signal.aborted) abandon();
    signal.addEventListener('abort', abandon);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abandon));
  });
}

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): Deferred<T> {
  let resolve: Deferred<T>['resolve'] = () => {};
  let reject: Deferred<T>['reject'] = () => {};
  const promise = new Promise<T>((fulfil, fail) => {
    resolve = fulfil;
    reject = fail;
  });
  return { promise, resolve, reject };
}

export class DeadlineError extends Error {
  override name = 'DeadlineError';
}

/** Stops waiting for `work` after `milliseconds`. The work itself goes on, so a late finish must be harmless. */
export function withDeadline<T>(work: Promise<T>, milliseconds: number, what: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new DeadlineError(`${what} did not answer within ${milliseconds / 1000} s`)),
      milliseconds,
    );
    work.then(
      (answer) => {
        clearTimeout(timer);
        resolve(answer);
      },
      (error: unknown) => {
        clearTimeout(timer);
        reject(error);
      },
    );
  });
}

export interface Repeating {
  /** Resolves once a round that is under way has ended. */
  stop(): Promise<void>;
}

/** Runs `round` again and again, `interval` milliseconds after the last one ended. A failure does not end it. */
export function repeat(
  interval: number,
  round: () => Promise<void>,
  onError: (error: unknown) => void,
): Repeating {
  let isStopped = false;
  let underWay: Promise<void> = Promise.resolve();
  let timer = setTimeout(run, interval);

  function run(): void {
    underWay = round()
      .catch(onError)
      .finally(() => {
        if (!isStopped) timer = setTimeout(run, interval);
      });
  }

  return {
    stop() {
      isStopped = true;
      clearTimeout(timer);
      return underWay;
    },
  };
}
