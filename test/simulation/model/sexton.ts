import { pino } from 'pino';
import { catalog } from '../../../src/app/catalog.js';
import { createParts } from '../../../src/app/parts.js';
import { loadConfig } from '../../../src/config/load.js';
import type { System } from '../../../src/contracts/system.js';
import { createDependencies } from '../../../src/engine/dependencies.js';
import { Intake } from '../../../src/engine/intake/intake.js';
import { Operator } from '../../../src/engine/operator.js';
import { brakeOf } from '../../../src/engine/reconcile/brake.js';
import { handlerJob } from '../../../src/engine/reconcile/handler-job.js';
import { reconcile } from '../../../src/engine/reconcile/reconcile.js';
import { RetryPace } from '../../../src/engine/scheduler/retry.js';
import { verdictJob } from '../../../src/engine/verdict/job.js';
import { showingLife, witnessesIn } from '../../../src/engine/verdict/witnesses.js';
import { parseProtection } from '../../../src/model/protection.js';
import { parseDuration } from '../../../src/model/time.js';
import type { Wake } from '../../../src/store/encoding.js';
import { DOMAIN, OPS_TOKEN, scratchFolder, writeConfig } from '../../support/config.js';
import { ZONES } from './dns.js';
import { MemoryStore, type StoreListener } from './store.js';
import type { Timeline } from './timeline.js';

/** How long a wake-up takes through the queue. */
const QUEUE_TAKES = 2;

export const log = pino({ level: 'silent' });

const observer = {
  contacting: (_system: string, work: Promise<unknown>) => work,
  noteContact() {},
  noteFiling() {},
  noteResult() {},
};

export type Sexton = ReturnType<typeof wireSexton>;

/** The product's own intake, handlers, verdict and operator, with default settings, on systems in memory. */
export function wireSexton(
  timeline: Timeline,
  standIns: { dns: System; salt?: System },
  listener: Omit<StoreListener, 'onOverdue'>,
) {
  const config = configFor(standIns);
  const now = () => timeline.now;
  const { systems, handlers, sources } = createParts(config, log, (_lock, work) => work());
  const { protect, brake, patience, bootWindow, retry } = config;
  const policy = {
    protection: parseProtection(protect, DOMAIN),
    brake: brakeOf(brake),
    patience: parseDuration(patience),
    bootWindow: parseDuration(bootWindow),
    retry: Object.fromEntries(Object.entries(retry).map(([key, value]) => [key, parseDuration(value)])),
  };

  const leaders = Object.fromEntries(handlers.map(({ name, after }) => [name, after]));
  const store = new MemoryStore(timeline, leaders, { ...listener, onOverdue: visit });
  const queues = {
    async wake(wakes: Wake[]) {
      for (const wake of wakes) timeline.after(QUEUE_TAKES, () => visit(wake));
    },
  };

  const witnesses = witnessesIn(systems, handlers);
  const hasWitnesses = showingLife(witnesses).length > 0;
  const intake = new Intake(
    store,
    queues,
    undefined,
    handlers,
    { hasWitnesses, bootWindow: policy.bootWindow },
    now,
    log,
    observer,
  );
  const dependencies = createDependencies(store, DOMAIN, { witnesses, policy, now, observer });
  const jobs = [
    verdictJob(dependencies),
    ...handlers.map((running) => handlerJob({ running, ...dependencies }, intake)),
  ];
  const reconciling = {
    leases: store.leases,
    wake: queues.wake,
    pause: (milliseconds: number) => timeline.sleep(milliseconds),
    policy,
    now,
    log,
    observer,
    pace: new RetryPace(),
  };

  function visit({ handler, host }: Wake) {
    const grant = store.leases.begin(handler, host);
    const job = jobs.find(({ name }) => name === handler);
    return grant && reconcile(job, grant, reconciling);
  }

  return { store, sources, intake, operator: new Operator(store, queues, now, log) };
}

/** The addresses in it are never used, as each system is replaced by its stand-in. */
function configFor(standIns: Record<string, System | undefined>) {
  const settings = {
    retry: {},
    systems: {
      dns: { type: 'rfc2136', server: '127.0.0.1', tsig: { name: 'sexton', secret: btoa('unused') } },
    },
    sources: { ops: { type: 'generic', token: OPS_TOKEN } },
    handlers: { dns: { type: 'dns', system: 'dns', zones: ZONES } },
  };
  if (standIns.salt) {
    settings.systems.salt = { type: 'salt', url: 'http://127.0.0.1', username: 'sexton', password: 'unused' };
    settings.sources.bus = { type: 'salt-bus', system: 'salt' };
    settings.handlers.key = { type: 'salt-key', system: 'salt' };
    settings.handlers.cache = { type: 'salt-cache', system: 'salt' };
  }
  const config = loadConfig(writeConfig(scratchFolder(), settings), catalog, {});
  for (const system of config.systems) system.kind = { ...system.kind, create: () => standIns[system.name] };
  return config;
}
