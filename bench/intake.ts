import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startBind } from '../scripts/lab/bind.js';
import { dnsParts, HOOK, startSexton, startWebhook, TOKEN } from './contenders.js';
import type { Contest } from './contest.js';

const SECONDS = 10;
const CONNECTIONS = 64;

/** Every request is another machine's death, with an event id of its own. */
const WRK_SCRIPT = `
local n = 0
local headers = { Authorization = "Bearer ${TOKEN}", ["Content-Type"] = "application/json" }
function request()
  n = n + 1
  local event = '{"type":"instance.destroyed","id":"e%d","name":"node%d.example.test","instanceId":"i-%d","addresses":["198.18.0.1"]}'
  return wrk.format("POST", nil, headers, string.format(event, n, n, n))
end
`;

export const intake: Contest = {
  name: 'intake',
  title: `Requests a second on ${CONNECTIONS} connections: --role intake, against webhook running /bin/true`,

  ours: {
    async sexton(folder) {
      const bind = await startBind({ zones: {} });
      const sexton = await startSexton(folder, dnsParts(bind), 'intake');
      try {
        const { requests, rate } = await load(folder, sexton.url);
        const { pending } = await sexton.status();
        if (pending < requests)
          throw new Error(`${requests} requests were answered, and ${pending} events stored`);
        return rate;
      } finally {
        await sexton.stop();
        await bind.destroy();
      }
    },
  },

  peers: {
    async webhook(folder) {
      const webhook = await startWebhook(folder, '/bin/true');
      try {
        return (await load(folder, webhook.url)).rate;
      } finally {
        await webhook.stop();
      }
    },
  },
};

async function load(folder: string, url: string): Promise<{ requests: number; rate: number }> {
  const script = join(folder, 'requests.lua');
  writeFileSync(script, WRK_SCRIPT);
  const options = ['-t1', `-c${CONNECTIONS}`, `-d${SECONDS}s`, '--timeout', '10s', '-s', script];
  const { stdout } = await promisify(execFile)('wrk', [...options, `${url}${HOOK}`]);
  const requests = Number(/(\d+) requests in/.exec(stdout)?.[1]);
  if (!(requests > 0) || /Non-2xx|Socket errors/.test(stdout)) throw new Error(`requests failed:\n${stdout}`);
  return { requests, rate: Number(/Requests\/sec:\s*([\d.]+)/.exec(stdout)?.[1]) };
}
