import { dnsParts, startSexton, startWebhook, writeCleanupScript } from './contenders.js';
import type { Contest } from './contest.js';
import { announceDeaths, buryAll, fleetOf, secondsTakenBy, withFleetInDns } from './dns-fleet.js';

const MACHINES = Number(process.env.BENCH_MACHINES ?? 20_000);
const fleet = fleetOf(MACHINES);

export const cleanup: Contest = {
  name: 'cleanup',
  title: `Machines a second out of BIND, ${MACHINES} with an A and a PTR, against webhook starting nsupdate`,

  ours: {
    sexton: (folder) =>
      withFleetInDns(fleet, async (bind) => {
        const sexton = await startSexton(folder, dnsParts(bind));
        return MACHINES / (await secondsTakenBy(() => buryAll(sexton, fleet)).finally(sexton.stop));
      }),
  },

  peers: {
    webhook: (folder) =>
      withFleetInDns(fleet, async (bind) => {
        const webhook = await startWebhook(folder, writeCleanupScript(folder, bind));
        return (
          MACHINES / (await secondsTakenBy(() => announceDeaths(webhook.url, fleet)).finally(webhook.stop))
        );
      }),
  },
};
