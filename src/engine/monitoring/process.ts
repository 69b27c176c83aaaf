import { collectDefaultMetrics, Gauge, type Registry } from 'prom-client';
import type { Config } from '../../config/load.js';
import { HOUR, parseDuration, SECOND } from '../../model/time.js';

/**
 * The first come from sampling the event loop, which at its usual rate would keep an idle process awake;
 * `nodejs_eventloop_lag_seconds` is measured at the scrape. The others are gauges that are named like counters.
 */
const UNWANTED = /^nodejs_(eventloop_lag_\w+_seconds|active_\w+_total)$/;

/** What this process is, how it is set up, and what it uses. */
export function registerProcessMetrics(register: Registry, config: Config, version: string): void {
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: HOUR });
  for (const { name } of register.getMetricsAsArray()) {
    if (UNWANTED.test(name)) register.removeSingleMetric(name);
  }

  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers: [register] });

  gauge('sexton_build_info', 'Always 1.', 'version').set({ version }, 1);
  gauge('sexton_backlog_limit', 'How many open events there may be before senders are refused.').set(
    config.backlog,
  );
  const dryRun = gauge('sexton_dry_run', 'Whether a handler only shows its plans.', 'handler');
  for (const { name, settings } of config.handlers)
    dryRun.set({ handler: name }, Number(config.dryRun || settings.dryRun));
  if (config.sweep.every !== undefined) {
    const interval = gauge('sexton_sweep_interval_seconds', 'How often a sweep is scheduled.');
    interval.set(parseDuration(config.sweep.every) / SECOND);
  }
}
