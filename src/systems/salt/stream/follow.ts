import type { Logger } from 'pino';
import { backoff, pause } from '../../../async/waiting.js';
import { messageOf } from '../../../model/errors.js';
import { SECOND } from '../../../model/time.js';
import type { SaltApi } from '../api.js';
import { SilenceError } from './heartbeat.js';
import { Stream, type StreamSettings, type Subscriber, transportsOf } from './stream.js';
import type { Transport } from './transports.js';

const LONGEST_PAUSE = 30 * SECOND;

export interface Follower extends Subscriber {
  /** Events come through now, and some may have been missed before. The bus has no replay. */
  onGap(): void;
  /** The stream has proved itself or, with an error, failed to. */
  onState?(error?: unknown): void;
  log: Logger;
}

/** Passes on the bus's events until `signal` aborts, through any number of connections. */
export async function follow(
  api: SaltApi,
  settings: StreamSettings,
  follower: Follower,
  signal: AbortSignal,
): Promise<void> {
  const { log, onGap, onState } = follower;
  let failures = 0;

  /** Lasts as long as one connection, and says whether events ever came through it. */
  async function listenBy(transport: Transport): Promise<boolean> {
    const stream = new Stream(api, settings, follower);
    const close = (): void => stream.close();
    signal.addEventListener('abort', close);
    let opened = false;
    try {
      await stream.open(transport);
      opened = true;
      log.info({ transport }, 'listening to the bus');
      onState?.();
      onGap();
      await watch(stream);
    } catch (error) {
      const message = opened ? 'lost the bus' : 'could not listen to the bus';
      if (!signal.aborted) {
        log.warn({ transport, cause: messageOf(error) }, message);
        onState?.(error);
      }
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
    return opened;
  }

  /** A master that does not answer is no reason to hang up: it may be busy, and the stream outlives its restart. */
  async function watch(stream: Stream): Promise<never> {
    let wasAway = false;
    while (true) {
      await pause(settings.heartbeat, stream.ended);
      stream.ended.throwIfAborted();
      try {
        await stream.prove();
        // Only now, so that a connection which opens and drops at once is not retried in a tight loop.
        failures = 0;
        onState?.();
        if (wasAway) onGap();
        wasAway = false;
      } catch (error) {
        if (error instanceof SilenceError || stream.ended.aborted) throw error;
        if (!wasAway) log.warn({ cause: messageOf(error) }, 'the master does not answer the heartbeat');
        wasAway = true;
        onState?.(error);
      }
    }
  }

  while (!signal.aborted) {
    for (const transport of transportsOf(settings)) {
      // A transport keeps its turn for as long as it can be opened.
      while (!signal.aborted && (await listenBy(transport))) {
        await pause(backoff(++failures, LONGEST_PAUSE), signal);
      }
    }
    await pause(backoff(++failures, LONGEST_PAUSE), signal);
  }
}
