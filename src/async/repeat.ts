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
