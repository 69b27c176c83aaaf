import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { BindOptions } from '../../scripts/lab/bind.js';
import { DOMAIN, scratchFolder } from './config.js';
import { startSexton } from './sexton.js';
import { startSystems } from './world.js';

/** `web1` at 192.0.2.1, and so on. */
export const web = (n: number) => ({ name: `web${n}.${DOMAIN}`, addresses: [`192.0.2.${n}`] });

/** The usual world, with an inventory file and `web*` in scope. `sweep` in `settings` goes on top of those. */
export async function startSweptWorld(
  { sweep = {}, ...rest }: Record<string, unknown> = {},
  bindOptions: Partial<BindOptions> = {},
) {
  const systems = await startSystems(bindOptions);
  const path = join(scratchFolder(), 'fleet.json');
  const writeInventory = (content: unknown) =>
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  writeInventory([]);

  const settings = systems.settings({
    sweep: { inventory: ['fleet'], scope: ['web*'], ...(sweep as object) },
    ...rest,
  });
  const sexton = await startSexton({
    ...settings,
    systems: { ...settings.systems, fleet: { type: 'file', path } },
  });

  return {
    ...systems,
    sexton,
    writeInventory,
    dateInventory: (time: number) => utimesSync(path, new Date(time), new Date(time)),
    /** Machines that are in the systems and in the inventory, and ghosts that are in the systems only. */
    async populate(living: ReturnType<typeof web>[], ghosts: ReturnType<typeof web>[]) {
      await systems.inhabit(...living, ...ghosts);
      writeInventory(living);
    },
    sweep: (query = '') => sexton.admin('POST', `/sweeps${query}`),
    async apply(plan: object) {
      const { status, body } = await sexton.request('POST', '/api/v1/sweeps/apply?wait=40s', { body: plan });
      expect(status, JSON.stringify(body)).toBe(200);
      return body;
    },
  };
}

/** A plan's ghosts, a line each. */
export const linesOf = ({ ghosts }) =>
  ghosts.map(({ action, host, handler }) => `${action} ${host} ${handler}`).sort();
