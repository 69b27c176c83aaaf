import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { request } from 'undici';
import type { PinRoute } from '../handlers/consul-pins/routes.js';
import { type ConsulLab, startConsul } from '../scripts/lab/consul.js';
import { slots } from '../src/async/batch.js';
import { pause } from '../src/async/waiting.js';
import { ServiceClient } from '../src/cli/client.js';
import { chunksOf } from '../src/model/lists.js';
import { SECOND } from '../src/model/time.js';
import type { CatalogNode } from '../src/systems/consul/objects.js';
import { MOST_OPERATIONS } from '../src/systems/consul/transactions.js';
import { type Sexton, startSexton, TOKEN } from './contenders.js';
import type { Figure, Measurement } from './contest.js';
import { cpuSecondsOf, processesIn, untilIdle } from './usage.js';

const FEW = 200;
const MANY = 5000;
const BUSY = { 'node-status': 'busy' };
const WIPES = 200;
const BETWEEN_WIPES = 150;
/** Longer than the watch's wait, so that it takes in one whole listing. */
const IDLE_SECONDS = 65;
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

type Registration = (typeof NODES)[number];

/** On a real Consul. A wipe is the write that an agent's sync makes, and the gap is timed from outside sexton. */
export const consulPins: Measurement = {
  name: 'consul-pins',
  title: `Pinned meta, on ${FEW} nodes and on ${MANY}`,

  async measure(folder) {
    const figures: Figure[] = [];
    for (const size of [FEW, MANY]) {
      const lab = await startConsul();
      const own = join(folder, String(size));
      mkdirSync(own);
      figures.push(...(await measureOn(NODES.slice(0, size), lab, own).finally(() => lab.close())));
    }
    return figures;
  },
};

async function measureOn(nodes: Registration[], lab: ConsulLab, folder: string): Promise<Figure[]> {
  const among = `among ${nodes.length} nodes`;
  for (const some of chunksOf(nodes, MOST_OPERATIONS)) await register(some, lab);
  const consuls = await gapsOf(nodes, (node) => gapWithoutSexton(node, lab));

  const sexton = await startSexton(folder, {
    systems: { consul: lab.settings },
    handlers: { pins: { type: 'consul-pins', system: 'consul' } },
  });
  try {
    const { sexton: pid } = await processesIn(folder);
    await pinAll(nodes, sexton);
    await untilIdle(pid);
    const gaps = await gapsOf(nodes, (node) => pause(BETWEEN_WIPES).then(() => gapAfterWiping(node, lab)));
    const figures = [
      { name: `gap ${among}, median`, unit: 'ms', value: percentile(gaps, 0.5) },
      { name: `gap ${among}, 99th percentile`, unit: 'ms', value: percentile(gaps, 0.99), limit: 100 },
      { name: `Consul's share ${among}, median`, unit: 'ms', value: percentile(consuls, 0.5) },
      { name: `Consul's share ${among}, 99th percentile`, unit: 'ms', value: percentile(consuls, 0.99) },
    ];
    if (nodes.length < MANY) return figures;

    const { percent, connections } = await idling(pid, lab, IDLE_SECONDS);
    return [
      ...figures,
      { name: `idle with ${MANY} pinned, the whole process`, unit: '% of a core', value: percent, limit: 2 },
      { name: `idle with ${MANY} pinned, to Consul`, unit: 'connections', value: connections, limit: 2 },
    ];
  } finally {
    await sexton.stop();
  }
}

function register(nodes: object[], lab: ConsulLab): Promise<{ Results: [{ Node: CatalogNode }] }> {
  const operations = nodes.map((Node) => ({ Node: { Verb: 'set', Node } }));
  return lab.api('PUT', '/v1/txn', operations);
}

async function pinAll(nodes: Registration[], { url }: Sexton): Promise<void> {
  const client = new ServiceClient<PinRoute>({ url, token: TOKEN });
  const body = Buffer.from(JSON.stringify(BUSY));
  const inTurn = slots(128);
  const pin = (name: string) => client.call('PUT /hosts/{name}/meta', { name }, { body });
  const reports = await Promise.all(nodes.map(({ Node }) => inTurn(() => pin(Node))));
  const undone = reports.find(({ status }) => status !== 'done');
  if (undone) throw new Error(`${undone.name} was not pinned: ${undone.reason}`);
}

async function gapsOf(
  nodes: Registration[],
  wipe: (node: Registration) => Promise<number>,
): Promise<number[]> {
  const gaps: number[] = [];
  // Spread over the list, in which a node's place might matter.
  for (const node of nodes.filter((_, n) => n % (nodes.length / WIPES) === 0)) gaps.push(await wipe(node));
  return gaps;
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

/** The gap that any watcher would have: this one knows what will be wiped, and throws the list away unread. */
async function gapWithoutSexton(node: Registration, lab: ConsulLab): Promise<number> {
  const pin = () => register([{ ...node, Meta: { ...node.Meta, ...BUSY } }], lab);
  const { Results } = await pin();
  let isWiped = false;
  function wipe(): Promise<number> {
    isWiped = true;
    return gapAfterWiping(node, lab);
  }
  async function mend(): Promise<void> {
    let index = Results[0].Node.ModifyIndex;
    // A server that has just started changes the list too, with its own node.
    while (!isWiped) index = await discardListAfter(index, lab);
    // A watcher asks again at once, and so is sent the list for its own repair too.
    await Promise.all([discardListAfter(index, lab), pin()]);
  }
  const [gap] = await Promise.all([pause(BETWEEN_WIPES).then(wipe), mend()]);
  return gap;
}

/** Gives the index to wait on next. */
async function discardListAfter(index: number, { url, settings }: ConsulLab): Promise<number> {
  const headers = { 'x-consul-token': settings.token };
  const reply = await request(`${url}/v1/catalog/nodes?index=${index}`, { headers });
  await finished(reply.body.resume());
  return Number(reply.headers['x-consul-index']);
}

/** From sending the wipe until a blocking query on that node shows the meta again. */
async function gapAfterWiping(Node: Registration, lab: ConsulLab): Promise<number> {
  const start = performance.now();
  const { Results } = await register([Node], lab);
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
