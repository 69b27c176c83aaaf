import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { DOMAIN, scratchFolder } from '../config.js';
import { startSexton } from '../sexton.js';

/** sexton on these systems, with `living` as its inventory and every name in scope. Without `living` it has neither. */
export async function startSweeper({ systems, ...settings }, living?: unknown[]) {
  const path = join(scratchFolder(), 'fleet.json');
  const list = (machines: unknown[]) =>
    writeFileSync(
      path,
      JSON.stringify(machines.map((each) => (typeof each === 'string' ? { name: each } : each))),
    );
  list(living ?? []);
  const sexton = await startSexton({
    patience: '0s',
    log: { format: 'json', level: 'debug' },
    systems: { ...systems, fleet: { type: 'file', path } },
    ...(living && { sweep: { inventory: ['fleet'], scope: ['*'] } }),
    ...settings,
  });

  return {
    ...sexton,
    list,
    sweep: (query = '') => sexton.admin('POST', `/sweeps${query}`),
    /** Why a sweep ends with no plan. */
    async refusal(path = '/sweeps', body?: object) {
      const reply = await sexton.request('POST', `/api/v1${path}`, { body });
      expect(reply.status).toBeGreaterThanOrEqual(400);
      return reply.body.error.message;
    },
    async apply(plan: object) {
      const { status, body } = await sexton.request('POST', '/api/v1/sweeps/apply?wait=40s', { body: plan });
      expect(status, JSON.stringify(body)).toBe(200);
      return body;
    },
    /** The plan for the host and, unless that is refused, the report of its restore. */
    async restore(name: string, query = '') {
      const { hosts, events } = await sexton.admin('POST', `/hosts/${name}/restore?wait=40s${query}`);
      return { ...hosts[0], report: events[0] && (await sexton.event(events[0].id)) };
    },
  };
}

/** A plan's ghosts, a line each, with short names. */
export const ghostsIn = ({ ghosts }) =>
  ghosts.map(({ action, host, handler }) => `${action} ${host.replace(`.${DOMAIN}`, '')} ${handler}`).sort();

export const evidenceOn = ({ ghosts }, name: string) =>
  ghosts.find(({ host }) => host === `${name}.${DOMAIN}`)?.evidence;

/** All that an event's results say was left, a line each. */
export const leftBy = ({ results }) =>
  results.flatMap(({ left }) => left.map(({ summary }) => summary)).join('\n');
