export const CLAIM_TYPES = [
  'instance.created',
  'instance.destroyed',
  'node.deleted',
  'key.revoked',
  'node.seen',
] as const;

export type ClaimType = (typeof CLAIM_TYPES)[number];

/** For instance ids and senders' event ids. An Azure resource path can be this long. */
export const LONGEST_ID = 512;

/** What a sender said, with its names and addresses in their one spelling. It has a name or an instance id. */
export interface Announcement {
  type: ClaimType;
  /** The sender's own id for the event. Nothing else makes a duplicate. */
  senderId?: string;
  time?: number;
  name?: string;
  instanceId?: string;
  addresses: string[];
  /** For a drop: the system that is finished with the machine. */
  system?: string;
}

/** An announcement as the ledger keeps it: a claim and a reason to look, never an order. */
export interface Claim {
  id: string;
  type: ClaimType;
  source: string;
  /** The stated time if `dated`, and otherwise the time of arrival. */
  time: number;
  dated: boolean;
  arrived: number;
  instanceId?: string;
  addresses: string[];
  system?: string;
  /** For an operator's drop: the one handler to run. */
  handler?: string;
  /** It gave only an instance id, and was filed under a name that had announced that id. */
  nameless?: true;
  /** Its source allows two living machines to share a name. */
  sharedNames?: true;
  /** The handlers that owe work for it: those that were configured, and concerned, when it arrived. */
  handlers: string[];
  /** Those of them that were in dry run then. */
  dryRun?: string[];
  reason?: string;
}

/** The source of `sexton retire`. No configured source may take this name. */
export const OPERATOR = 'operator';

export type Action = 'release' | 'discard' | 'retry';

/** What an operator decided about some of a host's claims. */
export interface Decision {
  id: string;
  type: `operator.${Action}`;
  time: number;
  arrived: number;
  targets: string[];
  /** For each doubtful claim that was released: an event of each machine that the operator agreed it means. */
  confirms?: Record<string, string[]>;
  reason?: string;
}

export type LedgerEvent = Claim | Decision;

export function isClaim(event: LedgerEvent): event is Claim {
  return !event.type.startsWith('operator.');
}

export function isDecision(event: LedgerEvent): event is Decision {
  return !isClaim(event);
}

export type Meaning = 'birth' | 'death' | 'drop' | 'sighting';

export function meaningOf(claim: Pick<Claim, 'type' | 'system' | 'handler'>): Meaning {
  switch (claim.type) {
    case 'instance.created':
      return 'birth';
    case 'instance.destroyed':
      return 'death';
    case 'node.deleted':
      return (claim.system ?? claim.handler) === undefined ? 'death' : 'drop';
    case 'key.revoked':
      return 'drop';
    case 'node.seen':
      return 'sighting';
  }
}
