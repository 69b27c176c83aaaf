import type { HandlerType } from '../../src/contracts/handler.js';
import { ENDINGS, type Ending } from '../../src/model/work.js';
import { RUNS_WITHIN } from '../../src/systems/ownership.js';
import type { Puppet } from '../../src/systems/puppet/index.js';
import { Section } from '../../src/toolkit/settings.js';
import { registryHandler } from '../registry/handler.js';
import type { Registry } from '../registry/registry.js';
import { namesWith } from '../search.js';
import { itemsOf, lossOf, nodeItem, noteOn, type PuppetEntry, savedNode } from './items.js';
import { decideInPuppet, ownerInPuppet } from './ownership.js';

const schema = Section({});

/** Revokes and deletes a dead machine's Puppet certificate, and then deactivates its node in PuppetDB. */
export const puppetNode: HandlerType<typeof schema, Puppet, Ending> = {
  type: 'puppet-node',
  description: 'Revokes and deletes [certificates](../systems/puppet.md), and deactivates nodes in PuppetDB.',
  schema,
  systems: ['puppet'],
  accepts: ENDINGS,
  concurrency: 64,

  create: (_settings, puppet, { domain }) => registryHandler(registryOf(puppet), domain),
};

function registryOf(puppet: Puppet): Registry<PuppetEntry> {
  const { ca, db } = puppet;
  return {
    isSelfRegistered: true,
    hidesRefusals: true,
    writesWithin: db && RUNS_WITHIN,
    owner: ownerInPuppet,
    decide: decideInPuppet,
    search: db && (async (clue) => ({ names: namesWith(clue, await db.facts()) })),

    async find(name, search) {
      const node = await db?.read(name);
      // A certificate alone shows no life.
      if (!node && search.purpose === 'verdict') return [];
      const certificate = await ca.read(name);
      const server = certificate && (await puppet.roleOf(certificate));
      return itemsOf(certificate, node, search).map((item) => ({ ...item, server }));
    },

    async remove(items) {
      for (const { raw } of items) {
        if ('node' in raw) await db?.deactivate(raw.node);
        else if (raw.onlyRevoke) await ca.revoke(raw.certificate);
        else await ca.revoke(raw.certificate).then(() => ca.delete(raw.certificate));
      }
    },

    async *list() {
      const [statuses, nodes = []] = await Promise.all([ca.list(), db?.names()]);
      for (const status of statuses) {
        if (!(await puppet.roleOf(status))) yield { name: status.name, ...noteOn(status) };
      }
      for (const name of nodes) yield nodeItem({ name, addresses: [] });
    },

    restore: {
      lost: lossOf,
      read: (saved) => nodeItem(savedNode(saved)),
      async create(items) {
        for (const { raw } of items) if ('node' in raw) await db?.reactivate(raw.node);
      },
    },
  };
}
