import Type from 'typebox';
import { allEnded } from '../src/async/fence.js';
import type { Finding } from '../src/contracts/finding.js';
import type {
  Change,
  HandlerType,
  HostView,
  Identity,
  Left,
  Plan,
  SystemEntry,
} from '../src/contracts/handler.js';
import { allAddressesOf, areForeign } from '../src/model/ledger/machine.js';
import { formatDuration, parseDuration, SECOND } from '../src/model/time.js';
import { ENDINGS, type Ending, isReported } from '../src/model/work.js';
import type { CacheEntry, KeyEntry, Salt } from '../src/systems/salt/index.js';
import { Period, Section } from '../src/toolkit/settings.js';
import { meansAll, mergePlans, noGhost, restoresNothing, unlikeHolders } from './plans.js';
import {
  grainsShowAnother,
  grainsTie,
  instanceIdOf,
  isAcceptedAfterDeath,
  isAnothersKey,
  isShownAnothers,
  mineTie,
} from './salt-evidence.js';
import { searchGrains } from './salt-search.js';

type Kind = Ending | 'stale-entry';

interface Flush extends Change {
  entry: CacheEntry;
}

/** A minion's cache, with the keys under its id. */
interface Minion {
  cache: CacheEntry;
  key: KeyEntry | undefined;
}

/** The cache's times are whole seconds, and a minion writes within moments of being accepted. */
const TIME_SLACK = 5 * SECOND;

const schema = Section({
  mineTtl: Type.Optional(
    Period({ description: 'The age at which mine data is dropped. 1.5 times `mine_interval` suits.' }),
  ),
});

/** Removes a minion's cached grains, pillar and mine data from the master, whether or not its key is still there. */
export const saltCache: HandlerType<typeof schema, Salt, Kind> = {
  type: 'salt-cache',
  description: 'Removes [cached grains, pillar and mine data](../systems/salt.md#what-goes).',
  schema,
  systems: ['salt'],
  accepts: [...ENDINGS, 'stale-entry'],
  // While its key is accepted, a minion that still runs writes its cache again.
  after: ['salt-key'],
  concurrency: 1024,

  create(settings, salt) {
    const mineTtl = settings.mineTtl === undefined ? undefined : parseDuration(settings.mineTtl);

    async function planFor(identity: Identity, host: HostView<Kind>): Promise<Plan<Flush>[]> {
      const { work } = host;
      // The cache first: a minion that is accepted in between then has its key seen.
      const caches = await salt.cached([identity.spelling]);
      const keys = caches.length > 0 || isReported(work) ? await salt.keysUnder([identity.spelling]) : [];

      const accepted = keys.find((entry) => entry.keys.accepted !== undefined);
      if (isReported(work) && accepted) {
        const cache = caches.find(({ id }) => id === accepted.id);
        return [await planUnderAccepted(cache, accepted, identity, host, salt)];
      }
      const minions = caches.map((cache) => ({ cache, key: keys.find(({ id }) => id === cache.id) }));
      if (work.kind === 'stale-entry') {
        const stale = minions.flatMap((minion) => staleIn(minion, mineTtl) ?? []);
        return [
          {
            changes: stale
              .map(({ part }) => flush(part, true, identity))
              .filter(({ key }) => key === work.entry),
          },
        ];
      }
      return Promise.all(minions.map((minion) => planMinion(minion, identity, host, salt)));
    }

    return {
      async plan(host: HostView<Kind>): Promise<Plan<Flush>> {
        return mergePlans(
          (await Promise.all(host.identities.map((identity) => planFor(identity, host)))).flat(),
        );
      },
      async apply(changes: Flush[]): Promise<void> {
        await allEnded(changes.map(({ entry }) => salt.flush(entry)));
      },
      async find({ spellings }) {
        const caches = await salt.cached(spellings);
        const entries = caches.map(async (cache) => ({
          key: keyOf(cache),
          summary: describe(cache),
          ...(await salt.grains(cache.id)),
        }));
        return { entries: await Promise.all(entries) };
      },
      search: (clue) => searchGrains(clue, salt),
      survey: () => survey(salt, mineTtl),
      blindSpot: async () => ((await salt.cacheHidesMinions()) ? CANNOT_LIST.message : undefined),
      restore: restoresNothing('it does not come back, and a running minion writes it again by itself'),
      check: async () => [
        ...((await salt.cacheHidesMinions()) ? [CANNOT_LIST] : []),
        ...(mineTtl === undefined ? [] : await checkAges(salt)),
      ],
    };
  },
};

