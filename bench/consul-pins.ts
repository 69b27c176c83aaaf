import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { type ConsulLab, startConsul } from '../scripts/lab/consul.js';
import { slots } from '../src/async/slots.js';
import { pause } from '../src/async/waiting.js';
import { Client } from '../src/cli/client.js';
import type { PinReport } from '../src/contracts/pins.js';
import { chunksOf } from '../src/model/lists.js';
import { SECOND } from '../src/model/time.js';
import type { CatalogNode } from '../src/systems/consul/objects.js';
import { MOST_OPERATIONS } from '../src/systems/consul/transactions.js';
import { cpuSecondsOf, processesIn, untilIdle } from './chef-usage.js';
import { type Sexton, startSexton, TOKEN } from './contenders.js';
import type { Figure, Measurement } from './contest.js';

const FEW = 200;
const MANY = 5000;
const WIPES = 200;
const BETWEEN_WIPES = 150;
/** Longer than the watch's wait, so that it takes in one whole listing. */
const IDLE_SECONDS = 65;
const FLOOR_SECONDS = 20;
/** The connections that did the writing close by themselves before this. */
const KEEP_ALIVE = 6 * SECOND;

/** As an agent registers itself. */
const NODES = Array.from({ length: MANY }, (_, n) => {
  const Address = `198.18.${n >> 8}.${n & 255}`;
  return {
    ID: randomUUID(),
    Node: `node${n}.example.test`,
    Address,
    TaggedAddresses: { lan: Address, lan_ipv4: Address, wan: Address, wan_ipv4: Address },
    Meta: { 'consul-network-segment': '' },
  };
});

/** On a real Consul. A wipe is the write that an agent's sync makes, and the gap is timed from outside sexton. */
export const consulPins: Measurement = {
  name: 'consul-pins',
  title: `Pinned meta, on ${FEW} nodes and on ${MANY}`,

  async measure(folder) {
    const lab = await startConsul();
    const sexton = await startSexton(folder, {
      systems: { consul: lab.settings },
      handlers: { pins: { type: 'consul-pins', system: 'consul' } },
    });
    try {
      const { sexton: pid } = await processesIn(folder);
      await pinAll(NODES.slice(0, FEW), lab, sexton, pid);
      const amongFew = await gapsAmong(FEW, lab);
      const floor = await idling(pid, lab, FLOOR_SECONDS);
      await pinAll(NODES.slice(FEW), lab, sexton, pid);
      const amongMany = await gapsAmong(MANY, lab);
      const { percent, connections } = await idling(pid, lab, IDLE_SECONDS);
      return [
        ...amongFew,
        ...amongMany,
        { name: `idle with ${FEW} pinned, the whole process`, unit: '% of a core', value: floor.percent },
        {
          name: `idle with ${MANY} pinned, the whole process`,
          unit: '% of a core',
          value: percent,
          limit: 2,
        },
        { name: `idle with ${MANY} pinned, to Consul`, unit: 'connections', value: connections, limit: 2 },
      ];
    } finally {
      await sexton.stop();
      await lab.close();
    }
  },
};

async function pinAll(nodes: typeof NODES, lab: ConsulLab, { url }: Sexton, pid: number): Promise<void> {
  const registrations = nodes.map((Node) => ({ Node: { Verb: 'set', Node } }));
  for (const some of chunksOf(registrations, MOST_OPERATIONS)) await lab.api('PUT', '/v1/txn', some);

  const client = new Client({ url, token: TOKEN });
  const body = Buffer.from(JSON.stringify({ 'node-status': 'busy' }));
  const inTurn = slots(128);
  const pin = (name: string) => client.call<PinReport>('PUT', ['hosts', name, 'meta'], { body });
  const reports = await Promise.all(nodes.map(({ Node }) => inTurn(() => pin(Node))));
  const undone = reports.find(({ status }) => status !== 'done');
  if (undone) throw new Error(`${undone.name} was not pinned: ${undone.reason}`);
  await untilIdle(pid);
}

async function gapsAmong(size: number, lab: ConsulLab): Promise<Figure[]> {
  const gaps: number[] = [];
  for (const node of NODES.slice(size - WIPES, size)) {
    gaps.push(await gapAfterWiping(node, lab));
    await pause(BETWEEN_WIPES);
  }
  gaps.sort((a, b) => a - b);
  const percentile = (share: number): number => gaps[Math.ceil(gaps.length * share) - 1] ?? Number.NaN;
  return [
    { name: `gap among ${size} nodes, median`, unit: 'ms', value: percentile(0.5) },
    { name: `gap among ${size} nodes, 99th percentile`, unit: 'ms', value: percentile(0.99), limit: 100 },
  ];
}

/** From sending the wipe until a blocking query on that node shows the meta again. */
async function gapAfterWiping(Node: (typeof NODES)[number], lab: ConsulLab): Promise<number> {
  const start = performance.now();
  const wipe = [{ Node: { Verb: 'set', Node } }];
  const { Results } = await lab.api<{ Results: [{ Node: CatalogNode }] }>('PUT', '/v1/txn', wipe);
  const path = `/v1/catalog/node/${Node.Node}?index=${Results[0].Node.ModifyIndex}&wait=30s`;
  const mended = await lab.api<{ Node: CatalogNode }>('GET', path);
  if (mended.Node.Meta?.['node-status'] !== 'busy') throw new Error(`${Node.Node} did not get its meta back`);
  return performance.now() - start;
}

async function idling(
  pid: number,
  lab: ConsulLab,
  seconds: number,
): Promise<{ percent: number; connections: number }> {
  await pause(KEEP_ALIVE);
  const port = Number(new URL(lab.url).port);
  const [start, before] = [performance.now(), cpuSecondsOf(pid)];
  let connections = 0;
  for (let second = 0; second < seconds; second++) {
    connections = Math.max(connections, connectionsOf(pid, port));
    await pause(SECOND);
  }
  const share = ((cpuSecondsOf(pid) - before) * SECOND) / (performance.now() - start);
  return { percent: 100 * share, connections };
}

/** The process's sockets to this port, from Linux's /proc. */
function connectionsOf(pid: number, port: number): number {
  const open = readdirSync(`/proc/${pid}/fd`).map((descriptor) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
    } catch {
      return 'closed meanwhile';
    }
  });
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  return readFileSync(`/proc/${pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[2]?.endsWith(suffix) && open.includes(`socket:[${fields[9]}]`)).length;
}
