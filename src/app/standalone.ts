import { type Logger, pino } from 'pino';
import { Registry } from 'prom-client';
import type { Config } from '../config/load.js';
import type { KeyValueStore } from '../contracts/part-context.js';
import type { RetireOrder } from '../engine/intake/retirement.js';
import { type FindReport, findEverywhere } from '../engine/look/find.js';
import { previewRetirements, type RetirementPreview } from '../engine/look/retirement.js';
import { parseQuery } from '../engine/look/search.js';
import { type SweepOrder, sweepOnce } from '../engine/sweep/sweep.js';
import type { SweepPlan } from '../model/ghosts.js';
import { parseHostNames } from '../model/names.js';
import type { RedisAddress } from '../store/connection.js';
import { readPrivateRedis } from '../store/copy.js';
import { assertFitsPrivateRedis, locateRedis } from '../store/location.js';
import { Store } from '../store/store.js';
import { sweptBy } from './engine.js';
import { lookDependenciesOf } from './look.js';
import { createParts, startHandlers, withoutLocks } from './parts.js';
import { Closers, type ServiceSetup } from './setup.js';

/** What can be asked with no service running. The answers are those of its routes. */
export interface Standalone {
  /** Where the ledger was read, or undefined if nothing has been stored yet. */
  ledger: string | undefined;
  find(text: string): Promise<FindReport>;
  previewRetirements(order: RetireOrder): Promise<{ hosts: RetirementPreview[] }>;
  sweep(order: SweepOrder): Promise<SweepPlan>;
}

/**
 * Reads the systems and the stored ledger from this process. No worker, queue, source or watch is started, and
 * nothing is stored. A ledger that cannot be read is an error, since it is what spares a living machine.
 */
export async function withoutService<T>(
  config: Config,
  use: (standalone: Standalone) => Promise<T>,
): Promise<T> {
  const closers = new Closers();
  try {
    return await use(await assemble(config, closers.add));
  } finally {
    await closers.close();
  }
}

async function assemble(config: Config, onStop: ServiceSetup['onStop']): Promise<Standalone> {
  const { domain } = config;
  const [log, now] = [pino({ level: 'silent' }), Date.now];
  const { address, ledger } = await reachLedger(config, log, onStop);
  const store = await Store.openToRead(address, now, log);
  onStop(() => store.close());

  const parts = createParts(config, log, withoutLocks, {
    keyValues: (name) => readOnly(store.keyValues(name)),
    isPaused: async () => true,
    metrics: new Registry(),
    now,
  });
  onStop(() => parts.close());
  await startHandlers(parts);

  const dependencies = lookDependenciesOf({ config, log, now }, store, parts);
  return {
    ledger,
    find: (text) => findEverywhere(parseQuery(text, domain), dependencies),
    previewRetirements: async (order) => ({
      hosts: await previewRetirements({ ...order, names: parseHostNames(order.names, domain) }, dependencies),
    }),
    sweep: async (order) =>
      (await sweepOnce({ ...dependencies, ...sweptBy(config, parts.systems) }, order, now())).plan,
  };
}

async function reachLedger(
  config: Config,
  log: Logger,
  onStop: ServiceSetup['onStop'],
): Promise<{ address: RedisAddress; ledger: string | undefined }> {
  if (config.redis === undefined) {
    assertFitsPrivateRedis(config);
    const { socket, hasData, close } = await readPrivateRedis(config.dataDir, log, config.programEnvironment);
    onStop(close);
    return { address: socket, ledger: hasData ? config.dataDir : undefined };
  }
  const { address, sentinels } = await locateRedis(config.redis, config, log);
  onStop(() => sentinels?.close());
  return { address, ledger: `the Redis at ${new URL(config.redis).host}` };
}

function readOnly<Value>(stored: KeyValueStore<Value>): KeyValueStore<Value> {
  return {
    isReadOnly: true,
    get: (key) => stored.get(key),
    change: async (key, edit) => edit(await stored.get(key)),
    entries: () => stored.entries(),
    since: (version) => stored.since(version),
  };
}