const MINE_TTL_NEEDS_RUNNER: Finding = {
  level: 'error',
  message: 'mineTtl does nothing, as no stock call shows the age of mine data',
  fix: 'install deploy/salt/runners/sexton.py on the master, or take mineTtl out',
};

const MINE_TTL_NEEDS_TIMES: Finding = {
  level: 'error',
  message: "mineTtl does nothing, as the master's cache driver keeps no times",
  fix: 'use a driver that does, such as localfs, or take mineTtl out',
};

const CANNOT_LIST: Finding = {
  level: 'warning',
  message: "the master's cache driver cannot list minions, so no sweep or poll finds cache whose key is gone",
  fix: 'remove such cache with `sexton retire NAME`, or use the localfs or consul driver',
};

async function checkAges(salt: Salt): Promise<Finding[]> {
  if (!(await salt.hasRunner())) return [MINE_TTL_NEEDS_RUNNER];
  return (await salt.cacheKeepsTimes()) ? [] : [MINE_TTL_NEEDS_TIMES];
}

/** The master reported a key's end, and has an accepted one. If that is a new one, the old one's cache is still served. */
async function planUnderAccepted(
  cache: CacheEntry | undefined,
  key: KeyEntry,
  identity: Identity,
  host: HostView<Kind>,
  salt: Salt,
): Promise<Plan<Flush>> {
  const isNew = isAnothersKey(key.keys.accepted, identity) || (key.acceptedAt ?? 0) + SECOND > host.work.time;
  const old = cache && isNew ? await predecessorsItems(cache, key, key.acceptedAt, host, salt) : [];
  if (cache && old.length > 0) return { changes: [flush({ ...cache, items: old }, true, identity)] };
  return {
    changes: [],
    skip: host.journalled.length > 0 ? undefined : `the key of ${key.id} is still accepted`,
  };
}

async function planMinion(
  { cache, key }: Minion,
  identity: Identity,
  host: HostView<Kind>,
  salt: Salt,
): Promise<Plan<Flush>> {
  const { work } = host;
  const accepted = key?.keys.accepted;
  const isAnothers =
    isAnothersKey(accepted, identity) || (key !== undefined && isAcceptedAfterDeath(key, host));
  const isShared = identity.isShared || isAnothers;
  // Only an accepted key makes cache count as a living minion's.
  if (!key || accepted === undefined) {
    const tied = isShared || identity.marks.length > 0 || isReported(work);
    return { changes: [flush(cache, tied || (await grainsTie(cache.id, identity, host, salt)), identity)] };
  }

  const isOwnKey = identity.marks.includes(accepted) && !isAnothers;
  // Another machine's grains may be all that ties this key to it, for when its own turn comes.
  const isStrangers = !isOwnKey && (await grainsShowAnother(cache.id, host, salt));
  const tied = isOwnKey || (!isStrangers && (await grainsTie(cache.id, identity, host, salt)));
  if (!isShared && !isStrangers)
    return {
      changes: [{ ...flush(cache, tied, identity), instanceId: await instanceIdOf(cache.id, host, salt) }],
    };
  // A stock flush cannot be conditional, and a successor may start while the ping waits.
  const isStillTied = async (): Promise<boolean> =>
    cache.written !== undefined || (await grainsTie(cache.id, identity, host, salt));
  if (tied && (isOwnKey || (!(await salt.answers(key.id, key.keys)) && (await isStillTied()))))
    return { changes: [flush(cache, true, identity)] };

  const isAllMeant = meansAll(host, identity);
  if (isAllMeant && !(await salt.answers(key.id, key.keys)))
    return { changes: [flush(cache, false, identity)] };

  const old = await predecessorsItems(cache, key, isShared ? key.acceptedAt : undefined, host, salt);
  const rest = cache.items.filter((item) => !old.includes(item));
  const changes = old.length > 0 ? [flush({ ...cache, items: old }, true, identity)] : [];
  if (rest.length === 0) return { changes };

  const spared = { ...cache, items: rest };
  if (isAllMeant || isStrangers) return { changes, left: [leftover(spared, true)] };
  // No ping may come between the last look and a flush, as the successor may start meanwhile. The next plan can tell.
  if (changes.length > 0) return { changes, left: [leftover(spared, false)] };
  // The old key has only just made way for this one, so the cache is the old machine's until the new one starts.
  const isKeyNew = work.kind === 'retirement' && host.followsRemoval === true;
  if (isKeyNew && !(await isRewritten(cache, key, host, salt)))
    return { changes, left: [unlikeHolders(leftover(spared, false))] };
  const isShown =
    (await isShownAnothers(key, identity, host, salt)) &&
    (isKeyNew || (await isRewritten(cache, key, host, salt)));
  return { changes, left: [leftover(spared, isShown)] };
}

