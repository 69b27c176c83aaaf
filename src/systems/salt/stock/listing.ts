import type { CacheEntry } from '../entries.js';

/**
 * What `cache.list` showed of one bank.
 *
 * Salt means to drop the extension from a name that ends in `.p`, but strips every final `.` and `p`.
 * So the folder of the minion `x.p` is listed as `x`, and the file `db.corp.p` as `db.cor`.
 */
export class Listing {
  readonly #namesByStem = new Map<string, string[]>();

  constructor(readonly names: string[]) {
    for (const name of names) {
      const stem = stemOf(name.toLowerCase());
      this.#namesByStem.set(stem, [...(this.#namesByStem.get(stem) ?? []), name]);
    }
  }

  get isEmpty(): boolean {
    return this.#namesByStem.size === 0;
  }

  /** The ids, in the master's own case, that equal `spelling` and may be behind a listed name. */
  candidates(spelling: string): string[] {
    const lower = spelling.toLowerCase();
    return (this.#namesByStem.get(stemOf(lower)) ?? [])
      .filter((name) => lower.startsWith(name.toLowerCase()))
      .map((name) => name + lower.slice(name.length));
  }
}

/** Mends the ids that a shared bank's listing cut short, where a key shows the rest. The runner's entries are exact. */
export function withWholeIds(caches: CacheEntry[], keyIds: string[]): CacheEntry[] {
  const hasKey = new Set(keyIds);
  const byStem = new Map(keyIds.map((id) => [stemOf(id), id]));
  const mayBeCut = ({ id, items, written }: CacheEntry): boolean =>
    items.length > 0 && !written && !hasKey.has(id);
  return caches.map((cache) =>
    mayBeCut(cache) ? { ...cache, id: byStem.get(cache.id) ?? cache.id } : cache,
  );
}

function stemOf(name: string): string {
  return name.replace(/[.p]+$/, '');
}
