import { expect } from 'vitest';
import { A, created, recordsOf, WEB1 } from '../world.js';
import { startSaltSystems } from './world.js';

export const CACHED = ['data', 'mine'];
export const keyEvent = (id: string, act = 'delete') => ['salt/key', { result: true, act, id }] as const;
export const cloudEvent = (name: string, what = 'destroyed') =>
  [`salt/cloud/${name}/${what}`, { name, event: what }] as const;

/** web1 is announced, has its records, and is a minion that sexton has learned. */
export async function startWithMinion(runner: boolean, settings = {}, minion = { alive: true }) {
  const world = await startSaltSystems(runner);
  world.salt.addMinion(WEB1, { addresses: A.addresses, ...minion });
  const sexton = await world.start(settings, WEB1);
  await sexton.settle(created(A));
  const isUntouched = async () =>
    expect([await world.records(), world.salt.cacheOf(WEB1), world.salt.rotations]).toEqual([
      recordsOf(WEB1, '192.0.2.1'),
      CACHED,
      0,
    ]);
  return { ...world, sexton, isUntouched };
}
