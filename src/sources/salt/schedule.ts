import { backoff, pause, unlessAborted } from '../../async/waiting.js';
import type { Sink } from '../../contracts/source.js';
import { messageOf } from '../../model/errors.js';
import { SECOND } from '../../model/time.js';
import { compareKeys, type Master } from './comparison.js';

/** However often gaps come, the master gets this long between two listings of its keys. */
const REST = SECOND;

/** When keys are compared: at the start, after each gap, and on the system's timer. One at a time. */
export class ComparisonSchedule {
  readonly #master: Master;
  readonly #sink: Sink;
  #gap = new AbortController();

  constructor(master: Master, sink: Sink) {
    this.#master = master;
    this.#sink = sink;
  }

  /** Events may have been missed. A comparison that is under way began too early to make up for them. */
  noteGap(): void {
    this.#gap.abort();
  }

  async run(signal: AbortSignal): Promise<void> {
    const { salt, log } = this.#master;
    let failures = 0;

    while (!signal.aborted) {
      this.#gap = new AbortController();
      const gap = this.#gap.signal;
      const dueAt = Date.now() + salt.poll;
      const shouldYield = (): boolean => signal.aborted || gap.aborted || Date.now() >= dueAt;
      try {
        await unlessAborted(compareKeys(this.#master, this.#sink, shouldYield), signal);
        failures = 0;
      } catch (error) {
        failures++;
        if (!signal.aborted)
          log.warn({ cause: messageOf(error) }, 'could not compare the keys with the ledger');
      }
      await pause(Math.min(REST, salt.poll), signal);
      await pause(failures > 0 ? backoff(failures, salt.poll) : dueAt - Date.now(), signal, gap);
    }
  }
}
