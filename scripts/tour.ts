import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { catalog } from '../src/app/catalog.js';
import { startService } from '../src/app/service.js';
import { loadConfig } from '../src/config/load.js';
import { createLogger } from '../src/config/logger.js';
import type { HookAnswer } from '../src/http/answers/events.js';
import { reverseName } from '../src/model/addresses.js';
import { formatTime, MINUTE } from '../src/model/time.js';
import { startBind } from './lab/bind.js';
import { freePort } from './lab/ports.js';

// `npm start` without a config: one name through two lives, on a real BIND and a real Redis.

const ZONES = ['example.test', '2.0.192.in-addr.arpa'];
const HOST = 'web1.example.test';
const FIRST = { name: 'web1', instanceId: 'i-first', addresses: ['192.0.2.11'] };
const SECOND = { name: 'web1', instanceId: 'i-second', addresses: ['192.0.2.11', '192.0.2.12'] };

const stopSignal = new Promise((resolve) =>
  process.on('SIGINT', resolve).on('SIGTERM', resolve).on('SIGHUP', resolve),
);
const token = randomBytes(12).toString('hex');
const folder = await mkdtemp(join(tmpdir(), 'sexton-tour-'));
const configPath = join(folder, 'sexton.yaml');

const bind = await startBind({ zones: Object.fromEntries(ZONES.map((zone) => [zone, []])) });
const settings = {
  listen: `127.0.0.1:${await freePort()}`,
  adminToken: randomBytes(12).toString('hex'),
  domain: 'example.test',
  log: { level: 'warn' },
  systems: { bind: { type: 'rfc2136', server: bind.server, tsig: bind.tsig } },
  sources: { ops: { type: 'generic', token } },
  handlers: { dns: { type: 'dns', system: 'bind', zones: ZONES } },
};
writeFileSync(configPath, stringify(settings), { mode: 0o600 });
const config = loadConfig(configPath, catalog);
const log = createLogger(config);
const service = await startService(config, { log });

async function step(story: string, event: object): Promise<void> {
  const response = await fetch(`${service.url}/hooks/ops?wait=30s`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(event),
  });
  if (!response.ok) throw new Error(`sexton answered ${response.status}: ${await response.text()}`);
  const { events } = (await response.json()) as HookAnswer;

  const answer = async (name: string, type: string): Promise<string> =>
    (await bind.query(name, type)).sort().join(', ') || '(nothing)';
  console.log(`\n${story}\n  sexton: ${events[0]?.status}`);
  console.log(`  DNS:    ${HOST} -> ${await answer(HOST, 'A')}`);
  console.log(`          192.0.2.11 -> ${await answer(reverseName('192.0.2.11'), 'PTR')}`);
}

const minutesAgo = (minutes: number): string => formatTime(Date.now() - minutes * MINUTE);

try {
  console.log(
    `There is no sexton.yaml, so here is a tour. BIND is on ${bind.server}, and sexton on ${service.url}.`,
  );
  const death = { type: 'instance.destroyed', ...FIRST, time: minutesAgo(2) };
  await step('1. web1 is created.', { type: 'instance.created', ...FIRST, time: minutesAgo(3) });
  await step('2. It is destroyed.', death);
  await step('3. It is rebuilt, and gets the old address again and one more.', {
    type: 'instance.created',
    ...SECOND,
    time: minutesAgo(1),
  });
  await step("4. The first machine's death arrives again, late. The new machine is not touched.", death);

  console.log(`
Both are still running. In another terminal, destroy the second machine and see its records go:

  curl '${service.url}/hooks/ops?wait=30s' -H 'Authorization: Bearer ${token}' -d '{"type":"instance.destroyed","name":"web1","instanceId":"${SECOND.instanceId}"}'
  dig @127.0.0.1 -p ${bind.port} +short ${HOST}
  npx sexton show web1 --config ${configPath}

See it all on the dashboard:

  ${service.url}/#token=${settings.adminToken}

Ctrl-C stops both and removes their data. For your own servers, start with: npx sexton init`);
  log.level = 'info';
  await stopSignal;
} finally {
  await service.stop();
  await bind.destroy();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
