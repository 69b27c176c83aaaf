import type { Change, HandlerType, HostView, Note, Plan } from '../src/contracts/handler.js';
import { Section } from '../src/contracts/settings.js';
import { shareAny } from '../src/model/addresses.js';
import { allAddressesOf } from '../src/model/ledger/machine.js';
import { spellingsOf } from '../src/model/names.js';
import type { CacheEntry, Salt } from '../src/systems/salt/index.js';

interface Flush extends Change {
  entry: CacheEntry;
}

interface Evidence {
  entry: CacheEntry;
  answers: boolean;
  /** The addresses in its cached grains, if they were read. */
  addresses: string[];
  tied: boolean;
}

const schema = Section({});

/** Removes a minion's cached grains, pillar and mine data from the master, whether or not its key is still there. */
export const saltCache: HandlerType<typeof schema, Salt> = {
  type: 'salt-cache',
  schema,
  systems: ['salt'],
  actsOnBirths: false,
  actsOnDrops: true,
  // Each stock call takes the master a quarter of a second, and queued calls must not outlast their deadline.
  concurrency: 128,

  create: (_settings, salt, { domain }) => ({
    async plan(host: HostView): Promise<Plan<Flush>> {
      const entries = await salt.cached(spellingsOf(host.name, domain));
      const evidence = await Promise.all(entries.map((entry) => examine(entry, host, salt)));

      if (host.holders.length === 0) {
        const living = evidence.find(({ answers }) => answers);
        return {
          changes: evidence.map(toFlush),
          alive: living && `the minion ${living.entry.id} still answers`,
        };
      }
      const isPredecessors = ({ tied, answers }: Evidence): boolean => tied && !answers;
      return {
        changes: evidence.filter(isPredecessors).map(toFlush),
        left: evidence.filter((item) => !isPredecessors(item)).map(toLeftover),
      };
    },

    async apply(changes: Flush[]): Promise<void> {
      await Promise.all(changes.map(({ entry }) => salt.flush(entry)));
    },
  }),
};

async function examine(entry: CacheEntry, { duty, holders, isOld }: HostView, salt: Salt): Promise<Evidence> {
  const announced = duty.kind === 'birth' ? [] : duty.machines.flatMap(allAddressesOf);
  // Reading grains costs a call a minion, so it is kept for when the name alone is not enough.
  const needsTie = (holders.length > 0 || isOld) && announced.length > 0;
  // That a dropped machine still runs is no objection, but one that answers may be its successor.
  const needsPing = duty.kind === 'retirement' || holders.length > 0;
  const [addresses = [], answers] = await Promise.all([
    needsTie ? salt.cachedAddresses(entry) : undefined,
    needsPing && salt.answers(entry.id),
  ]);
  const mayBeHolders = holders.some(
    (holder) => holder.addresses.length === 0 || shareAny(holder.addresses, addresses),
  );
  return { entry, answers, addresses, tied: shareAny(addresses, announced) && !mayBeHolders };
}

function toFlush({ entry, addresses, tied }: Evidence): Flush {
  return {
    key: keyOf(entry),
    summary: `remove ${describe(entry)}`,
    destructive: true,
    tied,
    addresses,
    // Not the contents: pillar holds secrets, and a living minion writes all of it again by itself.
    old: { id: entry.id, items: entry.items },
    entry,
  };
}

function toLeftover({ entry }: Evidence): Note {
  return {
    key: keyOf(entry),
    summary: `${describe(entry)}: it may belong to the machine that holds the name`,
  };
}

function keyOf({ id }: CacheEntry): string {
  return `cache ${id}`;
}

function describe({ id, items }: CacheEntry): string {
  return `the cache of the minion ${id} (${items.join(', ')})`;
}
