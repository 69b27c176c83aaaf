import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { ConsulLab } from '../../../scripts/lab/consul.js';
import { Consul } from '../../../src/systems/consul/index.js';
import { DOMAIN } from '../config.js';
import { startSexton } from '../sexton.js';

/** The one real cluster, which consul.test.ts starts. Its tests must so use distinct names. */
export const lab = new ConsulLab();

export function clientOf(settings: { url: string; token?: string }, logs: string[] = []) {
  const log = pino({}, { write: (line) => logs.push(line) });
  const consul = new Consul(settings, {
    name: 'consul',
    domain: DOMAIN,
    log,
    now: Date.now,
    exclusively: (_, work) => work(),
  });
  onTestFinished(() => consul.close());
  return consul;
}

export function consulSettings({ system = {}, node = {}, systems = {}, ...rest } = {}) {
  return {
    systems: { consul: { ...lab.settings, ...system }, ...systems },
    handlers: { node: { type: 'consul-node', system: 'consul', ...node } },
    ...rest,
  };
}

/** The whole service with `consul-node`, once its watch has taught it the cluster. */
export async function startOnConsul(settings = {}) {
  const sexton = await startSexton(consulSettings(settings));
  const seen = async () => (await sexton.admin('GET', '/hosts?system=consul')).hosts;
  await expect.poll(seen).toContainEqual(expect.objectContaining({ spelling: lab.serverName }));
  return { ...sexton, seen };
}
