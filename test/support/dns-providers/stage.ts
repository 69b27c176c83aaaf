import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { catalog } from '../../../src/app/catalog.js';
import { createParts, type Parts } from '../../../src/app/parts.js';
import { startService } from '../../../src/app/service.js';
import { type Config, loadConfig } from '../../../src/config/load.js';
import { createLogger } from '../../../src/config/logger.js';
import { reverseName } from '../../../src/model/addresses.js';
import { isWithin } from '../../../src/model/names.js';
import type { DnsProvider } from '../../../src/systems/dns/provider.js';
import { apiAt } from '../api.js';
import { DOMAIN, OPS_TOKEN, writeConfig } from '../config.js';
import { partContextInMemory } from '../route53/world.js';
import { REVERSE_FLEET, REVERSE6 } from '../world.js';
import type { DnsServer, DnsServerKind } from './server.js';

/** The zones that sexton is given. */
export const ZONES = [DOMAIN, REVERSE_FLEET, REVERSE6];
/** Kept apart, so that its size slows no other test. */
export const LARGE_ZONE = 'large.test';
/** The TTL that sexton writes. Records that a test plants have 600. */
export const WRITTEN = 120;

export const forward = (name: string, address: string, ttl = 600) =>
  `${name} ${ttl} ${address.includes(':') ? 'AAAA' : 'A'} ${address}`;
export const reverse = (name: string, address: string, ttl = 600) =>
  `${reverseName(address)} ${ttl} PTR ${name}`;
export const both = (name: string, address: string, ttl = 600) => [
  forward(name, address, ttl),
  reverse(name, address, ttl),
];

/** One server and one sexton for all the tests of the `describe` that calls this. */
export function stageOn(kind: DnsServerKind) {
  let server: DnsServer;
  let service: Awaited<ReturnType<typeof startService>>;
  let parts: Parts;
  let folder: string;
  let plots = 0;

  const stage = {
    sexton: apiAt(() => service.url),
    server: () => server,
    /** A client of the server, apart from the one in sexton. */
    provider: () => parts.systems.get('server') as DnsProvider,
    newPlot: () => plotOn(server, ++plots),
    writeInventory: (machines: object[]) =>
      writeFileSync(join(folder, 'fleet.json'), JSON.stringify(machines)),
  };

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'sexton-test-'));
    stage.writeInventory([]);
    server = await kind.start([...ZONES, LARGE_ZONE]);
    const config = configFor(server, folder);
    const log = createLogger(config, { write() {} });
    const { keyValues, now } = partContextInMemory();
    parts = createParts(config, log, (_lock, work) => work(), { keyValues, now, metrics: new Registry() });
    service = await startService(config, { log });
  });
  afterEach(() => server.setLying(false));
  afterAll(async () => {
    await Promise.all([service?.stop(), parts?.close()]);
    await server?.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  });
  return stage;
}

function configFor(server: DnsServer, folder: string): Config {
  const source = { type: 'generic', token: OPS_TOKEN };
  const settings = {
    log: { format: 'json' },
    sources: { ops: source, tags: { ...source, uniqueNames: false } },
    systems: { server: server.settings, fleet: { type: 'file', path: join(folder, 'fleet.json') } },
    handlers: { dns: { type: 'dns', system: 'server', zones: ZONES, ttl: WRITTEN } },
    sweep: { inventory: ['fleet'], scope: ['swept*'] },
  };
  return loadConfig(writeConfig(folder, settings), catalog);
}

/** Names, ids and addresses for one test alone, and a view of the server that shows only those. */
function plotOn(server: DnsServer, number: number) {
  const domain = `plot${number}.${DOMAIN}`;
  const v4 = (host: number) => `198.18.${number}.${host}`;
  const v6 = (host: number) => `2001:db8:${number}::${host}`;
  const networks = [`${number}.${REVERSE_FLEET}`, reverseName(v6(1)).split('.').slice(20).join('.')];
  const isIn = (zone: string, record: string) => isWithin(record.split(' ')[0] ?? '', zone);

  return {
    domain,
    web1: `web1.${domain}`,
    v4,
    v6,
    /** For an event. */
    machine: (label: string, id: string, ...addresses: string[]) => ({
      name: `${label}.${domain}`,
      instanceId: `${id}-${number}`,
      addresses,
    }),
    async plant(...records: string[]) {
      const planting = ZONES.map(async (zone) => {
        const own = records.filter((record) => isIn(zone, record));
        if (own.length > 0) await server.plant(zone, own);
      });
      await Promise.all(planting);
    },
    /** Sorted. */
    async records() {
      const all = (await Promise.all(ZONES.map((zone) => server.list(zone)))).flat();
      return all.filter((record) => [domain, ...networks].some((above) => isIn(above, record))).sort();
    },
  };
}

export type Stage = ReturnType<typeof stageOn>;
