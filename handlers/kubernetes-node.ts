import type { HandlerType, Json } from '../src/contracts/handler.js';
import { PermanentError } from '../src/model/errors.js';
import { MINUTE } from '../src/model/time.js';
import { ENDINGS, type Ending } from '../src/model/work.js';
import type { Kubernetes } from '../src/systems/kubernetes/index.js';
import {
  isControlPlane,
  type Node,
  type NodeLease,
  renewalOf,
  reportedAddresses,
  signOfKubelet,
} from '../src/systems/kubernetes/objects.js';
import { Section } from '../src/toolkit/settings.js';
import { registryHandler } from './registry/handler.js';
import type { Item, Registry } from './registry/registry.js';

const schema = Section({});

/** Deletes a dead machine's Node, after which the cluster gives its pods to others. */
export const kubernetesNode: HandlerType<typeof schema, Kubernetes, Ending> = {
  type: 'kubernetes-node',
  description: 'Deletes [Nodes](../systems/kubernetes.md).',
  schema,
  systems: ['kubernetes'],
  accepts: ENDINGS,
  // A burst shares each listing of the Nodes and the Leases.
  concurrency: 1024,

  create: (_settings, cluster, { domain }) => registryHandler(nodesIn(cluster), domain),
};

function nodesIn({ nodes, leases }: Kubernetes): Registry<Node | undefined> {
  return {
    isSelfRegistered: true,
    showsLife: true,
    writesWithin: MINUTE,

    async find(name, { purpose }) {
      const node = await nodes.read(name);
      if (node) return [itemOf(node, await leases.read(name))];
      // A kubelet whose Node was deleted runs on, and only its Lease shows that.
      const alive = purpose === 'verdict' ? signOfKubelet(undefined, await leases.read(name)) : undefined;
      return alive
        ? [{ key: `lease ${name}`, summary: `the Lease of ${name}`, alive, raw: undefined, saved: null }]
        : [];
    },

    async remove(items) {
      for (const node of items.flatMap(({ raw }) => raw ?? [])) {
        const { name, uid, resourceVersion } = node.metadata;
        // No precondition covers the Lease. And a running kubelet never registers again, so not even a release counts.
        const alive = signOfKubelet(node, await leases.read(name));
        if (alive)
          throw new PermanentError(`the Node stays, because ${alive}: stop its kubelet, and then retry`);
        await nodes.delete(name, { uid, resourceVersion });
      }
    },

    async *list() {
      for await (const node of nodes.list()) yield itemOf(node);
    },

    // Beside a holder, a Node that runs and is not shown to be the old machine's has been adopted.
    owner: ({ alive }, { host }, usual) =>
      alive && usual.owner === 'unknown' && host.holders.length > 0
        ? { owner: 'another', isShown: true }
        : usual,

    decide({ raw, summary }, { host }, usual) {
      if (usual.action !== 'remove') return usual;
      if (usual.alive && host.work.kind !== 'retirement')
        return { action: 'leave', why: usual.alive, skip: usual.alive };
      const { deletionTimestamp, finalizers = [] } = raw?.metadata ?? {};
      return deletionTimestamp
        ? { action: 'wait', why: `${summary} waits for ${finalizers.join(', ')}` }
        : usual;
    },

    restore: {
      read: (_saved, sealed) => itemOf(sealed as Node),
      async create(items) {
        for (const node of items.flatMap(({ raw }) => raw ?? [])) await nodes.create(node);
      },
    },
  };
}

/** A successor adopts the Node with its uid, `providerID` and age, so none of those says whose it is. */
function itemOf(node: Node, lease?: NodeLease): Item<Node> & { name: string } {
  const { name, uid } = node.metadata;
  const { machineID } = node.status.nodeInfo;
  const alive = signOfKubelet(node, lease);
  const addresses = reportedAddresses(node);
  return {
    name,
    key: `node ${name}`,
    summary: `the Node ${name}`,
    addresses,
    activeAt: renewalOf(lease),
    activity: 'renewed its Lease',
    alive,
    silence: alive ? undefined : `the kubelet of ${name} has stopped reporting`,
    server: isControlPlane(node) ? 'part of the control plane' : undefined,
    raw: node,
    saved: { name, uid, machineID, addresses },
    removal: {
      // With the machine's own id, an approved plan does not cover a Node that has been adopted since.
      key: `node ${name} ${uid} ${machineID}`,
      summary: `delete the Node ${name}`,
      // Annotations may hold secrets.
      sealed: node as Json,
    },
  };
}
