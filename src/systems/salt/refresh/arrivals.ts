import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { NewEntry } from '../../../contracts/handler.js';
import type { KeyValueStore } from '../../../contracts/part-context.js';
import { chunksOf } from '../../../model/lists.js';
import { type Clock, HOUR, SECOND } from '../../../model/time.js';
import { RightsError } from '../../setup.js';
import type { CacheEntry, KeyEntry, Salt } from '../index.js';

/** Whether the peers know of the mine data under a minion's accepted key. */
type MineState = { key: string } & ({ awaitedSince: number } | { arrivedAt: number });

/** Its peers are about to be refreshed, perhaps without its mine data. */
export interface Absence {
  /** In lower case. */
  spellings: string[];
  /** Mine data that arrived at this time or later does not count as removed. */
  time: number;
}

interface Awaited {
  id: string;
  standing: MineState & { awaitedSince: number };
}

/** Stored once the first listing is. No minion's id has a space. */
const LISTED = 'first listing';

/** Without the runner each look at a minion costs a call, and one without mine functions never sends any. */
const STOCK_WAITS_FOR = 3 * HOUR;

/** The cache's times are whole seconds. */
const TIME_SLACK = 2 * SECOND;

const MOST_KEYS_BY_NAME = 200;
const WRITES_AT_ONCE = 500;

/**
 * Finds mine data that the peers have not been refreshed for. The master fires no event when it stores any.
 * Data is awaited only under a newly accepted key, or after sexton's own clean-up: a minion can flush and send
 * its mine as it likes, and must not get the fleet refreshed by it.
 */
export class MineArrivals {
  private readonly standings = new Map<string, MineState>();
  private version: string | undefined;

  constructor(
    private readonly salt: Salt,
    private readonly keyValues: KeyValueStore<MineState>,
    private readonly now: Clock,
    private readonly log: Logger,
  ) {}

  /** An arrival is noted only once it is filed, so a crash in between repeats it, under the same id. */
  async find(file: (entries: NewEntry[]) => Promise<void>, spellings?: string[]): Promise<void> {
    const before = await this.read();
    if (!before.has(LISTED)) return this.learnFleet();

    const isWhole = spellings === undefined || spellings.length > MOST_KEYS_BY_NAME;
    const keys = acceptedIn(await (isWhole ? this.salt.allKeys() : this.salt.fingerprintsUnder(spellings)));
    const fresh = [...keys].filter(([id, key]) => before.get(id)?.key !== key);
    await inChunks(fresh, ([id, key]) =>
      this.keyValues.change(id, () => ({ key, awaitedSince: this.now() })),
    );
    // A master that lists no key at all may be at fault.
    if (isWhole && keys.size > 0) {
      const gone = [...before.keys()].filter((id) => id !== LISTED && !keys.has(id));
      await inChunks(gone, (id) => this.keyValues.change(id, () => undefined));
    }

    const awaited = await this.awaitedAmong(keys);
    const haveArrived = await Promise.all(awaited.map(({ id }) => this.hasOwnMine(id)));
    const arrived = awaited.filter((_, index) => haveArrived[index]);
    const time = this.now();
    await file(arrived.map((each) => toEntry(each, time)));
    await inChunks(arrived, ({ id, standing }) =>
      // One that has changed meanwhile was removed again.
      this.keyValues.change(id, (old) =>
        isDeepStrictEqual(old, standing) ? { key: standing.key, arrivedAt: time } : old,
      ),
    );
  }

  /** Call it before the refresh. Mine data may well go and come back between two looks. */
  async awaitReturnOf(absences: Absence[]): Promise<void> {
    const latest = new Map<string, number>();
    for (const { spellings, time } of absences) {
      for (const spelling of spellings) latest.set(spelling, Math.max(time, latest.get(spelling) ?? 0));
    }
    const concerned = [...(await this.read())].filter(
      ([id, standing]) =>
        (latest.get(id.toLowerCase()) ?? 0) > ('arrivedAt' in standing ? standing.arrivedAt : 0),
    );
    try {
      const mines = await Promise.all(concerned.map(([id]) => this.cacheWithMine(id)));
      await inChunks(
        concerned.filter((_, index) => !mines[index]),
        ([id]) => this.keyValues.change(id, (old) => old && { key: old.key, awaitedSince: this.now() }),
      );
    } catch (error) {
      // An account that may not list the cache finds no arrivals, and still refreshes for removals.
      if (!(error instanceof RightsError)) throw error;
    }
  }

  /** What is there at the first look is no news. Stock calls would take a call for each minion to tell who has none. */
  private async learnFleet(): Promise<void> {
    const keys = acceptedIn(await this.salt.allKeys());
    const caches = (await this.salt.hasRunner()) ? await this.salt.allCached() : undefined;
    const served = new Set(caches ? caches.filter(hasMine).map(({ id }) => id) : keys.keys());
    await inChunks([...keys], ([id, key]) =>
      this.keyValues.change(id, () =>
        served.has(id) ? { key, arrivedAt: 0 } : { key, awaitedSince: this.now() },
      ),
    );
    await this.keyValues.change(LISTED, () => ({ key: '', arrivedAt: 0 }));
    this.log.info({ minions: keys.size }, 'learned which minions have mine data');
  }

  private async awaitedAmong(keys: Map<string, string>): Promise<Awaited[]> {
    const awaited = [...(await this.read())].flatMap(([id, standing]) =>
      keys.has(id) && 'awaitedSince' in standing ? [{ id, standing }] : [],
    );
    if (awaited.length === 0 || (await this.salt.hasRunner())) return awaited;
    return awaited.filter(({ standing }) => this.now() - standing.awaitedSince < STOCK_WAITS_FOR);
  }

  /** What is older than the key is a predecessor's. Only the runner can tell. */
  private async hasOwnMine(id: string): Promise<boolean> {
    const cache = await this.cacheWithMine(id);
    const written = cache?.written?.mine;
    if (written === undefined) return cache !== undefined;
    return written + TIME_SLACK >= ((await this.salt.acceptedAt(id)) ?? Number.POSITIVE_INFINITY);
  }

  private async cacheWithMine(id: string): Promise<CacheEntry | undefined> {
    return (await this.salt.cached([id])).find((cache) => cache.id === id && hasMine(cache));
  }

  private async read(): Promise<ReadonlyMap<string, MineState>> {
    const { version, isWhole, entries } = await this.keyValues.since(this.version);
    if (isWhole) this.standings.clear();
    for (const [id, standing] of entries) {
      if (standing) this.standings.set(id, standing);
      else this.standings.delete(id);
    }
    this.version = version;
    return this.standings;
  }
}

function acceptedIn(entries: KeyEntry[]): Map<string, string> {
  return new Map(entries.flatMap(({ id, keys }) => (keys.accepted ? [[id, keys.accepted] as const] : [])));
}

function hasMine({ items }: CacheEntry): boolean {
  return items.includes('mine');
}

function toEntry({ id, standing }: Awaited, time: number): NewEntry {
  return {
    id: `${id} ${standing.awaitedSince}`,
    key: `mine ${id}`,
    summary: `the master has mine data of ${id} that its peers may lack`,
    spelling: id,
    time,
  };
}

async function inChunks<Item>(items: Item[], write: (item: Item) => Promise<unknown>): Promise<void> {
  for (const some of chunksOf(items, WRITES_AT_ONCE)) await Promise.all(some.map(write));
}
