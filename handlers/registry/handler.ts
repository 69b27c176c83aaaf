import type {
  Clue,
  FoundNames,
  Handler,
  HostView,
  Identity,
  Note,
  Plan,
} from '../../src/contracts/handler.js';
import { shareAny } from '../../src/model/addresses.js';
import { spellingsOf } from '../../src/model/names.js';
import type { Ending } from '../../src/model/work.js';
import { meansAll, mergePlans, noGhost, unlikeHolders } from '../plans.js';
import { namesWith } from '../search.js';
import { type FindAll, type ItemChange, write } from './items.js';
import { type Decided, sparingNamesakes } from './namesakes.js';
import { identifiersOf, ownerOf } from './ownership.js';
import type {
  Item,
  ItemFacts,
  ItemHost,
  ItemPlan,
  ItemScope,
  ListedItem,
  Ownership,
  Registry,
} from './registry.js';
import { restorerOf } from './restore.js';
import { witnessOf } from './witness.js';

export const MAY_BE_SUCCESSORS = "it may be a successor's";

/** The handler for a system that keeps items under machines' names. Its type may accept any of `ENDINGS`. */
export function registryHandler<Raw>(
  registry: Registry<Raw>,
  domain: string | undefined,
): Handler<ItemChange<Raw>, Ending> {
  const { list, restore } = registry;
  const namesOf = (name: string): string[] => (registry.usesFullNames ? [name] : spellingsOf(name, domain));
  const findAll: FindAll<Raw> = async (search, otherNames) => {
    const own = namesOf(search.host.name);
    const findUnder = async (name: string) =>
      (await registry.find(name, search)).map((item) => ({ item, isUnderHost: own.includes(name) }));
    return (await Promise.all([...new Set([...own, ...otherNames])].map(findUnder))).flat();
  };

  async function idsInTheWay(host: ItemHost, createdAt: number): Promise<string[]> {
    const items = (await findAll({ purpose: 'find', host }, [])).map(({ item }) => item);
    const inTheWay = items.filter(({ blocksSuccessor, server, keep }) => blocksSuccessor && !server && !keep);
    // It got in with one of them, as it would from a copied disk.
    const hasJoined = inTheWay.some(
      ({ activeAt = 0, addresses = [] }) => activeAt > createdAt && shareAny(addresses, host.addresses),
    );
    return hasJoined ? [] : inTheWay.flatMap(({ instanceId }) => instanceId ?? []);
  }

  return {
    async plan(view) {
      const host = { name: view.name, ...identifiersOf(view.work.machines) };
      const known = view.identities.filter(
        ({ spelling, isUnseen }) => !registry.usesFullNames || !isUnseen || spelling === view.name,
      );
      // Only a system that reports its machines has identities.
      const identities = known.length > 0 ? known : namesOf(view.name).map((name) => unseen(name, view));
      const scopes = identities.map((identity) => ({ host: view, identity }));
      const found = await Promise.all(scopes.map((scope) => decideUnder(registry, host, scope)));
      const decided = sparingNamesakes(found.flat(), registry);
      const plans = scopes.map((scope) => planUnder(registry, host, scope, decided));
      return mergePlans(await Promise.all(plans));
    },

    apply: (changes) => write(changes, registry.remove),

    survey:
      list &&
      async function* () {
        for await (const { key, summary, name, addresses } of list())
          yield { key, summary, spelling: name, addresses };
      },

    async find({ spellings, ...host }) {
      const items = await findAll({ purpose: 'find', host }, registry.usesFullNames ? [] : spellings);
      return { entries: [...new Map(items.map(({ item }) => [item.key, item])).values()] };
    },

    search: registry.search ?? (list && ((clue) => searchIn(list(), clue))),

    idsInTheWay: registry.hidesRefusals ? idsInTheWay : undefined,
    witness: registry.showsLife || registry.writesWithin ? witnessOf(registry, findAll) : undefined,
    restore: restore && restorerOf(restore, findAll),
  };
}

function unseen(spelling: string, { name, holders }: HostView): Identity {
  return {
    spelling,
    host: name,
    marks: [],
    otherMarks: [],
    isShared: holders.length > 0,
    wasKnown: false,
    isUnseen: true,
    hasNewcomer: false,
    credentials: [],
    firstSeen: undefined,
  };
}

async function searchIn(list: AsyncIterable<ListedItem>, clue: Clue): Promise<FoundNames> {
  const items: ListedItem[] = [];
  for await (const item of list) items.push(item);
  const canTell = ({ addresses = [], instanceId }: ListedItem): boolean =>
    clue.address === undefined ? instanceId !== undefined : addresses.length > 0;
  const isBlind = items.length > 0 && !items.some(canTell);
  return { names: namesWith(clue, items), blindSpot: isBlind ? 'it can be asked only by name' : undefined };
}

