import type { LookQuery, PurgeOrder } from '../../../src/systems/salt/calls.js';
import { isPlainId, SHARED_BANKS } from '../../../src/systems/salt/calls.js';
import { KEY_STATES } from '../../../src/systems/salt/fingerprints.js';
import type { FakeFleet } from './fake-fleet.js';

/** What deploy/salt/runners/sexton.py does, on the fake fleet. The contract suite holds the two together. */
export class FakeRunner {
  /** How far the master's clock is ahead, in milliseconds. */
  skew = 0;
  /** How many minions fit in one reply. */
  pageSize = 5000;

  constructor(readonly fleet: FakeFleet) {}

  look({ ids, keys, cache, grains, after = '' }: LookQuery & { after?: string }): unknown {
    const wanted = ids && new Set(ids.map((id) => id.toLowerCase()));
    const found = [...new Set([...this.fleet.keys.byId.keys(), ...this.fleet.cachedIds()])]
      .filter((id) => isPlainId(id) && id > after && (wanted?.has(id.toLowerCase()) ?? true))
      .sort();
    const page = found.slice(0, this.pageSize);
    const minions = page.map((id) => [
      id,
      {
        ...(keys && this.#keysOf(id)),
        ...(cache && this.#cacheOf(id)),
        ...(grains && this.#pick(id, grains)),
      },
    ]);
    return {
      version: 1,
      now: Date.now() + this.skew,
      minions: Object.fromEntries(minions),
      more_after: found.length > page.length ? page.at(-1) : null,
    };
  }

  purge(orders: PurgeOrder[]): unknown {
    const { fleet } = this;
    let deleted = false;
    for (const { id, keys = {}, cache = {} } of orders) {
      const present = fleet.keys.of(id);
      const doomed = KEY_STATES.filter((state) => state in present && present[state] === keys[state]);
      for (const state of doomed) fleet.keys.delete(id, state);
      if (doomed.length > 0 && !fleet.keys.byId.has(id) && !fleet.preservesCache) fleet.dropCache(id);
      deleted ||= doomed.length > 0;

      for (const [item, time] of Object.entries(cache)) {
        if (time !== null && time !== this.#written(id, item)) continue;
        fleet.cache.flush(`minions/${id}`, item);
        if (SHARED_BANKS.some((bank) => bank === item)) fleet.cache.flush(item, id);
      }
      if (fleet.cacheOf(id).length === 0) fleet.dropCache(id);
    }
    if (deleted) fleet.keys.rotate();
    return { version: 1, failed: {} };
  }

  #keysOf(id: string): object {
    const keys = this.fleet.keys.byId.get(id);
    const accepted = keys?.get('accepted');
    return keys
      ? { keys: this.fleet.keys.of(id), accepted_at: accepted && accepted.writtenAt + this.skew }
      : {};
  }

  #cacheOf(id: string): object {
    const times = this.fleet.cacheOf(id).map((item) => [item, this.#written(id, item)]);
    return times.length > 0 ? { cache: Object.fromEntries(times) } : {};
  }

  /** Salt's cache keeps whole seconds. */
  #written(id: string, item: string): number {
    const { cache } = this.fleet;
    const latest = Math.max(cache.updated(`minions/${id}`, item) ?? 0, cache.updated(item, id) ?? 0);
    return Math.floor((latest + this.skew) / 1000) * 1000;
  }

  #pick(id: string, paths: string[]): object {
    const tree = this.fleet.grainsOf(id);
    const at = (path: string) => path.split(':').reduce((level, name) => Object(level)[name], tree);
    return tree ? { grains: Object.fromEntries(paths.map((path) => [path, at(path)])) } : {};
  }
}
