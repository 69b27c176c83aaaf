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
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
