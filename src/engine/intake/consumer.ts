import type { Logger } from 'pino';
import { backoff, pause, repeat } from '../../async/waiting.js';
import type { QueueConnection, QueuedMessage } from '../../contracts/queue.js';
import type { Received, Source } from '../../contracts/source.js';
import { InputError, messageOf } from '../../model/errors.js';
import { type Clock, MINUTE, SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import type { Store } from '../../store/store.js';
import type { Observer } from '../monitoring/observer.js';
import { EventRefusedError, type Intake, inTime, type Origin } from './intake.js';

const ASK_STORE_EVERY = SECOND;

const LONGEST_PAUSE = 5 * SECOND;

interface ConsumerDependencies {
  store: Pick<Store, 'assertWritable'>;
  intake: Intake;
  observer: Observer;
  now: Clock;
  log: Logger;
}

type PullingSource = Required<Pick<Source, 'queue' | 'read'>>;

/** How a source that has a queue listens. */
export function consumingOf(
  origin: Origin,
  { queue, read }: Source,
  dependencies: ConsumerDependencies,
): Source['listen'] {
  if (!queue || !read) return undefined;
  return (_sink, signal) => new Consumer(origin, { queue, read }, dependencies).run(signal);
}

/** Moves a queue's messages into the ledger: receive, read, store, and only then acknowledge. */
class Consumer {
  private readonly log: Logger;
  /** No more are taken until these are stored, since each delivery brings a message nearer to a dead-letter queue. */
  private readonly inHand = new Set<QueuedMessage>();
  private failures = 0;
  /** Null while all is well, and undefined until that is known. */
  private fault: string | null | undefined;
  private readonly warned = new Set<string>();
  private forgetWarningsAt = 0;

  constructor(
    private readonly origin: Origin,
    private readonly source: PullingSource,
    private readonly dependencies: ConsumerDependencies,
  ) {
    this.log = dependencies.log.child({ source: origin.name });
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await this.consume(signal);
      } catch (error) {
        if (signal.aborted) return;
        this.noteState(error);
        await pause(backoff(++this.failures, LONGEST_PAUSE), signal);
      }
    }
  }

  private async consume(signal: AbortSignal): Promise<void> {
    const connection = await this.source.queue.connect((error) => this.noteState(error), signal);
    try {
      while (!signal.aborted) await this.round(connection, signal);
    } finally {
      await connection.close();
    }
  }

  private async round(connection: QueueConnection, signal: AbortSignal): Promise<void> {
    try {
      await this.assertStoreIsUp();
      if (this.inHand.size === 0) {
        for (const message of await this.receive(connection, signal)) this.inHand.add(message);
      }
      await this.settleAll();
      this.failures = 0;
    } catch (error) {
      if (!(error instanceof StoreUnavailableError)) throw error;
      this.warn('takes no messages until the store does', error);
      await connection.suspend();
      await pause(ASK_STORE_EVERY, signal);
    }
  }

  /** The wait may be long, so it is given up if Redis goes away meanwhile. */
  private async receive(connection: QueueConnection, signal: AbortSignal): Promise<QueuedMessage[]> {
    signal.throwIfAborted();
    const waiting = new AbortController();
    const giveUp = (reason: unknown): void => waiting.abort(reason);
    const watch = repeat(ASK_STORE_EVERY, () => this.assertStoreIsUp(), giveUp);
    signal.addEventListener('abort', giveUp);
    try {
      return await connection.receive(waiting.signal);
    } finally {
      signal.removeEventListener('abort', giveUp);
      void watch.stop();
    }
  }

  /** Each is a request of its own, so that a refusal holds up no other. They still share one call to Redis. */
  private async settleAll(): Promise<void> {
    const results = await Promise.allSettled([...this.inHand].map((message) => this.settle(message)));
    const failure = results.find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
  }

  private async settle(message: QueuedMessage): Promise<void> {
    const outcome = await this.store(message);
    this.inHand.delete(message);
    await message[outcome]();
  }

  /** Gives what is to be done with the message. Throws if the store takes none at all. */
  private async store(message: QueuedMessage): Promise<'acknowledge' | 'reject' | 'postpone'> {
    const { origin, log } = this;
    const { intake, observer } = this.dependencies;
    try {
      const { incomingEvents, ignored, reasons, unreadable } = await this.read(message);
      await intake.acceptQueued(origin, incomingEvents);
      if (unreadable !== undefined) {
        if (this.isNews(unreadable))
          log.warn({ messageId: message.id, cause: unreadable }, 'rejected a message from the queue');
        observer.noteUnreadable(origin.name);
        return 'reject';
      }
      if (reasons?.length) log.debug({ reasons }, 'ignored');
      observer.noteDelivery(origin.name, ignored);
      return 'acknowledge';
    } catch (error) {
      // Nobody need send it again, so that advice is left out.
      const isRefused = error instanceof EventRefusedError;
      const cause = isRefused ? new StoreUnavailableError(error.reason) : error;
      observer.noteRefusal(origin.name, cause);
      if (!isRefused && error instanceof StoreUnavailableError) throw error;
      this.warn('left a message in the queue for later', cause);
      return 'postpone';
    }
  }

  /** The queue's id makes a duplicate of an event that has no id of its own. */
  private async read({ id, body }: QueuedMessage): Promise<Received> {
    try {
      const received = await this.source.read(body, this.dependencies.now());
      for (const incoming of received.incomingEvents) incoming.senderId ??= id;
      return received;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { incomingEvents: [], ignored: 0, unreadable: error.message };
    }
  }

  private assertStoreIsUp(): Promise<void> {
    return inTime(this.dependencies.store.assertWritable());
  }

  /** The source's system only lists machines, so this is no news of it. */
  private noteState(error: unknown): void {
    this.dependencies.observer.notesFor(this.origin.name, undefined).noteBus?.(error);
    const fault = error === undefined ? null : messageOf(error);
    if (fault === this.fault) return;
    this.fault = fault;
    if (fault === null) this.log.info('messages come through the queue');
    else this.log.warn({ cause: fault }, 'no messages come through the queue');
  }

  private warn(warning: string, error: unknown): void {
    if (this.isNews(warning)) this.log.warn({ cause: messageOf(error) }, warning);
  }

  /** True once a minute for each warning, since each retry would say it again. */
  private isNews(warning: string): boolean {
    if (performance.now() >= this.forgetWarningsAt) {
      this.warned.clear();
      this.forgetWarningsAt = performance.now() + MINUTE;
    }
    if (this.warned.has(warning)) return false;
    this.warned.add(warning);
    return true;
  }
}
