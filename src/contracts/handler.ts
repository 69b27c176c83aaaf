import type { Static, TObject } from 'typebox';
import type { Identity } from '../model/identities.js';
import type { Machine } from '../model/ledger/machine.js';
import type { Protection } from '../model/protection.js';
import type { JournalledChange, Left, Note } from '../model/results.js';
import type { Work, WorkKind } from '../model/work.js';
import type { Json } from './custom.js';
import type { Finding } from './finding.js';
import type { PartContext } from './part-context.js';
import type { PartRoute } from './route.js';
import type { System } from './system.js';
import type { Witness } from './witness.js';

export type { Identity, Json, Left, Machine, Note, Work };

/** One host, as the ledger knows it, and the one piece of work to plan for. */
export interface HostView<Kind extends WorkKind = WorkKind> {
  name: string;
  work: Work<Kind>;
  /** The living machines. Nothing of theirs may be removed. For a drop, it leaves out the dropped machines. */
  holders: Machine[];
  /** The names under which the handler's system may have the work's machines. */
  identities: Identity[];
  /** An entry that was last written before this time is no holder's. */
  predatesHolders: number;
  /** What earlier plans for this work set out to change, for when half of a removal hides the other half. */
  journalled: JournalledChange[];
  /** The death is old enough for an unannounced successor to have moved in. Removals that are not `tied` will be held. */
  isOld: boolean;
  /** A handler that this one comes after has removed something for the same event. */
  followsRemoval?: boolean;
  /** Whether this work may take something from another host. Not if its source may not name that host. */
  mayTakeFrom?(other: string): boolean;
  /** The plan will only be shown, so nothing need be read for the journal's sake. */
  isPreview?: boolean;
}

export interface Change extends Note {
  destructive: boolean;
  /** Its value shows it to be the retired machine's. Otherwise it is removed for being at the name. */
  tied?: boolean;
  /** Its machine signs in with it, so a drop leaves it to one that shows life. */
  isCredential?: boolean;
  /** What tells that credential from others, such as its fingerprint. */
  mark?: string;
  /** The addresses that it touches, for `protect`. */
  addresses: string[];
  /** Other hosts that it touches, for `protect`. */
  names?: string[];
  /** The instance id that the entry itself gives, by which a sweep may find its machine alive under another name. */
  instanceId?: string;
  /** How the system will report this removal, so that its echo is known for one: the spelling, then any `part`. */
  echo?: string;
  /** What is there now, for the journal. */
  old: Json;
  /** More that a restore needs. It is journalled too, but may hold secrets, and so is never shown. */
  sealed?: Json;
}

/** With no changes and none of the reasons below, a plan says that the system is as it should be. */
export interface Plan<C extends Change = Change> {
  changes: C[];
  /** What is at the name and stays, each with the reason in its summary. */
  left?: Left[];
  /** Why an operator must approve these changes first. */
  hold?: string;
  /** A new machine may soon show that the `hold` is needless, so the engine first looks again for `patience`. */
  mayClear?: boolean;
  /** How the machine shows life after all, since the verdict. The engine looks again for `patience`, and then holds the changes. */
  alive?: string;
  /** What to wait for. Nothing is applied, and the engine looks again. Waiting is not an error. */
  later?: string;
  /** Why the work does not apply here. Once any changes are made, the work is `skipped` instead of `done`. */
  skip?: string;
}

/** One thing that a system holds. */
export interface SystemEntry extends Note {
  /** The system's name for its machine. */
  spelling: string;
  /** Why it should go, if the system alone shows that. */
  stale?: string;
  /** What is odd about it. A sweep reports such an entry, and never removes it. */
  oddity?: string;
  /** The addresses that it points its name at. */
  addresses?: string[];
}

/** A host that an operator wants to see, with the ids and addresses that its machines are known to have had. */
export interface SoughtHost {
  name: string;
  /** The names under which a system may have it, in lower case. */
  spellings: string[];
  instanceIds: string[];
  addresses: string[];
}

/** One thing that a system has for a host. Leave out what it does not say of its machine. */
export interface FoundEntry extends Note {
  instanceId?: string;
  addresses?: string[];
  /** When the machine last wrote to it. */
  activeAt?: number;
}

export interface FoundEntries {
  entries: FoundEntry[];
  /** What could not be looked for, and why. */
  blindSpot?: string;
}

/** One of the two. An id matches in any case. */
export interface Clue {
  address?: string;
  instanceId?: string;
}

export interface FoundNames extends Omit<FoundEntries, 'entries'> {
  /** As the system spells them. */
  names: string[];
}

/** Something that a system has gained for a machine. */
export interface NewEntry extends Note {
  /** One arrival that is filed twice has the same id, and makes one event. */
  id: string;
  spelling: string;
  time: number;
}

/** A change as the journal has it. */
export interface Removal extends Note {
  old: Json;
  sealed?: Json;
}

/** Puts back what a handler removed. The engine treats it like a handler: plan, journal, apply, and plan again. */
export interface Restorer<C extends Change = Change> {
  /**
   * Reads, and changes nothing. `changes` put back what is still missing: none is destructive, and their `old` is null.
   * `left` says what cannot come back, and why. `hold` says what shows that a successor has the name or an address.
   */
  plan(removals: Removal[], host: Pick<HostView, 'name' | 'holders'>, context: Context): Promise<Plan<C>>;
  /** It only adds, and never overwrites. */
  apply(changes: C[], context: Context): Promise<void>;
}

export interface Context {
  /** The living machines of any host. */
  holdersOf(name: string): Promise<Machine[]>;
}

/**
 * Cleans one system. The engine does the rest: guards, journal, deadlines, retries, and the read-back,
 * which is a second `plan` that must come out empty. Throw `PermanentError` where a retry cannot help.
 */
