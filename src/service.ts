import type { Logger } from 'pino';
import { handlerTypes } from '../handlers/index.js';
import { repeat } from './async/repeat.js';
import { parseListen } from './config/listen.js';
import type { Catalog, Config } from './config/load.js';
import type { System } from './contracts/system.js';
import type { Policy } from './engine/attempt.js';
import type { RunningHandler } from './engine/handlers.js';
import { Intake, inTime } from './engine/intake.js';
import { Operator } from './engine/operator.js';
import { Queues } from './engine/queues.js';
import { Reports } from './engine/reports.js';
import { Waiting } from './engine/waiting.js';
import { HandlerWorker } from './engine/worker.js';
import { createApp } from './http/app.js';
import type { Backend, ConfiguredSource } from './http/backend.js';
import { listen } from './http/server.js';
import { messageOf } from './model/errors.js';
import { parseProtection } from './model/protection.js';
import { type Clock, parseDuration, SECOND } from './model/time.js';
import { generic } from './sources/generic/index.js';
import { sourceTypes } from './sources/index.js';
import { PrivateRedis } from './store/private-redis.js';
import { Store } from './store/store.js';
import { systemTypes } from './systems/index.js';

export const catalog: Catalog = { systems: systemTypes, sources: sourceTypes, handlers: handlerTypes };

export type Role = 'all' | 'intake' | 'worker';

export interface ServiceOptions {
  log: Logger;
  role?: Role;
  now?: Clock;
}

export interface Service {
  url: string;
  /** Answers the requests and lands the work under way, as far as a few seconds allow. Nothing is lost either way. */
  stop(): Promise<void>;
}

/** Within the ten seconds that Docker allows, with time left to close Redis. */
const STOP_GRACE = 6 * SECOND;

type Closer = () => unknown;

/** The one place where the parts are wired together. */
export async function startService(config: Config, options: ServiceOptions): Promise<Service> {
  const closers: Closer[] = [];
  const stop = async (): Promise<void> => {
    for (const close of closers.splice(0).reverse()) await close();
  };
  try {
    return { url: await assemble(config, options, (close) => closers.push(close)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(
  config: Config,
  { log, role = 'all', now = Date.now }: ServiceOptions,
  onStop: (close: Closer) => void,
): Promise<string> {
  let address = config.redis;
  if (address === undefined) {
    const redis = await PrivateRedis.start(config.dataDir, log);
    onStop(() => redis.stop());
    address = redis.socket;
  }
  const { allowEviction, backlog: backlogLimit } = config;
  const store = await Store.open({ address, allowEviction, backlogLimit }, now, log);
  onStop(() => store.close());

  const systems = createSystems(config, log);
  onStop(() => Promise.all([...systems.values()].map((system) => system.close())));
  const handlers = createHandlers(config, systems, log);
  const queues = new Queues(
    address,
    handlers.map(({ name }) => name),
    log,
  );
  onStop(() => queues.close());

  const policy = policyOf(config);
  const reports = new Reports(store, handlers, policy.brake);
  const waiting = new Waiting(store, reports);
  onStop(() => waiting.close());
  const backend: Backend = {
    ...createSources(config, log),
    domain: config.domain,
    adminToken: config.adminToken,
    intake: new Intake(store, queues, reports, handlers, now, log),
    operator: new Operator(store, queues, now, log),
    reports,
    waiting,
    now,
  };

  const workers: HandlerWorker[] = [];
  const health = {
    stalledHandlers: () => workers.filter(({ isStalled }) => isStalled).map(({ running }) => running.name),
    assertReady: () => inTime(store.assertWritable()),
  };
  const app = createApp(role === 'worker' ? undefined : backend, health, log);
  const server = await listen(app, parseListen(config.listen));
  onStop(async () => {
    const landed = Promise.all(workers.map((worker) => worker.stop(STOP_GRACE)));
    await Promise.all([server.close(STOP_GRACE + SECOND), landed.then(() => waiting.close())]);
  });

  if (role !== 'intake') {
    workers.push(
      ...handlers.map((handler) => new HandlerWorker(handler, { store, queues, policy, now, log })),
    );
    const onError = (error: unknown): void => log.debug({ error: messageOf(error) }, 'tidying was cut short');
    const tidying = repeat(SECOND, () => store.archive.tidy(), onError);
    onStop(() => void tidying.stop());
  }
  return server.url;
}

export function createSystems({ systems, domain }: Config, log: Logger): Map<string, System> {
  return new Map(
    systems.map(({ name, kind, settings }) => [
      name,
      kind.create(settings, { name, domain, log: log.child({ system: name }) }),
    ]),
  );
}

export function createHandlers(config: Config, systems: Map<string, System>, log: Logger): RunningHandler[] {
  return config.handlers.map(({ name, kind, settings }) => {
    const system = systems.get(settings.system);
    if (!system) throw new Error(`the system of the handler ${name} was not created`);
    return {
      name,
      handler: kind.create(settings, system, {
        name,
        domain: config.domain,
        log: log.child({ handler: name }),
      }),
      system: settings.system,
      systemHoldsKeys: config.systems.some((entry) => entry.name === settings.system && entry.kind.holdsKeys),
      actsOnBirths: kind.actsOnBirths,
      actsOnDrops: kind.actsOnDrops,
      dryRun: config.dryRun || settings.dryRun,
      after: settings.after,
      followers: config.handlers
        .filter((other) => other.settings.after.includes(name))
        .map((other) => other.name),
      concurrency: kind.concurrency,
      timeout: parseDuration(settings.deadline),
    };
  });
}

function createSources({ sources, domain }: Config, log: Logger): Pick<Backend, 'sources' | 'defaultSource'> {
  const configured = new Map<string, ConfiguredSource>();
  for (const { name, kind, settings } of sources) {
    const source = kind.create(settings, { name, domain, log: log.child({ source: name }) });
    configured.set(name, { name, source, uniqueNames: settings.uniqueNames ?? kind.uniqueNames });
  }

  // An emitted event should mean what it would have meant by the hook, where instance ids are the source's own.
  const firstGeneric = sources.find(({ kind }) => kind.type === generic.type);
  const defaultSource = configured.get(firstGeneric?.name ?? '') ?? {
    name: 'emit',
    source: generic.create({ token: [], secrets: [] }, { name: 'emit', domain, log }),
    uniqueNames: generic.uniqueNames,
  };
  return { sources: configured, defaultSource };
}

function policyOf({ protect, domain, brake, patience, retry }: Config): Policy {
  return {
    protection: parseProtection(protect, domain),
    brake: { machines: brake.machines, per: parseDuration(brake.per) },
    patience: parseDuration(patience),
    retry: {
      first: parseDuration(retry.first),
      max: parseDuration(retry.max),
      for: parseDuration(retry.for),
    },
  };
}
