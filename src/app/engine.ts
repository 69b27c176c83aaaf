import type { Config } from '../config/load.js';
import type { Inventory } from '../contracts/inventory.js';
import type { System } from '../contracts/system.js';
import { createDependencies, type FleetDependencies } from '../engine/dependencies.js';
import { Intake } from '../engine/intake/intake.js';
import { startMonitoring } from '../engine/monitoring/index.js';
import { Operator } from '../engine/operator.js';
import type { Policy } from '../engine/policy.js';
import { brakeOf } from '../engine/reconcile/brake.js';
import { Reports } from '../engine/reports/reports.js';
import { Waiting } from '../engine/reports/waiting.js';
import { Queues } from '../engine/scheduler/queues.js';
import { Sweeper } from '../engine/sweep/sweeper.js';
import { showingLife, witnessesIn } from '../engine/verdict/witnesses.js';
import { type Allowed, parseAllowed } from '../model/allowed.js';
import { parseHostGlob } from '../model/names.js';
import { parseProtection } from '../model/protection.js';
import { parseDuration } from '../model/time.js';
import type { RedisAddress } from '../store/connection.js';
import type { Store } from '../store/store.js';
import type { Parts } from './parts.js';
import type { ServiceSetup } from './setup.js';

export type Engine = ReturnType<typeof startEngine>;

/** What every role needs. None of it takes up work by itself. */
export function startEngine(
  setup: ServiceSetup,
  address: RedisAddress,
  store: Store,
  { systems, handlers }: Parts,
) {
  const { config, log, metrics, now, onStop } = setup;
  const { domain } = config;
  const queues = new Queues(address, log);
  onStop(() => queues.close());

  const policy = policyOf(config);
  const reports = new Reports(store, handlers, policy.brake);
  const waiting = new Waiting(store, reports);
  onStop(() => waiting.close());
  const { observer, statusReader, close } = startMonitoring(config, { store, reports, metrics, now });
  onStop(close);

  const witnesses = witnessesIn(systems, handlers);
  const hasWitnesses = showingLife(witnesses).length > 0;
  const intake = new Intake(
    store,
    queues,
    reports,
    handlers,
    { hasWitnesses, bootWindow: policy.bootWindow },
    now,
    log,
    observer,
  );
  const operator = new Operator(store, queues, now, log);
  const dependencies: FleetDependencies = {
    ...createDependencies(store, domain, { witnesses, policy, now, observer }),
    store,
    intake,
    handlers,
    domain,
    log,
  };
  const { inventories, scope } = sweptBy(config, systems);
  const sweeper = new Sweeper({ ...dependencies, inventories: observer.watching(inventories), scope });
  return {
    store,
    queues,
    policy,
    reports,
    waiting,
    observer,
    statusReader,
    intake,
    operator,
    dependencies,
    sweeper,
  };
}

export function policyOf({ protect, domain, brake, patience, bootWindow, retry, sources }: Config): Policy {
  const narrowSources = new Map<string, Allowed>();
  for (const { name, settings } of sources)
    if (settings.allow) narrowSources.set(name, parseAllowed(settings.allow, domain));
  return {
    protection: parseProtection(protect, domain),
    narrowSources,
    brake: brakeOf(brake),
    patience: parseDuration(patience),
    bootWindow: parseDuration(bootWindow),
    retry: {
      first: parseDuration(retry.first),
      max: parseDuration(retry.max),
      for: parseDuration(retry.for),
    },
  };
}

/** What a sweep compares the systems with. */
export function sweptBy({ sweep, domain }: Config, systems: Map<string, System>) {
  return {
    inventories: inventoriesIn(systems, sweep.inventory),
    scope: sweep.scope.map((glob) => parseHostGlob(glob, domain)),
  };
}

/** The inventories of those among the named systems that have one. */
export function inventoriesIn(
  systems: Map<string, System>,
  names = [...systems.keys()],
): Map<string, Inventory> {
  return new Map(
    names.flatMap((name) => {
      const inventory = systems.get(name)?.inventory;
      return inventory ? [[name, inventory] as const] : [];
    }),
  );
}
