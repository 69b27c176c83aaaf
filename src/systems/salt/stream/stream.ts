import { withDeadline } from '../../../async/deadline.js';
import { unlessAborted } from '../../../async/waiting.js';
import type { SaltApi } from '../api.js';
import { type BusEvent, eventIn, isEventFrame } from './events.js';
import { Heartbeat, WHEEL_TAG } from './heartbeat.js';
import { connectBy, HandshakeError, type Transport } from './transports.js';

export interface StreamSettings {
  transport: Transport | 'auto';
  /** The time between heartbeats, in milliseconds. */
  heartbeat: number;
}

export interface Subscriber {
  /** How the tags begin that it wants. */
  prefixes: string[];
  onEvent(event: BusEvent): void;
}

/** The transports that the settings allow, in the order to try them. */
export function transportsOf({ transport }: StreamSettings): Transport[] {
  return transport === 'auto' ? ['websocket', 'sse'] : [transport];
}

/** One connection to the bus. Once it has ended, it cannot be opened again. */
export class Stream {
  readonly #api: SaltApi;
  readonly #subscriber: Subscriber;
  readonly #prefixes: string[];
  readonly #heartbeat: Heartbeat;
  readonly #end = new AbortController();

  constructor(api: SaltApi, { heartbeat }: StreamSettings, subscriber: Subscriber) {
    this.#api = api;
    this.#subscriber = subscriber;
    this.#prefixes = [...subscriber.prefixes, WHEEL_TAG];
    this.#heartbeat = new Heartbeat(api, heartbeat);
  }

  /** Aborts, with the cause as its reason, when the stream ends. */
  get ended(): AbortSignal {
    return this.#end.signal;
  }

  /** Resolves once events are known to come through. Close it whatever the outcome. */
  async open(transport: Transport): Promise<void> {
    const token = await unlessAborted(this.#api.token(), this.ended);
    try {
      await this.#connect(transport, token);
    } catch (error) {
      if (!(error instanceof HandshakeError && error.status === 401)) throw error;
      await this.#connect(transport, await unlessAborted(this.#api.renew(token), this.ended));
    }
    await this.prove();
  }

  prove(): Promise<void> {
    return this.#heartbeat.prove(this.ended);
  }

  close(): void {
    this.#end.abort(new Error('the stream was closed'));
  }

  async #connect(transport: Transport, token: string): Promise<void> {
    const trust = await this.#api.trust();
    this.ended.throwIfAborted();

    // Its own, so that a refused handshake can be hung up on without ending the stream.
    const hangUp = new AbortController();
    this.ended.addEventListener('abort', () => hangUp.abort());
    const handshake = connectBy[transport]({
      url: this.#api.url,
      token,
      trust,
      signal: hangUp.signal,
      onFrame: (frame) => this.#take(frame),
      onEnd: (error) => hangUp.signal.aborted || this.#end.abort(error),
    });
    try {
      await withDeadline(unlessAborted(handshake, this.ended), this.#api.timeout, 'the stream');
    } catch (error) {
      hangUp.abort();
      throw error;
    }
  }

  #take(frame: Buffer): void {
    if (!isEventFrame(frame)) return;
    const event = eventIn(frame, this.#prefixes);
    this.#heartbeat.hear(event?.tag);
    if (event && !event.tag.startsWith(WHEEL_TAG)) this.#subscriber.onEvent(event);
  }
}
