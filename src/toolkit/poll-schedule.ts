import type { Logger } from 'pino';
import { backoff, pause, unlessAborted } from '../async/waiting.js';
import type { Sink } from '../contracts/system.js';
import { messageOf } from '../model/errors.js';
import { SECOND } from '../model/time.js';

/** However often gaps come, the system gets this long between two rounds. */
const REST = SECOND;

interface Poll {
  /** From the start of one round to the start of the next, in milliseconds. */
  interval: number;
  /** A long round may end once `shouldYield`, and leave the rest to the next. One that throws is tried again early. */
  round(shouldYield: () => boolean): Promise<void>;
  /** What an operator should hear of the last round, though it went well. */
  warning?(): string | undefined;
  /** What to log when it throws. */
  failure: string;
  /** Is told how each round ended. */
  sink?: Pick<Sink, 'notePoll' | 'noteListing'>;
  log: Logger;
}

/** When a system is polled: at the start, after each gap, and on a timer. One round at a time. */
export class PollSchedule {
  private readonly poll: Poll;
  private gap = new AbortController();

  constructor(poll: Poll) {
    this.poll = poll;
  }

  /** Events may have been missed. A round that is under way began too early to make up for them. */
  noteGap(): void {
    this.gap.abort();
  }

  async run(signal: AbortSignal): Promise<void> {
    const { interval, round, warning, failure, sink, log } = this.poll;
    let failures = 0;

    while (!signal.aborted) {
      this.gap = new AbortController();
      const gap = this.gap.signal;
      const dueAt = performance.now() + interval;
      const shouldYield = (): boolean => signal.aborted || gap.aborted || performance.now() >= dueAt;
      try {
        await unlessAborted(round(shouldYield), signal);
        failures = 0;
        sink?.notePoll?.();
        await sink?.noteListing?.(warning?.());
      } catch (error) {
        failures++;
        if (signal.aborted) return;
        log.warn({ cause: messageOf(error) }, failure);
        sink?.notePoll?.(error);
        await sink?.noteListing?.(error);
      }
      await pause(Math.min(REST, interval), signal);
      await pause(failures > 0 ? backoff(failures, interval) : dueAt - performance.now(), signal, gap);
    }
  }
}
