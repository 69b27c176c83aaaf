interface Waiting {
  enter(): void;
  reject(error: unknown): void;
}

/**
 * Limits the calls in flight to one server. Time in the queue counts against no deadline. Instead, when a call
 * fails and none has succeeded since it began, the server is taken to be down and the whole queue fails with it.
 * Nothing is remembered, so the next call finds out afresh.
 */
export class Gate {
  readonly #waiting: Waiting[] = [];
  #vacancies: number;
  #successes = 0;

  constructor(width: number) {
    this.#vacancies = width;
  }

  async run<T>(call: () => Promise<T>): Promise<T> {
    if (this.#vacancies > 0) this.#vacancies--;
    else await new Promise<void>((enter, reject) => this.#waiting.push({ enter, reject }));

    const successesBefore = this.#successes;
    try {
      const result = await call();
      this.#successes++;
      return result;
    } catch (error) {
      if (this.#successes === successesBefore) {
        for (const { reject } of this.#waiting.splice(0)) reject(error);
      }
      throw error;
    } finally {
      const next = this.#waiting.shift();
      if (next) next.enter();
      else this.#vacancies++;
    }
  }
}
