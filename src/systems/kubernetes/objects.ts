// Nodes and their Leases, and what they say of their machines.

import Type, { type Static } from 'typebox';
import { parseTime, SECOND } from '../../model/time.js';
import { hasShape } from '../../toolkit/shapes.js';
import { usableAddress } from '../reported.js';

const ROLES_OF_CONTROL_PLANE = ['control-plane', 'controlplane', 'master', 'etcd'];

/** The kubelet's default. */
const LEASE_SECONDS = 40;

const Node = Type.Object({
  metadata: Type.Object({
    name: Type.String(),
    uid: Type.String(),
    resourceVersion: Type.String(),
    labels: Type.Optional(Type.Record(Type.String(), Type.String())),
    finalizers: Type.Optional(Type.Array(Type.String())),
    deletionTimestamp: Type.Optional(Type.String()),
  }),
  status: Type.Object({
    addresses: Type.Optional(Type.Array(Type.Object({ address: Type.String() }))),
    conditions: Type.Optional(Type.Array(Type.Object({ type: Type.String(), status: Type.String() }))),
    nodeInfo: Type.Object({ machineID: Type.String() }),
  }),
});

const NodeLease = Type.Object({
  metadata: Type.Object({ name: Type.String() }),
  spec: Type.Object({
    renewTime: Type.Optional(Type.String()),
    leaseDurationSeconds: Type.Optional(Type.Number()),
  }),
});

export type Node = Static<typeof Node>;
export type NodeLease = Static<typeof NodeLease>;

export const isNode = (value: unknown): value is Node => hasShape(Node, value);
export const isLease = (value: unknown): value is NodeLease => hasShape(NodeLease, value);

export function reportedAddresses({ status }: Node): string[] {
  return [...new Set(status.addresses?.flatMap(({ address }) => usableAddress(address)))];
}

export function isControlPlane({ metadata: { labels = {} } }: Node): boolean {
  return ROLES_OF_CONTROL_PLANE.some((role) => `node-role.kubernetes.io/${role}` in labels);
}

/** By the kubelet's own clock. */
export function renewalOf(lease: NodeLease | undefined): number | undefined {
  return lease?.spec.renewTime === undefined ? undefined : parseTime(lease.spec.renewTime);
}

/** Only a kubelet renews a Lease, or reports `True` or `False`. The cluster itself sets `Unknown`, after a silence. */
export function signOfKubelet(node: Node | undefined, lease: NodeLease | undefined): string | undefined {
  const lasts = (lease?.spec.leaseDurationSeconds ?? LEASE_SECONDS) * SECOND;
  if (lease && (renewalOf(lease) ?? 0) + lasts > Date.now())
    return `the Lease of ${lease.metadata.name} is fresh`;
  if (!node) return undefined;

  const { status = 'not set' } = node.status.conditions?.find(({ type }) => type === 'Ready') ?? {};
  if (status === 'Unknown') return undefined;
  return `the cluster has yet to miss the kubelet of ${node.metadata.name} (Ready is ${status})`;
}
