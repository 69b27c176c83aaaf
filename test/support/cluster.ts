import { onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { type Role, startService } from '../../src/app/service.js';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { Section } from '../../src/toolkit/settings.js';
import { apiAt } from './api.js';
import { scratchFolder, writeConfig } from './config.js';
import { Notebook } from './notebook.js';
import { redisServer } from './processes.js';

/** Services of any role that share one real Redis, one clock, and a notebook as the handler `book`. */
export async function startCluster(settings: object = {}) {
  const redis = await redisServer();
  await redis.start();
  const folder = scratchFolder();
  const book = new Notebook();
  const logs: string[] = [];
  let ahead = 0;
  const now = () => Date.now() + ahead;

  const shelf = { type: 'shelf', schema: Section({}), create: () => ({ close: async () => {} }) };
  const notebook = {
    type: 'notebook',
    schema: Section({}),
    systems: ['shelf'],
    concurrency: 256,
    create: () => book,
  };
  const types = { ...catalog, systems: [...catalog.systems, shelf], handlers: [notebook] };
  const base = {
    redis: redis.url,
    log: { format: 'json', level: 'warn' },
    systems: { shelf: { type: 'shelf' } },
    handlers: { book: { type: 'notebook', system: 'shelf' } },
  };

  async function start(role: Role = 'all') {
    const config = loadConfig(writeConfig(folder, { ...base, ...settings }), types);
    const log = createLogger(config, { write: (line) => logs.push(line) });
    const service = await startService(config, { log, role, now });
    onTestFinished(() => service.stop());
    const api = apiAt(() => service.url);
    const scrape = async () => (await fetch(`${service.url}/metrics`)).text();
    return {
      ...api,
      ...service,
      scrape,
      overview: () => api.admin('GET', '/overview'),
      /** The value of one series, written as it is served. */
      async metric(series: string) {
        const line = (await scrape()).split('\n').find((text) => text.startsWith(`${series} `));
        return line === undefined ? undefined : Number(line.slice(series.length));
      },
    };
  }

  return {
    redis,
    book,
    logs,
    now,
    start,
    advance(milliseconds: number) {
      ahead += milliseconds;
    },
  };
}
