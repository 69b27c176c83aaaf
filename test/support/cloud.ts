import Type from 'typebox';
import { expect } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { OPS_TOKEN } from './config.js';
import { startSexton } from './sexton.js';
import { startSystems } from './world.js';

/** A cloud in memory, for the engine's side of look-ups and listings, and a real BIND. */
export async function startCloudWorld() {
  const systems = await startSystems();
  const cloud = {
    /** By instance id. */
    machines: new Map(),
    /** Ids that the list leaves out, though they exist. */
    unlisted: new Set(),
    isDown: false,
    listings: 0,
    /** The locations that came with each question. */
    askedAt: [],
    launch(machine, born = Date.now()) {
      cloud.machines.set(machine.instanceId, {
        ...machine,
        name: `${machine.name}.example.test`,
        born,
        isGone: false,
      });
    },
    terminate({ instanceId }) {
      Object.assign(cloud.machines.get(instanceId), { isGone: true, addresses: [] });
    },
  };

  async function answer(value) {
    if (cloud.isDown) throw new Error('the cloud is down');
    return structuredClone(value);
  }

  const type = {
    type: 'cloud',
    schema: Type.Object({ poll: Type.Optional(Type.Number()) }),
    lists: true,
    testifies: true,
    create: ({ poll }) => ({
      poll,
      inventory: {
        list() {
          cloud.listings++;
          const all = [...cloud.machines.values()];
          return answer(all.filter(({ isGone, instanceId }) => !isGone && !cloud.unlisted.has(instanceId)));
        },
        find: (id) => answer(cloud.machines.get(id)),
      },
      witness: {
        isCloud: true,
        testify({ machine, whereabouts }) {
          cloud.askedAt.push(whereabouts.flatMap(({ location }) => location ?? []));
          const isGone = cloud.machines.get(machine.instanceIds[0])?.isGone ?? true;
          return answer({ answer: isGone ? 'absent' : 'present', reason: isGone ? 'it is gone' : 'it runs' });
        },
      },
      close: async () => {},
    }),
  };

  /** Resolves once a listing that began after this call has been dealt with. */
  async function afterListing() {
    const before = cloud.listings;
    await expect.poll(() => cloud.listings).toBeGreaterThan(before + 1);
  }

  function start({ poll = undefined, source = {}, ...rest } = {}) {
    const {
      systems: { bind },
      handlers: { dns },
    } = systems.settings();
    const ops = { type: 'generic', token: OPS_TOKEN, system: 'cloud', uniqueNames: false, ...source };
    return startSexton(
      {
        systems: { bind, cloud: { type: 'cloud', poll } },
        sources: source ? { ops } : {},
        handlers: { dns },
        ...rest,
      },
      { ...catalog, systems: [...catalog.systems, type] },
    );
  }

  return { ...systems, cloud, start, afterListing };
}
