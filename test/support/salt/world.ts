import { expect, onTestFinished } from 'vitest';
import { OPS_TOKEN } from '../config.js';
import { startSexton } from '../sexton.js';
import { startSystems } from '../world.js';
import { attachStreams } from './fake-streams.js';

export const WAYS = [
  ['stock calls', false],
  ['the companion runner', true],
] as const;

/** BIND and a fake master with its bus, and the settings for all of Salt's handlers but the pillar's. */
export async function startSaltSystems(runner: boolean) {
  const systems = await startSystems();
  const { salt } = systems;
  salt.setRunner(runner);
  const streams = attachStreams(salt);
  onTestFinished(() => streams.drop());

  function settings({ ops = {}, bus = {}, cache = {}, poll = '5m', ...rest }: Record<string, unknown> = {}) {
    const base = systems.settings({ cache });
    return {
      systems: { ...base.systems, salt: { ...salt.settings, poll } },
      sources: {
        ops: { type: 'generic', token: OPS_TOKEN, ...ops },
        ...(bus && { bus: { type: 'salt-bus', system: 'salt', ...bus } }),
      },
      handlers: { ...base.handlers, key: { type: 'salt-key', system: 'salt' } },
      ...rest,
    };
  }

  /** Starts sexton, and waits until it has learned these minions from the master. */
  async function start(more: Record<string, unknown> = {}, ...minions: string[]) {
    const sexton = await startSexton(settings(more));
    const eventsOf = async (name: string) =>
      (await sexton.request('GET', `/api/v1/hosts/${name}`)).body.events ?? [];
    /** The host's latest event of this type, once there is one and it is no longer pending. */
    async function outcomeOf(name: string, type: string) {
      const latest = async () => (await eventsOf(name)).find((event) => event.type === type);
      await expect.poll(async () => (await latest())?.status ?? 'pending').not.toBe('pending');
      return latest();
    }
    if (more.bus !== false) await expect.poll(() => streams.listening()).toHaveLength(1);
    for (const minion of minions) await outcomeOf(minion, 'node.seen');
    return { ...sexton, eventsOf, outcomeOf };
  }

  return { ...systems, streams, settings, start };
}

export const resultFor = (event, handler: string) =>
  event.results.find((result) => result.handler === handler);
