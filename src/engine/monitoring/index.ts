import type { Registry } from 'prom-client';
import type { Config } from '../../config/load.js';
import type { Clock } from '../../model/time.js';
import type { Store } from '../../store/store.js';
import type { Reports } from '../reports.js';
import { Bulletin } from './bulletin.js';
import { cleaner } from './clean.js';
import { registerSharedGauges } from './gauges.js';
import { Lookout } from './lookout.js';
import { createMeters } from './meters.js';
import { Observer } from './observer.js';
import { registerProcessMetrics } from './process.js';
import { readVersion } from './version.js';

export interface Station {
  store: Store;
  reports: Reports;
  metrics: Registry;
  now: Clock;
}

export interface Monitoring {
  observer: Observer;
  lookout: Lookout;
  close(): Promise<void>;
}

/** The observer is told what this process does. The lookout reads what all processes did. */
export function startMonitoring(config: Config, { store, reports, metrics, now }: Station): Monitoring {
  const version = readVersion();
  const bulletin = new Bulletin(store.vitals, now);
  const meters = createMeters(metrics, config);
  const observer = new Observer({ meters, bulletin, clean: cleaner(config.secrets), now });
  const post = { store, reports, bulletin, cast: config, version, now };
  const lookout = new Lookout(post);
  registerSharedGauges(metrics, lookout, post);
  registerProcessMetrics(metrics, config, version);
  return { observer, lookout, close: () => bulletin.close() };
}
