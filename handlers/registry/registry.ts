// What a system supplies to `registryHandler`. It gives facts, and a rule only where it has one of its own.

import type {
  Change,
  Clue,
  FoundNames,
  HostView,
  Identity,
  Json,
  Note,
  Removal,
  Restorer,
} from '../../src/contracts/handler.js';
import type { Ending } from '../../src/model/work.js';

type MaybePromise<T> = T | Promise<T>;

/** A system that keeps a list of items under machines' names. `Raw` is whatever it needs to remove one. */
export interface Registry<Raw> {
  /** All that is under this one spelling, whoever's it is. It changes nothing, and throws if it cannot tell. */
  find(name: string, search: ItemSearch): Promise<Item<Raw>[]>;
  /** In the order in which `find` gave them. Conditional, where the system allows it. Any may be gone already. */
  remove(items: Item<Raw>[], host: ItemHost): Promise<void>;
  /** For the sweep: every machine's items. It throws rather than give a part. */
  list?(): AsyncIterable<ListedItem>;
  /** For `sexton find`, where `list` gives no addresses or ids: the names that have one. */
  search?(clue: Clue): Promise<FoundNames>;
  /** `Restorer` is for a system that must put things back in steps. */
  restore?: Recreation<Raw> | Irreversible | Restorer;

  /**
   * Machines write their own items, with ids and addresses that no event need have announced. Otherwise people or
   * programs keep the list, and an item stays if its id, or failing that its addresses, are not the dead machine's.
   */
  isSelfRegistered?: boolean;
  /** In such a list, two items are two machines, unless they share an instance id or an address. */
  hasOneItemEach?: boolean;
  /** `find` is asked for the host's full name, and not for its short one too. */
  usesFullNames?: boolean;
  /** `remove` may take all that is under the name, so it is not called while any of that is to stay. */
  removesByName?: boolean;
  /** It keeps no trace of a machine that it refuses, so each new machine's name is looked up for an item that `blocksSuccessor`. */
  hidesRefusals?: boolean;
  /** Its items can be `alive`, so it is asked for every verdict. Not for a system that has a witness of its own. */
  showsLife?: boolean;
  /** Machines write to their items at least this often. An `activeAt` after a death is then a sign of life too. */
  writesWithin?: number;

  /** Reads what else the journal or the removal needs, for an item that is to go. */
  prepare?(item: Item<Raw>, scope: ItemScope): Promise<Item<Raw>>;
  /** For a system that knows more of whose an item is than its facts say. */
  owner?(item: Item<Raw>, scope: ItemScope, usual: Ownership): MaybePromise<Ownership>;
  /** For a system with its own reasons to leave or hold. It cannot remove a server, or what is to be kept. */
  decide?(item: Item<Raw>, scope: ItemScope, usual: ItemPlan, ownership: Ownership): MaybePromise<ItemPlan>;
}

/** What an item says of its machine. Leave out what the system does not know. */
export interface ItemFacts {
  /** What an operator calls the item, such as "the node web1". */
  summary: string;
  /** It proves whose the item is. So leave it out if a successor can take the item over with the old id in it. */
  instanceId?: string;
  /** The system's own id for the machine, as its sightings give it. Its type needs `holdsKeys` or `marksMachines`. */
  mark?: string;
  addresses?: string[];
  /** When the machine got this item. Only where a successor cannot take the item over without changing that. */
  enrolledAt?: number;
  /** When the machine last wrote to it. */
  activeAt?: number;
  /** What it did then, such as "ran Chef". */
  activity?: string;
  /** How its machine shows life now. */
  alive?: string;
  /** How the system has found its machine to have stopped. */
  silence?: string;
  /** A new machine cannot join under the name while it is there. */
  blocksSuccessor?: boolean;
}

export interface Item<Raw> extends ItemFacts {
  /** It is stored. With an id in it, a plan that was approved never covers what a successor makes under the name. */
  key: string;
  raw: Raw;
  /** For the journal, where operators can read it, and for a restore. */
  saved: Json;
  /** Where its change differs from the usual: "remove" and its summary, under its key. */
  removal?: Partial<Pick<Change, 'key' | 'summary' | 'echo' | 'sealed' | 'instanceId'>>;
  /** It has the same owner as this other item, whose facts are the ones that count. */
  belongsWith?: ItemFacts;
  /** Its machine signs in with it. */
  isCredential?: boolean;
  /** A revocation removes it. By default, only a credential is. */
  isRevocable?: boolean;
  /** Why it never goes, such as "it is an admin". It is no machine's, and so no leftover. */
  keep?: string;
  /** It is one of the system's own servers, such as "a Consul server". The work is skipped. */
  server?: string;
}

export interface ListedItem extends Note {
  /** The system's name for its machine. */
  name: string;
  /** With these, `sexton find` can search the list by address or id. */
  addresses?: string[];
  instanceId?: string;
}

/** A host by its full name, with the ids and addresses of the machines in question. An empty list means unknown. */
export interface ItemHost {
  name: string;
  instanceIds: string[];
  addresses: string[];
}

/** Why `find` is called. Most systems need none of it. */
export type ItemSearch = { host: ItemHost } & (
  | { purpose: 'plan'; scope: ItemScope }
  | { purpose: 'verdict' | 'restore' | 'find'; scope?: undefined }
);

/** The work, and one name under which it is being planned. */
export interface ItemScope {
  host: HostView<Ending>;
  identity: Identity;
}

/** For a system that can make an item again from what was `saved`. */
export interface Recreation<Raw> {
  /** `name` is the one that the item was under, where that may be none of its host's own. */
  read(saved: Json, sealed: Json | undefined): Item<Raw> & { name?: string };
  /** It only adds, and never overwrites. `find` must then give each item under the `key` that it had. */
  create(items: Item<Raw>[], host: ItemHost): Promise<void>;
  /** As in `Irreversible`, where only some items can come back. For those it gives undefined. */
  lost?(removal: Removal, name: string): string | undefined;
}

interface Irreversible {
  /** Tells an operator what cannot come back, and what to do instead. */
  lost(removal: Removal, name: string): string;
}

export interface Ownership {
  /** `theirs` is tied to the work's machines by more than its name. `unknown` goes only if nobody else has the name. */
  owner: 'theirs' | 'another' | 'unknown';
  /** For `another`: it cannot be theirs, and is not only spared in case it is a successor's. So it is no leftover. */
  isShown?: boolean;
  /** It is spared, but the name's holder does not explain it. */
  isUnlikeHolders?: boolean;
  /** Why it stays, in place of the usual words. */
  why?: string;
  /** It is planned for removal whoever's it may be, and held for an operator with this reason. */
  doubt?: string;
  /** A new machine may soon settle the `doubt`. */
  mayClear?: boolean;
  /** A sign of life, where the item's facts have none. */
  alive?: string;
}

/** What becomes of one item. The fields mean what they do in a `Plan`. */
export type ItemPlan = { alive?: string } & (
  | { action: 'remove'; tied: boolean; hold?: string; mayClear?: boolean }
  | { action: 'leave'; why: string; isNoGhost?: boolean; isUnlikeHolders?: boolean; skip?: string }
  | { action: 'wait'; why: string }
);
