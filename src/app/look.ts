import { Registry } from 'prom-client';
import { createDependencies } from '../engine/dependencies.js';
import type { LookDependencies } from '../engine/look/dependencies.js';
import { createMeters } from '../engine/monitoring/meters.js';
import { Observer } from '../engine/monitoring/observer.js';
import { StatusWriter } from '../engine/monitoring/status-writer.js';
import { witnessesIn } from '../engine/verdict/witnesses.js';
import { cleaner } from '../model/masking.js';
import type { Store } from '../store/store.js';
import { inventoriesIn, policyOf } from './engine.js';
import type { Parts } from './parts.js';
import type { ServiceSetup } from './setup.js';

/** For what only looks. Not even the systems' health is noted. */
export function lookDependenciesOf(
  { config, log, now }: Pick<ServiceSetup, 'config' | 'log' | 'now'>,
  store: Store,
  { systems, handlers }: Parts,
): LookDependencies {
  const { domain } = config;
  const clean = cleaner(config.secrets);
  const statusWriter = new StatusWriter({ add: async () => {} }, now);
  const observer = new Observer({ meters: createMeters(new Registry(), config), statusWriter, clean, now });
  const witnesses = witnessesIn(systems, handlers);
  return {
    ...createDependencies(store, domain, { witnesses, policy: policyOf(config), now, observer }),
    store,
    handlers,
    domain,
    log,
    inventories: inventoriesIn(systems),
    clean,
  };
}
