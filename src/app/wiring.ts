import type { RequestListener } from 'node:http';
import type { Config } from '../config/load.js';
import { inTime } from '../engine/intake/intake.js';
import { createApp } from '../http/app.js';
import type { LoginRecords } from '../http/failed-logins.js';
import { countingRequests } from '../http/server.js';
import type { Store } from '../store/store.js';
import { backendOf } from './backend.js';
import { startEngine } from './engine.js';
import { createParts, type Parts, startHandlers } from './parts.js';
import { Closers, type ServiceSetup } from './setup.js';
import { type BackgroundWork, startWork } from './work.js';

/** What a reload keeps. */
export interface Lasting {
  store: Store;
  logins: LoginRecords;
}

/** The parts of one config, with the engine, the routes and the workers around them. */
export interface Wiring {
  readonly config: Config;
  readonly serve: RequestListener;
  /** Undefined until `startWork`. */
  readonly work: BackgroundWork | undefined;
  startWork(previous?: BackgroundWork): void;
  /** Takes up no more work. Resolves once its work and its requests have ended, however long that takes. */
  finish(): Promise<void>;
  /** Gives its work a few seconds to end, and then answers the requests that wait for a result. */
  stopWork(): Promise<void>;
  close(): Promise<void>;
}

/** If a part cannot start, it throws and has changed nothing. */
export function wire(outer: Omit<ServiceSetup, 'onStop'>, { store, logins }: Lasting): Promise<Wiring> {
  const closers = new Closers();
  const setup = { ...outer, onStop: closers.add };
  const { config, role, log, metrics } = setup;

  return closers.closingOnFailure(async () => {
    const parts = await startParts(setup, store);
    const engine = startEngine(setup, store.address, store, parts);
    const backend = role === 'worker' ? undefined : backendOf(setup, parts, engine);

    let work: BackgroundWork | undefined;
    const health = {
      stalledHandlers: () => work?.scheduler?.stalled ?? [],
      assertReady: () => inTime(store.assertWritable()),
      metrics,
    };
    const requests = countingRequests(createApp(backend, health, logins, log));

    return {
      config,
      serve: requests.serve,
      get work() {
        return work;
      },
      startWork(previous) {
        work = startWork(setup, parts, engine, previous);
      },
      async finish() {
        await Promise.all([work?.finish(), requests.answered()]);
      },
      async stopWork() {
        await work?.stop();
        engine.waiting.close();
      },
      close: closers.close,
    };
  });
}

async function startParts(
  { config, log, metrics, now, reloads, onStop }: ServiceSetup,
  store: Store,
): Promise<Parts> {
  const parts = createParts(config, log, (lock, work, fence) => store.locks.exclusively(lock, work, fence), {
    keyValues: (name) => store.keyValues(name),
    isPaused: () => store.controls.isPaused(),
    metrics,
    now,
    reloads,
  });
  onStop(() => parts.close());
  await startHandlers(parts);
  return parts;
}
