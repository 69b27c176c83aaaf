import type { Location } from './locations.js';

export const CLAIM_TYPES = [
  'instance.created',
  'instance.destroyed',
  'node.deleted',
  'key.revoked',
  'node.seen',
] as const;

/** The claims that only sexton makes. */
export const OWN_CLAIM_TYPES = [
  'entry.stale',
  'entry.arrived',
  'machine.restored',
  'leftovers.removed',
  'rebuild.suspected',
] as const;

export type ClaimType = (typeof CLAIM_TYPES | typeof OWN_CLAIM_TYPES)[number];

/** For instance ids and senders' event ids. An Azure resource path can be this long. */
export const LONGEST_ID = 512;

/** What a sender said, with its names and addresses in their one spelling. It has a name or an instance id. */
export interface IncomingEvent {
  type: ClaimType;
  /** The sender's own id for the event. Nothing else makes a duplicate. */
  senderId?: string;
  time?: number;
  name?: string;
  instanceId?: string;
  /** Where that instance is, if its cloud says. */
  location?: Location;
  addresses: string[];
  /** For a drop, the system that is finished with the machine. For a sighting, the one that has it. */
  system?: string;
  /** That system's own word on the machine, where the event comes from it. */
  report?: Report;
  /** For a death that may be forged: the system that must confirm it. Its source's `confirmWith` can only object. */
  confirmWith?: string[];
  /** Sources that give the same scope share their senders' ids: one event that comes by two ways is one. */
  senderScope?: string;
  /** A list shows the machine to exist. Lists lag, so this never revives one. */
  listed?: true;
  /** For a birth: the machine may have more addresses than these, as an inventory often gives only the primary one. */
  mayHaveMore?: true;
  /** Why it may be a fault of the system that shows it. Nothing is removed for it until an operator agrees. */
  suspicion?: string;
  /** For a sighting: its mark may be a new machine's, which has come in the holder's place. */
  mayShowRebuild?: true;
}

/**
 * A system's own word on a machine. It may be forged, or be the echo of sexton's own work, so a reported drop or
 * death is void while the system still has the machine.
 */
export interface Report {
  /** The system's name for the machine, exactly as it spells it. */
  spelling: string;
  /** What went, where that is not the entry in the system's list but something beside it, like a Chef client. */
  part?: string;
  /** What it knows the machine by, such as a key's fingerprint. */
  mark?: string;
  /** The fingerprint of what it signs in with, where that is apart from its mark, like a Chef client's key. */
  credential?: string;
  /** The mark was only offered, like a key that is pending or denied. */
  tentative?: true;
  /** The machine did something, such as signing in. Otherwise it is merely in a list. */
  active?: true;
  /** All that the system knows of it was read, so the next comparison with its list need not read it again. */
  complete?: true;
}

/** An incoming event as the ledger keeps it: a claim and a reason to look, never an order. */
export interface Claim {
  id: string;
  type: ClaimType;
  source: string;
  /** The stated time if `dated`, and otherwise the time of arrival. */
  time: number;
  dated: boolean;
  arrived: number;
  instanceId?: string;
  location?: Location;
  addresses: string[];
  /** Never stored. The fold moves loopback, link-local and such addresses here, since they tell no machine from another. */
  localAddresses?: string[];
  system?: string;
  report?: Report;
  /** The witnesses that must find the machine absent: for a death its own, for a birth those that it may replace. */
  confirmWith?: string[];
  /** Its source cannot vouch for it. Only the first witness, under the host's own name, can confirm it. */
  forgeable?: true;
  /** Equal sightings are one claim, whose `time` is the first. These are the last, and the last that was activity. */
  lastSeen?: number;
  activeAt?: number;
  /** For an operator's drop or a stale entry: the handler to run. */
  handler?: string;
  /** The key of a stale entry. */
  entry?: string;
  /** It gave only an instance id, and was filed under a name that had announced that id. */
  nameless?: true;
  /** What its cloud calls the machine. It stands in for the host name only if the system in `lookUpIn` gives none. */
  label?: string;
  listed?: true;
  mayHaveMore?: true;
  suspicion?: string;
  /** The system to ask for the name or the addresses that it lacks. */
  lookUpIn?: string;
  /** It repeats this birth, with the addresses that were looked up for it. */
  completes?: string;
  /** By handler, the keys of the only destructive changes that may be made for it. */
  allowed?: Record<string, string[]>;
  /** An operator has seen those changes, so the brake does not count them. */
  approved?: true;
  /** For a restore: the deaths and drops that it takes back, and whose removals it puts back. */
  restores?: string[];
  /** A death is among them, so a machine lives under the name even if the ledger never knew it alive. */
  revives?: true;
  /** Its source allows two living machines to share a name. */
  sharedNames?: true;
  /** A death that had an id from its sender. Another such from the same source is no repeat of it. */
  hasSenderId?: true;
  /** Its source never repeats or reorders events. */
  inOrder?: true;
  /** The platform that runs the machine reported it. */
  fromCloud?: true;
  /** For a restore that takes nothing back: the events that removed what a living machine has announced. */
  putsBack?: string[];
  /** For a suspected rebuild: the events that gave reason for it, and one of the machine that it is about, if that is known. */
  signs?: { creation?: string; sighting?: string; holder?: string };
  /** The other names under which its instance id had been announced when it arrived. */
  otherNames?: string[];
  /** The handlers that owe work for it: those that were configured, and concerned, when it arrived. */
  handlers: string[];
  /** Those of them that were in dry run then. */
  dryRun?: string[];
  reason?: string;
  /** The name of the API token that it came with. A sender's event has none. */
  by?: string;
}