/** Without times, the cache under another's key may be the predecessor's until that minion has started. */
async function isRewritten(
  cache: CacheEntry,
  key: KeyEntry,
  { work, holders }: HostView<Kind>,
  salt: Salt,
): Promise<boolean> {
  if (cache.written) return true;
  const grains = await salt.grains(cache.id);
  if (holders.some(({ instanceIds }) => instanceIds.includes(grains?.instanceId ?? ''))) return true;
  const isElsewhere = grains && areForeign(grains, { addresses: work.machines.flatMap(allAddressesOf) });
  return isElsewhere || salt.answers(key.id, key.keys);
}

/** Under a successor's key, the old machine's mine data is served until the first mine update. */
async function predecessorsItems(
  { items, written }: CacheEntry,
  key: KeyEntry,
  keyCame: number | undefined,
  host: HostView<Kind>,
  salt: Salt,
): Promise<string[]> {
  if (!written) return items.includes('mine') && (await mineTie(key, host, salt)) ? ['mine'] : [];
  const before = Math.max((keyCame ?? 0) - TIME_SLACK, host.holders.length > 0 ? host.predatesHolders : 0);
  return items.filter((item) => (written[item] ?? Number.POSITIVE_INFINITY) < before);
}

async function* survey(salt: Salt, mineTtl: number | undefined): AsyncIterable<SystemEntry> {
  let hasKeys = false;
  // What a cache means is not known until the master has shown that it lists keys.
  const waiting: Minion[] = [];
  for await (const page of salt.keyAndCachePages()) {
    for (const { key, cache } of page) {
      if (key) hasKeys = true;
      if (cache) waiting.push({ key, cache });
    }
    if (!hasKeys) continue;
    for (const minion of await withoutEmptyFolders(waiting.splice(0), salt)) yield entryOf(minion, mineTtl);
  }
  const oddity = 'the master lists no key at all, so it may be at fault';
  for (const minion of waiting) yield { ...entryOf(minion, mineTtl), oddity };
}

/** A stock listing also shows the empty folder that `cache.clear_all` leaves, and each look costs a call. */
async function withoutEmptyFolders(listed: Minion[], salt: Salt): Promise<Minion[]> {
  const needsLook = ({ cache, key }: Minion): boolean =>
    cache.items.length === 0 && key?.keys.accepted === undefined;
  const unsure = listed.filter(needsLook).map(({ cache }) => cache.id.toLowerCase());
  if (unsure.length === 0) return listed;

  const looked = new Map((await salt.cached(unsure)).map((cache) => [cache.id, cache]));
  return listed.flatMap((minion) => {
    const cache = needsLook(minion) ? looked.get(minion.cache.id) : minion.cache;
    return cache ? { ...minion, cache } : [];
  });
}

function entryOf(minion: Minion, mineTtl: number | undefined): SystemEntry {
  const { cache } = minion;
  const stale = staleIn(minion, mineTtl);
  return {
    key: keyOf(cache),
    summary: describe(stale?.part ?? cache),
    spelling: cache.id,
    stale: stale?.why,
  };
}

/** What the master's own data shows to be stale. */
function staleIn(
  { cache, key }: Minion,
  mineTtl: number | undefined,
): { part: CacheEntry; why: string } | undefined {
  if (key?.keys.accepted === undefined)
    return { part: cache, why: 'the minion has cache and no accepted key' };
  const age = Date.now() - (cache.written?.mine ?? Number.POSITIVE_INFINITY);
  if (mineTtl === undefined || age <= mineTtl) return undefined;
  return {
    part: { ...cache, items: ['mine'] },
    why: `its mine data was last updated ${formatDuration(age)} ago`,
  };
}

function flush(entry: CacheEntry, tied: boolean, { host }: Identity): Flush {
  // Not the contents: pillar holds secrets, and a living minion writes all of it again by itself.
  const old = { id: entry.id, items: entry.items };
  return {
    key: keyOf(entry),
    summary: `remove ${describe(entry)}`,
    destructive: true,
    tied,
    addresses: [],
    names: [host],
    old,
    entry,
  };
}

function leftover(entry: CacheEntry, isAnothers: boolean): Left {
  const why = isAnothers ? "it is another machine's" : "it may be a successor's";
  return noGhost({ key: keyOf(entry), summary: `${describe(entry)}: ${why}` }, isAnothers);
}

function keyOf({ id }: CacheEntry): string {
  return `cache ${id}`;
}

function describe({ id, items }: CacheEntry): string {
  return `the cache of the minion ${id}${items.length > 0 ? ` (${items.join(', ')})` : ''}`;
}
