import { pause } from '../../src/async/waiting.js';
import type { Clue, FoundNames, HandlerType } from '../../src/contracts/handler.js';
import { count } from '../../src/model/text.js';
import { SECOND } from '../../src/model/time.js';
import { ENDINGS, type Ending } from '../../src/model/work.js';
import type { Chef } from '../../src/systems/chef/index.js';
import { Section } from '../../src/toolkit/settings.js';
import { registryHandler } from '../registry/handler.js';
import type { ListedItem, Registry } from '../registry/registry.js';
import { namesWith } from '../search.js';
import { type ChefObject, chefItemsOf, type Registration, withAcl } from './items.js';
import { KnownKeys } from './known-keys.js';
import { decideInChef, ownerInChef } from './ownership.js';
import { chefRestorer } from './restore.js';

/** A machine that is joining has a client and no node for a moment, and looks just like what a dead one leaves. */
const NODE_FOLLOWS_CLIENT_WITHIN = 2 * SECOND;

/** This many reads share one listing of the clients. */
const CLIENTS_AT_ONCE = 5000;

const schema = Section({});

/** Deletes a dead machine's Chef client, and then its node. */
export const chefNode: HandlerType<typeof schema, Chef, Ending> = {
  type: 'chef-node',
  description: 'Removes [nodes and clients](../systems/chef.md).',
  schema,
  systems: ['chef'],
  accepts: ENDINGS,
  // A burst shares each listing of the nodes and the clients.
  concurrency: 512,

  create(_settings, chef, { domain, keyValues, now }) {
    // With `poll`, the ledger has the keys.
    const knownKeys = chef.settings.poll === undefined ? new KnownKeys(chef, keyValues(), now) : undefined;

    async function registrationsUnder(spelling: string, isShared = false): Promise<Registration[]> {
      const [clients, firstLook] = await Promise.all([
        chef.clientsUnder(spelling),
        chef.nodesUnder(spelling),
      ]);
      let nodes = firstLook;
      if (clients.some(({ name, role }) => !role && !nodes.some((node) => node.name === name))) {
        await pause(NODE_FOLLOWS_CLIENT_WITHIN);
        nodes = await chef.nodesUnder(spelling);
      }
      const names = new Set([...clients, ...nodes].map(({ name }) => name));
      return Promise.all(
        [...names].map(async (name) => {
          const client = clients.find((client) => client.name === name);
          const keySeenAt = client && isShared ? await knownKeys?.firstSeen(client) : undefined;
          return { client, node: nodes.find((node) => node.name === name), keySeenAt };
        }),
      );
    }

    const registry: Registry<ChefObject> = {
      isSelfRegistered: true,
      find: async (name, { scope }) =>
        (await registrationsUnder(name, scope?.identity.isShared)).flatMap(chefItemsOf),
      prepare: async (item, { host }) => (host.isPreview ? item : withAcl(item, chef.acls)),
      list: () => list(chef),
      search: (clue) => search(clue, chef),
      restore: chefRestorer(chef, domain),
      owner: ownerInChef,
      decide: decideInChef,

      async remove(items) {
        for (const { raw } of items) {
          await ('client' in raw ? chef.deleteClient(raw.client) : chef.deleteNode(raw.node, raw.acl));
          // A successor may register before the next round, which would then see no new name.
          if ('client' in raw) await knownKeys?.forget(raw.client.name);
        }
      },
    };

    return {
      ...registryHandler(registry, domain),
      // A new key is only noted, and needs no follow-up.
      findArrivals: knownKeys && (async (_file, spellings) => (spellings ? undefined : knownKeys.update())),
    };
  },
};

async function search(clue: Clue, chef: Chef): Promise<FoundNames> {
  const names = await chef.nodeNames();
  const nodes = await chef.describe(names);
  const missing = names.length - nodes.length;
  return {
    names: namesWith(clue, nodes),
    blindSpot: missing > 0 ? `Chef's search does not show ${count(missing, 'node')}` : undefined,
  };
}

/** Every name that has a node, or a machine's client. No node is read. */
async function* list(chef: Chef): AsyncIterable<ListedItem> {
  const [nodes, clients] = await Promise.all([chef.nodeNames(), chef.clientNames()]);
  const withoutNode = new Set(clients);
  for (const name of nodes) {
    const hasClient = withoutNode.delete(name);
    yield {
      key: `node ${name}`,
      summary: `the node ${hasClient ? 'and client ' : ''}${name}`,
      name,
    };
  }

  // Validators, admins and sexton's own are among these, and only reading a client tells.
  const unread = [...withoutNode];
  while (unread.length > 0) {
    const found = await Promise.all(
      unread
        .splice(0, CLIENTS_AT_ONCE)
        .map(async (name) => (await chef.clientsUnder(name)).filter((client) => client.name === name)),
    );
    for (const { name, role } of found.flat()) {
      if (!role) yield { key: `client ${name}`, summary: `the client ${name}, with no node`, name };
    }
  }
}