/** The source of `sexton retire`. No configured source may take this name. */
export const OPERATOR = 'operator';

/** The source of stale entries. */
export const SURVEY = 'survey';

/** The source of what a sweep finds. */
export const SWEEP = 'sweep';

/** The source of a restore that sexton makes by itself. */
export const JOURNAL = 'journal';

/** The source of a suspected rebuild: the death of a name's holder, if the systems bear it out. */
export const REBUILD = 'sexton:rebuild';

/** Asking witnesses is work like a handler's, and stands among a claim's handlers under this name. */
export const WITNESS = 'witness';

/** So is looking up a name or addresses. */
export const LOOKUP = 'lookup';

export type Action = 'release' | 'discard' | 'retry';

/** Who acts, by the name of their token, and why. */
export interface Attribution {
  by?: string;
  reason?: string;
}

/** What an operator decided about some of a host's claims. */
export interface Decision {
  id: string;
  /** A dismissal is of the host's leftovers, and has no targets. */
  type: `operator.${Action | 'dismiss' | 'skip'}`;
  time: number;
  arrived: number;
  targets: string[];
  /** For each doubtful claim that was released: an event of each machine that the operator agreed it means. */
  confirms?: Record<string, string[]>;
  /** A release that only lets its targets past the brake. Every other guard still applies. */
  brakeOnly?: true;
  /** For a skip: the handler whose work it ended. */
  handler?: string;
  reason?: string;
  /** The name of the operator's token. */
  by?: string;
}

/** What the witnesses said of a claim, where that settles it. */
export interface Evidence {
  id: string;
  type: 'witness.answered';
  time: number;
  arrived: number;
  targets: string[];
  /** An event of each machine that was found absent. None means that the claim is refuted. */
  absent: string[];
  /** The platform that ran them said so. */
  byCloud?: true;
  /** They had seen those very machines, which settles a doubt about whom the claim means. */
  settlesDoubt?: true;
  /** The death had happened by then, since the creation after that was another machine's. */
  diedBy?: number;
  /** A creation whose machine has answered, at the address that it gave. */
  answeredFor?: string;
  reason: string;
}

export type LedgerEvent = Claim | Decision | Evidence;

export function isClaim(event: LedgerEvent): event is Claim {
  return !('targets' in event);
}

export function isDecision(event: LedgerEvent): event is Decision {
  return event.type.startsWith('operator.');
}

export function isEvidence(event: LedgerEvent): event is Evidence {
  return event.type === 'witness.answered';
}

/** Those that change a system for it. */
export function handlersOf({ handlers }: Claim): string[] {
  return handlers.filter((handler) => handler !== WITNESS && handler !== LOOKUP);
}

export function isAllDryRun(claim: Claim): boolean {
  return claim.dryRun !== undefined && handlersOf(claim).every((name) => claim.dryRun?.includes(name));
}

export type Meaning = 'birth' | 'death' | 'drop' | 'sighting' | 'restore';

export function meaningOf(claim: Pick<Claim, 'type' | 'system' | 'handler'>): Meaning {
  switch (claim.type) {
    case 'instance.created':
      return 'birth';
    case 'instance.destroyed':
    case 'rebuild.suspected':
      return 'death';
    case 'node.deleted':
      return (claim.system ?? claim.handler) === undefined ? 'death' : 'drop';
    case 'key.revoked':
    case 'entry.stale':
    case 'entry.arrived':
    case 'leftovers.removed':
      return 'drop';
    case 'node.seen':
      return 'sighting';
    case 'machine.restored':
      return 'restore';
  }
}
