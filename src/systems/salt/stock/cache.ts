import { allEnded } from '../../../async/fence.js';
import { SECOND } from '../../../model/time.js';
import type { SaltApi } from '../api.js';
import * as calls from '../calls.js';
import type { CacheEntry } from '../entries.js';
import type { Queues } from '../queues.js';
import { asBoolean, asStrings } from '../values.js';
import { Listing } from './listing.js';

interface Overview {
  minions: Listing;
  shared: { bank: calls.SharedBank; listing: Listing }[];
}

/** What a minion's own bank holds, apart from a file that is still being written. */
const OWN_ITEMS = ['data', 'mine'];

/** A runner call takes about 265 ms on an idle master. This much of a request's deadline is set aside for each. */
const TIME_PER_CALL = 3 * SECOND;
const MOST_CALLS_PER_REQUEST = 10;
const PARALLEL_REQUESTS = 4;

/**
 * The master's minion data cache, read and flushed by bank. The `cache.clear_*` runners
 * are of no use here: they see only minions with an accepted key, and report success for the rest.
 */
export class StockCache {
  readonly #overview: (nothing: undefined) => Promise<Overview>;
  readonly #list: (call: calls.Call) => Promise<unknown>;
  readonly #flush: (call: calls.Call) => Promise<unknown>;
  #sharedBanksAreEmpty = false;

  constructor(api: SaltApi, queues: Queues) {
    const run = (batch: calls.Call[]): Promise<unknown[]> => api.run(batch);
    const size = Math.max(1, Math.min(Math.floor(api.timeout / TIME_PER_CALL), MOST_CALLS_PER_REQUEST));

    // A queue for each function, because one missing right gets a whole request refused.
    this.#list = queues.add(run, { size, concurrency: PARALLEL_REQUESTS });
    this.#flush = queues.add(run, { size, concurrency: PARALLEL_REQUESTS });
    this.#overview = queues.add(
      async (askers: undefined[]) => {
        const overview = await this.#listBanks();
        return askers.map(() => overview);
      },
      { size: Number.POSITIVE_INFINITY, concurrency: 1 },
    );
  }

  async find(spellings: string[]): Promise<CacheEntry[]> {
    const overview = await this.#overview(undefined);
    const listings = [overview.minions, ...overview.shared.map(({ listing }) => listing)];
    const ids = new Set(
      spellings.flatMap((spelling) => listings.flatMap((each) => each.candidates(spelling))),
    );

    const entries = await Promise.all([...ids].sort().map((id) => this.#entryOf(id, overview)));
    return entries.filter(({ items }) => items.length > 0);
  }

  /** Only the top-level listings are read, so `items` lacks what is in a minion's own bank. */
  async all(): Promise<CacheEntry[]> {
    const { minions, shared } = await this.#overview(undefined);
    const items = new Map<string, string[]>(minions.names.map((id) => [id, []]));
    for (const { bank, listing } of shared) {
      for (const id of listing.names) items.set(id, [...(items.get(id) ?? []), bank]);
    }
    const ids = [...items.keys()].filter(calls.isPlainId).sort();
    return ids.map((id) => ({ id, items: items.get(id)?.sort() ?? [] }));
  }

  /** Salt's `true` and `false` say only whether something was there. Neither proves that it is gone. */
  async flush({ id, items }: CacheEntry): Promise<void> {
    const own = OWN_ITEMS.filter((item) => items.includes(item));
    const banks = this.#sharedBanksAreEmpty ? [] : calls.SHARED_BANKS.filter((bank) => items.includes(bank));
    const flushes = [
      ...(own.length === OWN_ITEMS.length
        ? [calls.flushMinion(id)]
        : own.map((item) => calls.flushItem(id, item))),
      ...banks.map((bank) => calls.flushShared(bank, id)),
    ];
    for (const value of await allEnded(flushes.map(this.#flush))) asBoolean(value, 'cache.flush');
  }

  /** Both layouts, every time: an upgrade to 3008 leaves the old data in place, and needs no restart of ours. */
  async #listBanks(): Promise<Overview> {
    const [minions, shared] = await Promise.all([
      this.#listBank('minions'),
      Promise.all(calls.SHARED_BANKS.map(async (bank) => ({ bank, listing: await this.#listBank(bank) }))),
    ]);
    this.#sharedBanksAreEmpty = shared.every(({ listing }) => listing.isEmpty);
    return { minions, shared };
  }

  async #listBank(bank: 'minions' | calls.SharedBank): Promise<Listing> {
    return new Listing(asStrings(await this.#list(calls.listBank(bank)), 'cache.list'));
  }

  /** A name under `minions` may be mangled, or an empty folder. Only the minion's own bank tells. */
  async #entryOf(id: string, { minions, shared }: Overview): Promise<CacheEntry> {
    const shows = (listing: Listing): boolean => listing.candidates(id).includes(id);
    const own = shows(minions) ? asStrings(await this.#list(calls.listMinion(id)), 'cache.list') : [];
    const banks = shared.filter(({ listing }) => shows(listing)).map(({ bank }) => bank);
    return { id, items: [...new Set([...OWN_ITEMS.filter((item) => own.includes(item)), ...banks])].sort() };
  }
}
