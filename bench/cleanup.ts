import { type Bind, startBind } from '../scripts/lab/bind.js';
import { reverseName } from '../src/model/addresses.js';
import { dnsParts, startSexton, startWebhook, writeCleanupScript, ZONES } from './contenders.js';
import type { Contest } from './contest.js';
import { postAll } from './load.js';
import { until } from './programs.js';

const MACHINES = Number(process.env.BENCH_MACHINES ?? 2000);
const CONNECTIONS = 64;

const fleet = Array.from({ length: MACHINES }, (_, n) => ({
  name: `node${n}.${ZONES.forward}`,
  address: `198.18.${n >> 8}.${n & 255}`,
}));

export const cleanup: Contest = {
  name: 'cleanup',
  title: `Machines a second out of BIND, ${MACHINES} with an A and a PTR, against webhook starting nsupdate`,

  ours: {
    sexton: (folder) =>
      withFleetInDns(async (bind) => {
        const sexton = await startSexton(folder, dnsParts(bind));
        try {
          return await rateOf(async () => {
            await announceDeaths(sexton.url);
            await until('the work to end', async () => (await sexton.status()).pending === 0);
          });
        } finally {
          await sexton.stop();
        }
      }),
  },

  peers: {
    webhook: (folder) =>
      withFleetInDns(async (bind) => {
        const webhook = await startWebhook(folder, writeCleanupScript(folder, bind));
        try {
          return await rateOf(() => announceDeaths(webhook.url));
        } finally {
          await webhook.stop();
        }
      }),
  },
};

async function withFleetInDns(clean: (bind: Bind) => Promise<number>): Promise<number> {
  const bind = await startBind({
    zones: {
      [ZONES.forward]: fleet.map(({ name, address }) => `${name}. A ${address}`),
      [ZONES.reverse]: fleet.map(({ name, address }) => `${reverseName(address)}. PTR ${name}.`),
    },
  });
  try {
    const rate = await clean(bind);
    const left = [...(await bind.records(ZONES.forward)), ...(await bind.records(ZONES.reverse))];
    if (left.length > 0) throw new Error(`${left.length} records are left, such as ${left[0]}`);
    return rate;
  } finally {
    await bind.destroy();
  }
}

async function rateOf(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return MACHINES / ((performance.now() - start) / 1000);
}

/** One request a machine. */
function announceDeaths(url: string): Promise<void> {
  const events = fleet.map(({ name, address }, n) => ({
    type: 'instance.destroyed',
    id: `e${n}`,
    name,
    instanceId: `i-${n}`,
    addresses: [address],
  }));
  return postAll(url, events, CONNECTIONS);
}
