import type { Repeating } from '../async/waiting.js';
import type { Config } from '../config/load.js';
import { watchArrivals } from '../engine/intake/arrivals.js';
import { consumingOf } from '../engine/intake/consumer.js';
import { pollingOf } from '../engine/intake/inventory-poll.js';
import { Listener, together } from '../engine/intake/listener.js';
import { lookupJob } from '../engine/intake/lookup.js';
import { startSurveys } from '../engine/intake/survey.js';
import { startSearchingForLeftovers } from '../engine/leftovers/schedule.js';
import { startRechecking } from '../engine/monitoring/recheck.js';
import { outageNotes, startNotifying } from '../engine/notifications/notifier.js';
import { handlerJob } from '../engine/reconcile/handler-job.js';
import type { JobType } from '../engine/reconcile/job-type.js';
import { Scheduler } from '../engine/scheduler/scheduler.js';
import { type SweepSchedule, startSweeps } from '../engine/sweep/sweeper.js';
import { verdictJob } from '../engine/verdict/job.js';
import { cleaner } from '../model/masking.js';
import { parseDuration } from '../model/time.js';
import { type Engine, inventoriesIn } from './engine.js';
import type { Parts } from './parts.js';
import { type ServiceSetup, STOP_GRACE } from './setup.js';

/** All that a process does without being asked. */
export interface BackgroundWork {
  /** A process that only takes events has none. */
  scheduler?: Scheduler;
  listeners: Listener[];
  /** Takes up nothing new, and resolves once what is under way has ended. */
  finish(): Promise<void>;
  /** The same, as far as a few seconds allow. */
  stop(): Promise<void>;
}

export function startWork(
  setup: ServiceSetup,
  parts: Parts,
  engine: Engine,
  previous?: BackgroundWork,
): BackgroundWork {
  const { role } = setup;
  const isWorker = role !== 'intake';
  const scheduler = isWorker ? startScheduler(setup, parts, engine, previous?.scheduler) : undefined;
  const timers = isWorker ? startTimers(setup, parts, engine) : [];
  const listeners = role === 'worker' ? [] : listenToSources(setup, parts, engine);
  if (previous) handOverBuses(setup, parts, previous.listeners, listeners);
  // A watch may set off repairs, which are a worker's job.
  const prompt = isWorker ? [...watchSystems(setup, parts, engine), ...startNotifier(setup, engine)] : [];
  const fillers = role === 'worker' ? [] : keepQueuesFilling(parts);
  const stopAll = (some: Repeating[]): Promise<unknown> => Promise.all(some.map((each) => each.stop()));

  return {
    scheduler,
    listeners,
    async finish() {
      const finishing = listeners.map((listener) => listener.finish());
      await Promise.all([
        scheduler?.finish(),
        stopAll(timers),
        stopAll([...prompt, ...fillers]),
        ...finishing,
      ]);
    },
    async stop() {
      void stopAll(timers);
      // The rest stop within seconds, and should do so before their locks and clients go.
      await Promise.all([scheduler?.stop(STOP_GRACE), stopAll([...prompt, ...fillers, ...listeners])]);
    },
  };
}

function startScheduler(
  { log, now }: ServiceSetup,
  { systems, handlers }: Parts,
  { store, queues, policy, observer, intake, dependencies }: Engine,
  previous?: Scheduler,
): Scheduler {
  const jobTypes: JobType[] = handlers.map((running) => handlerJob({ running, ...dependencies }, intake));
  if (dependencies.witnesses.size > 0) jobTypes.push(verdictJob(dependencies));
  const inventories = observer.watching(inventoriesIn(systems));
  // These wake the rest in their turn.
  const firsts = handlers.filter(({ after }) => after.length === 0).map(({ name }) => name);
  if (inventories.size > 0) jobTypes.push(lookupJob(firsts, { inventories, intake, policy, now }));
  return new Scheduler(jobTypes, { store, queues, policy, now, log, observer }, previous);
}

function startTimers(
  { config, log }: ServiceSetup,
  { systems, handlers }: Parts,
  engine: Engine,
): Repeating[] {
  const { store, reports, dependencies, sweeper } = engine;
  const timers = [startSearchingForLeftovers(dependencies), startRechecking(systems, reports, dependencies)];
  for (const running of handlers) {
    const poll = systems.get(running.system)?.poll;
    if (poll === undefined) continue;
    if (running.handler.findArrivals) timers.push(watchArrivals(running, poll, dependencies));
    if (running.accepts.includes('stale-entry')) timers.push(startSurveys(running, poll, dependencies));
  }

  const schedule = sweepScheduleOf(config);
  if (schedule) timers.push(startSweeps(sweeper, schedule, store.locks, log));
  return timers;
}

function startNotifier({ config, metrics, now, log }: ServiceSetup, { store, reports }: Engine): Repeating[] {
  const notifying = { notices: store.notices, reports, clean: cleaner(config.secrets), metrics, now, log };
  return config.notify ? [startNotifying(config.notify, notifying)] : [];
}

function listenToSources(
  { config, log, now }: ServiceSetup,
  { sources, systems }: Parts,
  { store, intake, observer }: Engine,
): Listener[] {
  return [...sources.values()].flatMap((origin) => {
    const system = systems.get(origin.system ?? '');
    const polling = pollingOf(origin, system, { listings: store.listings, intake, now, log });
    const consuming = consumingOf(origin, origin.source, { store, intake, observer, now, log });
    const listen = together(origin.source.listen, consuming, polling);
    const { settings } = config.sources.find(({ name }) => name === origin.name) ?? {};
    const notes = {
      ...observer.notesFor(origin.name, settings?.system),
      ...outageNotes(origin.name, store.notices, (error) => observer.describe(error)),
    };
    return listen ? [new Listener(origin, { listen }, store, intake, log, notes)] : [];
  });
}

/** Not under the source's lock, which nobody can get while Redis is away or a killed process's lease lasts. */
function keepQueuesFilling({ sources }: Parts): Repeating[] {
  return [...sources.values()].map(({ source }) => {
    const stopping = new AbortController();
    const filling = source.queue?.keepFilling?.(stopping.signal);
    return {
      async stop() {
        stopping.abort();
        await filling;
      },
    };
  });
}

/** A poll makes up for what it missed and a queue keeps it, but a bus does neither. */
function handOverBuses(
  { config }: ServiceSetup,
  { sources }: Parts,
  previous: Listener[],
  listeners: Listener[],
): void {
  for (const { name } of config.sources.filter(({ kind }) => kind.followsBus)) {
    if (sources.get(name)?.source.queue) continue;
    const [old, next] = [previous, listeners].map((all) => all.find(({ origin }) => origin.name === name));
    if (next) old?.handOverTo(next);
  }
}

function watchSystems(
  { log }: ServiceSetup,
  { systems }: Parts,
  { store, intake, observer }: Engine,
): Repeating[] {
  return [...systems].flatMap(([name, system]) => {
    const listen = system.watch?.bind(system);
    const origin = { name: `${name} watch`, uniqueNames: true };
    const notes = observer.notesFor(origin.name, name);
    return listen ? [new Listener(origin, { listen }, store, intake, log, notes)] : [];
  });
}

function sweepScheduleOf({ sweep: { every, apply, grace } }: Config): SweepSchedule | undefined {
  if (every === undefined) return undefined;
  return { every: parseDuration(every), grace: apply ? parseDuration(grace) : undefined };
}
