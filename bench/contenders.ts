import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import type { Bind } from '../scripts/lab/bind.js';
import { freePort } from '../scripts/lab/ports.js';
import type { Role } from '../src/app/service.js';
import { ServiceClient } from '../src/cli/client.js';
import type { HostReport, StatusReport } from '../src/engine/reports/reports.js';
import { type Server, startServer } from './programs.js';

export const TOKEN = 'benchmark-token';
export const HOOK = '/hooks/ops';
export const ZONES = { forward: 'example.test', reverse: '10.in-addr.arpa' };

const SEXTON = fileURLToPath(new URL('../src/cli/main.js', import.meta.url));

export interface Sexton extends Server {
  status(): Promise<StatusReport>;
  host(name: string): Promise<HostReport>;
}

export function dnsParts(bind: Bind): object {
  return {
    systems: { bind: { type: 'rfc2136', server: bind.server, tsig: bind.tsig } },
    sources: { ops: { type: 'generic', token: TOKEN } },
    handlers: { dns: { type: 'dns', system: 'bind', zones: Object.values(ZONES) } },
  };
}

/** sexton as it ships: its private Redis with fsync, the journal, the read-back and the log. Only the brake is raised. */
export async function startSexton(folder: string, parts: object, role: Role = 'all'): Promise<Sexton> {
  const listen = `127.0.0.1:${await freePort()}`;
  const config = join(folder, 'sexton.yaml');
  const settings = {
    listen,
    adminToken: TOKEN,
    brake: { machines: 1_000_000 },
    ...parts,
  };
  writeFileSync(config, stringify(settings));
  const command = [process.execPath, SEXTON, 'serve', '--config', config, '--role', role];
  const server = await startServer(command, `http://${listen}`, join(folder, 'sexton.log'));

  const client = new ServiceClient({ url: server.url, token: TOKEN });
  return {
    ...server,
    status: () => client.call('GET /status'),
    host: (name) => client.call('GET /hosts/{name}', { name }),
  };
}

/** Debian's `webhook`, checking the same token and starting `program` with the event's name and address. */
export async function startWebhook(folder: string, program: string): Promise<Server> {
  const port = await freePort();
  const hooks = join(folder, 'hooks.json');
  const hook = {
    id: 'ops',
    'execute-command': program,
    // It answers once the program has run. Otherwise it answers at once, and under load runs only a few of them.
    'include-command-output-in-response': true,
    'pass-arguments-to-command': ['name', 'addresses.0'].map((name) => ({ source: 'payload', name })),
    'trigger-rule-mismatch-http-response-code': 401,
    'trigger-rule': {
      match: {
        type: 'value',
        value: `Bearer ${TOKEN}`,
        parameter: { source: 'header', name: 'Authorization' },
      },
    },
  };
  writeFileSync(hooks, JSON.stringify([hook]));
  const command = ['webhook', '-hooks', hooks, '-ip', '127.0.0.1', '-port', String(port)];
  return startServer(command, `http://127.0.0.1:${port}`, join(folder, 'webhook.log'));
}

/** What people write today: one `nsupdate` for the A record and the PTR, with no journal and no read-back. */
export function writeCleanupScript(folder: string, bind: Bind): string {
  const script = join(folder, 'cleanup.sh');
  const text = `#!/bin/sh
name=$1
IFS=.
set -- $2
exec nsupdate -k '${join(bind.directory, 'key.conf')}' <<END
server 127.0.0.1 ${bind.port}
zone ${ZONES.forward}
update delete $name A
send
zone ${ZONES.reverse}
update delete $4.$3.$2.$1.in-addr.arpa PTR
send
END
`;
  writeFileSync(script, text, { mode: 0o755 });
  return script;
}
