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

/** Settles like `work`, unless `signal` aborts first. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abandon = (): void => reject(signal.reason);
    if (signal.aborted) abandon();
    signal.addEventListener('abort', abandon);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abandon));
  });
}
