import { pause, unlessAborted } from '../../../async/waiting.js';
import { SECOND } from '../../../model/time.js';
import type { SaltApi } from '../api.js';
import { finger } from '../calls.js';
import { asMapping, unexpected } from '../values.js';

export const WHEEL_TAG = 'salt/wheel/';

/** A beat usually shows within 0.4 s. */
const LONGEST_WAIT = 3 * SECOND;

/** One beat can be missed in good faith: salt-api subscribes to the bus some time after the handshake. */
const MOST_BEATS_IN_SILENCE = 3;

/** A stream that is busy may be far behind, and to close it would lose all that is on its way. */
const MOST_BEATS = 60;

const MOST_TAGS = 50_000;

/** The connection is open, but what happens on the master does not come through it. */
export class SilenceError extends Error {
  override name = 'SilenceError';
}

interface Trial {
  sent: string[];
  /** All wheel jobs, because a beat can show on the stream before its reply says which it is. */
  heard: Set<string>;
  passed: AbortController;
}

/** Salt's streams have no keepalive. This makes a cheap wheel call, and expects that job's tag on the stream. */
export class Heartbeat {
  readonly #api: SaltApi;
  readonly #wait: number;
  #frames = 0;
  #trial: Trial | undefined;

  constructor(api: SaltApi, interval: number) {
    this.#api = api;
    this.#wait = Math.min(interval, LONGEST_WAIT);
  }

  /** Takes note of every event, with its tag if it was read. */
  hear(tag: string | undefined): void {
    this.#frames++;
    const trial = this.#trial;
    if (!trial || !tag?.startsWith(WHEEL_TAG) || trial.heard.size >= MOST_TAGS) return;
    trial.heard.add(tag.replace(/\/(new|ret)$/, ''));
    judge(trial);
  }

  /** Resolves when a beat has come through. Throws `SilenceError` if none does, or else why none could be sent. */
  async prove(signal: AbortSignal): Promise<void> {
    const trial: Trial = { sent: [], heard: new Set(), passed: new AbortController() };
    this.#trial = trial;
    try {
      let silent = 0;
      while (silent < MOST_BEATS_IN_SILENCE && trial.sent.length < MOST_BEATS) {
        const framesBefore = this.#frames;
        trial.sent.push(await unlessAborted(this.#beat(), signal));
        judge(trial);
        await pause(this.#wait, trial.passed.signal, signal);
        signal.throwIfAborted();
        if (trial.passed.signal.aborted) return;
        silent = this.#frames === framesBefore ? silent + 1 : 0;
      }
      throw new SilenceError('the stream is open, but its heartbeat does not arrive');
    } finally {
      this.#trial = undefined;
    }
  }

  async #beat(): Promise<string> {
    const [value] = await this.#api.run([finger(['sexton-heartbeat'])]);
    const { tag } = asMapping(value, 'key.finger');
    if (typeof tag !== 'string') throw unexpected(tag, 'key.finger', 'a tag');
    return tag;
  }
}

function judge({ sent, heard, passed }: Trial): void {
  if (sent.some((tag) => heard.has(tag))) passed.abort();
}
