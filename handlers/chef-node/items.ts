import { hash } from 'node:crypto';
import type { Json } from '../../src/contracts/handler.js';
import { formatTime } from '../../src/model/time.js';
import { type Acl, type NodeAcls, withOwnClient } from '../../src/systems/chef/acls.js';
import type { ChefClient, ChefNode } from '../../src/systems/chef/index.js';
import type { Item } from '../registry/registry.js';

/** What Chef has under one exact name. A node says whose they both are, unless the client's key is new. */
export interface Registration {
  client?: ChefClient;
  node?: ChefNode;
  /** When the handler first saw the client with the key that it has now. */
  keySeenAt?: number;
}

export type ChefItem = Item<ChefObject>;

/** The client or the node of a registration. */
export type ChefObject = { registration: Registration } & (
  | { client: ChefClient }
  | { node: ChefNode; acl?: Acl }
);

/** A node may weigh 2 MB, and the journal keeps each for 90 days. */
export const LARGEST_ATTRIBUTES = 64 * 1024;

const ROLES = {
  validator: 'it is a validator',
  admin: 'it is an admin',
  own: 'sexton signs with it',
};

/** The client goes first, as one that outlives its node can create it again. */
export function chefItemsOf(registration: Registration): ChefItem[] {
  const ofNode = registration.node && nodeItem(registration.node, registration);
  const ofClient = registration.client && {
    ...clientItem(registration.client, registration),
    belongsWith: ofNode,
  };
  return [ofClient, ofNode].filter((item) => item !== undefined);
}

function clientItem(client: ChefClient, registration: Registration): ChefItem {
  const { name, publicKeys, role } = client;
  return {
    key: clientKey(client),
    summary: `the client ${name}`,
    isCredential: true,
    keep: role && ROLES[role],
    raw: { client, registration },
    saved: { client: name, keyNames: Object.keys(publicKeys) },
    removal: { summary: `delete the client ${name}`, echo: `${name} client`, sealed: { publicKeys } },
  };
}

function nodeItem(node: ChefNode, registration: Registration): ChefItem {
  const { name, environment, runList, policy = null, normal, instanceId, guid, lastRun } = node;
  const attributesKept = Buffer.byteLength(JSON.stringify(normal)) <= LARGEST_ATTRIBUTES;
  return {
    key: nodeKey(node),
    summary: `the node ${name}`,
    instanceId,
    mark: guid,
    addresses: node.addresses,
    activeAt: lastRun,
    activity: 'ran Chef',
    blocksSuccessor: true,
    raw: { node, registration },
    saved: {
      node: name,
      environment,
      runList,
      policy,
      instanceId: instanceId ?? null,
      guid: guid ?? null,
      lastRun: lastRun === undefined ? null : formatTime(lastRun),
      attributesKept,
    },
    removal: {
      summary: `delete the node ${name}`,
      echo: name,
      sealed: attributesKept ? { normal } : undefined,
    },
  };
}

/** A client and its node share one reading. */
const aclReadings = new WeakMap<Registration, Promise<Acl | undefined>>();

/** Adds the node's ACL to what is journalled, for the client too: deleting that takes it out of the ACL. */
export async function withAcl(item: ChefItem, acls: NodeAcls): Promise<ChefItem> {
  const { registration } = item.raw;
  const { client, node } = registration;
  if (!node) return item;
  if (!aclReadings.has(registration)) aclReadings.set(registration, acls.read(node.name));
  const present = await aclReadings.get(registration);
  if (!present) return item;

  // A client that went earlier has left no trace of its rights.
  const acl = client ? present : withOwnClient(present, node.name);
  return {
    ...item,
    raw: 'node' in item.raw ? { ...item.raw, acl } : item.raw,
    saved: { ...(item.saved as Record<string, Json>), nodeAcl: acl },
  };
}

/** With its keys in it, so that a client that is made again under the name is not in an earlier plan. */
function clientKey({ name, publicKeys }: ChefClient): string {
  return `client ${name} ${hash('sha256', Object.values(publicKeys).sort().join()).slice(0, 16)}`;
}

function nodeKey({ name, instanceId, guid }: ChefNode): string {
  return ['node', name, instanceId, guid].filter((word) => word !== undefined).join(' ');
}
