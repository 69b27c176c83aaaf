import type { Registry } from 'prom-client';
import type { Config } from '../../config/load.js';
import { cleaner } from '../../model/masking.js';
import type { Clock } from '../../model/time.js';
import type { Store } from '../../store/store.js';
import type { Reports } from '../reports/reports.js';
import { registerSharedGauges } from './gauges.js';
import { createMeters, registerProcessMetrics } from './meters.js';
import { Observer } from './observer.js';
import { StatusReader } from './status-reader.js';
import { StatusWriter } from './status-writer.js';
import { readVersion } from './version.js';

interface MonitoringDependencies {
  store: Store;
  reports: Reports;
  metrics: Registry;
  now: Clock;
}

interface Monitoring {
  observer: Observer;
  statusReader: StatusReader;
  close(): Promise<void>;
}

/** The observer is told what this process does. The status reader reads what all processes did. */
export function startMonitoring(
  config: Config,
  { store, reports, metrics, now }: MonitoringDependencies,
): Monitoring {
  const version = readVersion();
  const statusWriter = new StatusWriter(store.vitals, now);
  const meters = createMeters(metrics, config);
  const observer = new Observer({ meters, statusWriter, clean: cleaner(config.secrets), now });
  const dependencies = { store, reports, statusWriter, configured: config, version, now };
  const statusReader = new StatusReader(dependencies);
  registerSharedGauges(metrics, statusReader, dependencies);
  registerProcessMetrics(metrics, config, version);
  return { observer, statusReader, close: () => statusWriter.close() };
}
