import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { startBind } from '../scripts/lab/bind.js';
import { freePort } from '../scripts/lab/ports.js';
import { ServiceClient } from '../src/cli/client.js';
import type { StatusReport } from '../src/engine/reports/reports.js';
import { SECOND } from '../src/model/time.js';
import { dnsParts, HOOK, TOKEN } from './contenders.js';
import type { Contest } from './contest.js';
import { startServer } from './programs.js';
import { fromPubSub, fromScript, fromSns, type Traffic } from './signed-traffic.js';

const WARM_UP = 4000;
const TIMED = 16_000;
const CONNECTIONS = 64;
/** For the requests that are under way when the last answer is counted. */
const SPARE = 2 * CONNECTIONS;
const NUMBERS = Array.from({ length: WARM_UP + TIMED + 2 * SPARE }, (_, n) => n);

const SERVICE = fileURLToPath(new URL('signed-service.js', import.meta.url));

/** Signed bodies must be made beforehand, so this stops after a count of answers rather than a time. */
const WRK_SCRIPT = `
local bodies, awaited
function init(args) bodies, awaited = io.lines(args[1]), tonumber(args[2]) end
function request() return wrk.format("POST", nil, nil, bodies()) end
function response(status, _, body)
  if status ~= 200 then io.stderr:write(body) os.exit(1) end
  awaited = awaited - 1
  if awaited == 0 then os.exit(0) end
end
`;

/** Signing takes longer than the contest, so the rounds share it. */
let snsTraffic: Promise<Traffic> | undefined;

export const signedIntake: Contest = {
  name: 'signed-intake',
  title: `Requests a second on ${CONNECTIONS} connections: signed notifications, against the generic source`,

  ours: {
    async sns(folder) {
      snsTraffic ??= fromSns(NUMBERS);
      return rateOf(await snsTraffic, folder);
    },
    gcp: async (folder) => rateOf(await fromPubSub(NUMBERS), folder),
  },

  peers: { generic: (folder) => rateOf(fromScript(NUMBERS), folder) },
};

async function rateOf(traffic: Traffic, folder: string): Promise<number> {
  const bind = await startBind({ zones: {} });
  const keysPort = await freePort();
  const keys = createServer((_, response) => response.end(traffic.keys)).listen(keysPort, '127.0.0.1');
  try {
    await once(keys, 'listening');
    const keysUrl = `http://127.0.0.1:${keysPort}/`;
    const listen = `127.0.0.1:${await freePort()}`;
    const config = join(folder, 'sexton.yaml');
    const parts = { ...dnsParts(bind), sources: { ops: traffic.source(keysUrl) } };
    writeFileSync(config, stringify({ listen, adminToken: TOKEN, ...parts }));

    const command = [process.execPath, SERVICE, config, keysUrl];
    const sexton = await startServer(command, `http://${listen}`, join(folder, 'sexton.log'));
    return await timeIntake(sexton.url, traffic, folder).finally(() => sexton.stop());
  } finally {
    keys.close();
    await bind.destroy();
  }
}

async function timeIntake(url: string, { events, bearer }: Traffic, folder: string): Promise<number> {
  const script = join(folder, 'requests.lua');
  const bodies = join(folder, 'bodies.jsonl');
  const headers = bearer === undefined ? [] : ['-H', `Authorization: Bearer ${bearer}`];
  const options = ['-t1', `-c${CONNECTIONS}`, '-d5m', '--timeout', '10s', '-s', script, ...headers];
  writeFileSync(script, WRK_SCRIPT);

  async function secondsToPost(batch: object[]): Promise<number> {
    writeFileSync(bodies, batch.map((event) => JSON.stringify(event)).join('\n'));
    const start = performance.now();
    await promisify(execFile)('wrk', [...options, `${url}${HOOK}`, '--', bodies, `${batch.length - SPARE}`]);
    return (performance.now() - start) / SECOND;
  }
  await secondsToPost(events.slice(0, WARM_UP + SPARE));
  const seconds = await secondsToPost(events.slice(WARM_UP + SPARE));

  const { pending, unresolved }: StatusReport = await new ServiceClient({ url, token: TOKEN }).call(
    'GET /status',
  );
  if (pending + unresolved < WARM_UP + TIMED)
    throw new Error(`${WARM_UP + TIMED} requests were answered, and ${pending + unresolved} events stored`);
  return TIMED / seconds;
}
