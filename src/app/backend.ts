import { LeftoverList } from '../engine/leftovers/list.js';
import { findEverywhere } from '../engine/look/find.js';
import { previewRetirements } from '../engine/look/retirement.js';
import { unknownNames } from '../engine/reports/search.js';
import { restoreHosts } from '../engine/restore/restore.js';
import { skipHandler } from '../engine/skip.js';
import type { Backend } from '../http/backend.js';
import { openApiDocument } from '../http/openapi.js';
import { messageOf } from '../model/errors.js';
import type { Engine } from './engine.js';
import { loadCatalog } from './load-types.js';
import { lookDependenciesOf } from './look.js';
import { type Parts, routedTypesOf } from './parts.js';
import type { ServiceSetup } from './setup.js';

/** What the routes are given. */
export function backendOf({ config, log, now }: ServiceSetup, parts: Parts, engine: Engine): Backend {
  const { domain, adminToken, readToken, tokens, trustedProxies } = config;
  const { systems, sources, defaultSource } = parts;
  const { store, reports, waiting, observer, statusReader, intake, operator, dependencies, sweeper } = engine;
  const looking = lookDependenciesOf({ config, log, now }, store, parts);
  return {
    systems,
    routedTypes: async () => routedTypesOf(await loadCatalog(), config, parts),
    describeApi: async () => openApiDocument(await loadCatalog()),
    sources,
    defaultSource,
    domain,
    access: { adminToken, readToken, tokens, trustedProxies },
    intake,
    operator,
    sweeper,
    leftovers: new LeftoverList(dependencies),
    restore: (order) => restoreHosts(order, { ...dependencies, operator }),
    skip: (order) => skipHandler(order, { ...dependencies, queues: engine.queues }),
    unknownNames: (names) => unknownNames(store, names),
    find: (query) => findEverywhere(query, looking),
    previewRetirements: (order) => previewRetirements(order, looking),
    note: (actions) =>
      store.audit.note(actions).catch((error: unknown) => {
        const lost = actions.map(({ action, name, by }) => ({ action, name, by }));
        log.warn({ actions: lost, error: messageOf(error) }, 'an action is missing from "sexton log"');
      }),
    reports,
    observer,
    statusReader,
    waiting,
    now,
  };
}