export interface Handler<C extends Change = Change, Kind extends WorkKind = WorkKind> {
  /** Reads, and changes nothing. An error or an odd reply must throw, never pass for "nothing there". */
  plan(host: HostView<Kind>, context: Context): Promise<Plan<C>>;
  /** Conditional, where the system allows it. It may be called again with changes that were already made. */
  apply(changes: C[], context: Context): Promise<void>;
  /**
   * Everything that the system holds for any machine, in few requests. It throws rather than give a part.
   * A stale entry comes back to `plan` as a `stale-entry`, and a host that no inventory has, as a retirement.
   */
  survey?(context: Context): AsyncIterable<SystemEntry>;
  /** For `sexton find`: all that it has for a host, whoever's it is. It throws if it cannot tell. Only a handler that keeps nothing lacks it. */
  find?(host: SoughtHost): Promise<FoundEntries>;
  /** For the same: the hosts that it has with an address or an instance id. */
  search?(clue: Clue): Promise<FoundNames>;
  /** What this system has no way to list, if anything. A sweep says so. */
  blindSpot?(): Promise<string | undefined>;
  /**
   * Files what has arrived since it last looked, under these spellings or under any. Each comes back to `plan` as a
   * `follow-up`. One worker calls it, at each `poll` of its system and when machines are seen to start.
   */
  findArrivals?(file: (entries: NewEntry[]) => Promise<void>, spellings?: string[]): Promise<void>;
  /** For a system that keeps no trace of whom it refuses: the instance ids in the entries that would refuse this new machine. */
  idsInTheWay?(machine: Omit<SoughtHost, 'spellings'>, createdAt: number): Promise<string[]>;
  /** For a handler whose entries point names at addresses, as DNS records do. */
  addressRecords?: AddressRecords;
  restore?: Restorer;
  /** For a handler that can see life where its system cannot. It is asked for every verdict. */
  witness?: Witness;
  /** Has it the rights that it needs, beyond what its system checks? */
  check?(): Promise<Finding[]>;
  /** In place of its type's. */
  concurrency?: number;
  /** Runs before all else. If it throws, the service does not start. */
  start?(): Promise<void>;
  close?(): Promise<unknown>;
}

/** What the engine asks only of a handler whose entries point names at addresses. */
export interface AddressRecords {
  /** Which of a living machine's addresses its name should have. */
  expects(name: string, addresses: string[]): string[];
  /** A birth is `done` only if this handler did its part, whatever others did about a predecessor. */
  readonly provesBirths: boolean;
  /**
   * By name, what is still at these hosts or points at them, under the keys that a plan for `leftovers` would give.
   * One call serves a whole burst. It throws rather than give a part.
   */
  findLeftovers(hosts: DeadHost[], context: Context): Promise<Map<string, Leftover[]>>;
  /** The removals that took what these living machines have announced. The engine has `restore` put those back. */
  announcedAmong(removals: Removal[], holders: Machine[]): Removal[];
}

/** Such a handler's plan may say more. */
export interface AddressPlan<C extends Change = Change> extends Plan<C> {
  /** The changes point the name at a living machine, which puts the `tied` ones outside the brake. */
  pointsAtHolder?: boolean;
  /** For a birth: the name has a value of a machine that nobody announced. */
  foundOthers?: boolean;
}

/** So may an entry of its survey. */
export interface AddressEntry extends SystemEntry {
  /** It spreads its name over the addresses of other hosts, and so is no machine's. */
  isPool?: boolean;
  /** Something that belongs with its addresses is missing, like a PTR. */
  isIncomplete?: boolean;
}

/** A name under which a machine has died or was replaced. */
export interface DeadHost {
  name: string;
  /** Those that its machines announced, and those that were removed from it. Any may be another host's by now. */
  addresses: string[];
  /** A machine holds the name again, and owns what is at it or points at it. Only the addresses are to be looked for. */
  isHeld?: boolean;
}

/** Something that stayed after a host's clean-up, and may be a ghost. */
export interface Leftover extends Note {
  /** The handler's settings say that it is to be removed without an operator. */
  isDue?: boolean;
}

/** The engine guards what `plan` proposes. A handler that also writes at other times must heed these itself. */
export interface Guards {
  dryRun: boolean;
  protection: Protection;
  isPaused(): Promise<boolean>;
  /** What the engine allows each `plan` and `apply`, in milliseconds. */
  deadline: number;
  /** Those of the whole config. Only the log blanks them by itself. */
  secrets: string[];
}

export interface HandlerType<
  Schema extends TObject = TObject,
  S extends System | undefined = System | undefined,
  Kind extends WorkKind = WorkKind,
> {
  type: string;
  /** Its line in docs/reference/configuration.md, in Markdown: what it is, and where its guide is. */
  description: string;
  /** Its settings, apart from those that every handler has. */
  schema: Schema;
  /** The types of system that it can work on. With none it takes no `system`, and is its own under its own name. */
  systems: string[];
  /**
   * The kinds of work that its `plan` is given. Without `birth`, a birth reaches it only as the retirement of a
   * predecessor. With `stale-entry`, its survey runs at each `poll` of its system.
   */
  accepts: readonly Kind[];
  /** The types of handler that it comes after, where they work on the same system. */
  after?: string[];
  /** How many hosts it works on at once, in each process. */
  concurrency: number;
  /** What it adds to the API. They are given the configured handlers of this type. */
  routes?: PartRoute<Handler>[];
  /** What is wrong with settings that the schema accepts, if anything. */
  flawIn?(settings: Static<Schema>): string | undefined;
  create(
    settings: Static<Schema>,
    system: S,
    partContext: PartContext,
    guards: Guards,
  ): Handler<Change, Kind>;
}