async function decideUnder<Raw>(
  registry: Registry<Raw>,
  host: ItemHost,
  scope: ItemScope,
): Promise<Decided<Raw>[]> {
  const items = await registry.find(scope.identity.spelling, { purpose: 'plan', host, scope });
  return Promise.all(items.map(async (item) => ({ item, scope, plan: await decide(registry, item, scope) })));
}

async function planUnder<Raw>(
  registry: Registry<Raw>,
  host: ItemHost,
  scope: ItemScope,
  all: Decided<Raw>[],
): Promise<Plan<ItemChange<Raw>>> {
  const decided = all.filter((each) => each.scope === scope);

  // A removal by name would also take what stays, and what the holder registers between the reading and the removal.
  const isBarred =
    registry.removesByName &&
    (scope.identity.isShared || decided.some(({ plan }) => plan.action !== 'remove'));

  const plans = decided.map(async ({ item, plan }): Promise<Plan<ItemChange<Raw>>> => {
    const noteOf = (why: string): Note => ({ key: item.key, summary: `${item.summary}: ${why}` });
    const { alive } = plan;
    if (plan.action === 'wait') return { changes: [], later: plan.why };
    if (plan.action === 'leave') {
      const { why, isNoGhost = false, isUnlikeHolders = false, skip } = plan;
      return {
        changes: [],
        left: [unlikeHolders(noGhost(noteOf(why), isNoGhost), isUnlikeHolders)],
        skip,
        alive,
      };
    }
    if (isBarred)
      return { changes: [], left: [noteOf('the name is not its alone, and removesByValue is not set')] };

    const { tied, hold, mayClear } = plan;
    const prepared = (await registry.prepare?.(item, scope)) ?? item;
    return { changes: [{ ...removalOf(prepared, tied, scope.identity), host }], hold, mayClear, alive };
  });
  return mergePlans(await Promise.all(plans));
}

async function decide<Raw>(registry: Registry<Raw>, item: Item<Raw>, scope: ItemScope): Promise<ItemPlan> {
  const facts = item.belongsWith ?? item;
  const byFacts = ownerOf(facts, scope, registry.isSelfRegistered === true);
  const ownership = (await registry.owner?.(item, scope, byFacts)) ?? byFacts;

  const exemption = exemptionOf(item, scope);
  const usual = exemption ?? planByOwner(facts, scope, ownership);
  const plan = (await registry.decide?.(item, scope, usual, ownership)) ?? usual;
  return exemption && plan.action === 'remove' ? { ...exemption, alive: plan.alive } : plan;
}

/** Why an item stays, whoever's it is. */
function exemptionOf(item: Item<unknown>, { host, identity }: ItemScope): ItemPlan | undefined {
  const { server, keep, isRevocable = item.isCredential } = item;
  if (server) return { action: 'leave', why: `it is ${server}`, skip: `${identity.spelling} is ${server}` };
  if (keep) return { action: 'leave', why: keep, isNoGhost: true };
  if (host.work.kind === 'revocation' && !isRevocable)
    return { action: 'leave', why: 'a revoked key leaves it' };
  return undefined;
}

function planByOwner(facts: ItemFacts, { host, identity }: ItemScope, ownership: Ownership): ItemPlan {
  const { owner, why, doubt, mayClear, alive = facts.alive } = ownership;
  const isRunningAnother = owner === 'another' && alive !== undefined;
  const mayBeAnothers = owner === 'another' || (owner === 'unknown' && identity.isShared);

  if (isRunningAnother || (mayBeAnothers && !doubt && !meansAll(host, identity))) {
    const isNoGhost = isRunningAnother || ownership.isShown;
    return {
      action: 'leave',
      why: why ?? (isNoGhost ? "it is another machine's" : MAY_BE_SUCCESSORS),
      isNoGhost,
      isUnlikeHolders: ownership.isUnlikeHolders,
    };
  }
  return { action: 'remove', tied: owner === 'theirs', hold: doubt, mayClear, alive };
}

function removalOf<Raw>(item: Item<Raw>, tied: boolean, { host }: Identity): Omit<ItemChange<Raw>, 'host'> {
  const { key, summary, isCredential, mark, addresses = [], instanceId, saved } = item;
  return {
    key,
    summary: `remove ${summary}`,
    destructive: true,
    tied,
    isCredential,
    mark,
    addresses,
    names: [host],
    instanceId,
    old: saved,
    ...item.removal,
    item,
  };
}
