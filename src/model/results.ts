/** In order of precedence: an event has the first of these that any of its handlers has. */
export const STATUSES = [
  'pending',
  'failed',
  'held',
  'unresolved',
  'planned',
  'partial',
  'done',
  'skipped',
] as const;

export type Status = (typeof STATUSES)[number];

export const OPEN_STATUSES = ['pending', 'failed', 'held', 'unresolved'] as const;

export type OpenStatus = (typeof OPEN_STATUSES)[number];

/** Open work is still owed. Any other result is final. */
export function isOpen(status: Status): status is OpenStatus {
  return OPEN_STATUSES.some((open) => open === status);
}

export function overallStatus(statuses: readonly Status[]): Status {
  return STATUSES.find((status) => statuses.includes(status)) ?? 'skipped';
}

/** One thing in a system: changed, to be changed, or left alone. */
export interface Note {
  /** The same thing has the same key in every plan. */
  key: string;
  summary: string;
}

/** Something that a plan leaves. Once nobody holds the name it is a leftover, unless it is known to be no ghost. */
export interface Left extends Note {
  /** It is shown to be another machine's, or is no entry of a machine at all. */
  isNoGhost?: true;
  /** A holder does not explain it, so it may be a ghost even beside one. */
  isUnlikeHolders?: true;
}

export interface JournalledChange extends Note {
  addresses: string[];
}

/** What the engine remembers between attempts at open work. */
export interface Progress {
  /** The latest setback was an error, and not a wait. */
  metFault?: true;
  /** When the system first gave a plan. */
  firstRead?: number;
  /** The only destructive changes that may still be made, by key. */
  ceiling?: string[];
  /** For a birth: the anchors of the machines that the ceiling was set for. */
  ceilingFor?: string[];
  /** An operator has seen the plan behind the ceiling, and released it. */
  approved?: true;
  /** The ceiling before that release. */
  firstCeiling?: string[];
  /** For a drop or a revocation: its result's `marks`. */
  marks?: string[];
  /** For a creation: its task's `otherIds`. */
  otherIds?: string[];
  /** Written to the journal, and so perhaps applied. */
  journalled?: JournalledChange[];
  /** When the present run of faults or waits began, and how long it is. */
  stuckSince?: number;
  attempts?: number;
  /** When to look again, where that is not left to the backoff. */
  lookAgainAt?: number;
  /** For the verdict: when it last asked, when the machine last answered, and since when it has been silent. */
  askedAt?: number;
  aliveAt?: number;
  silentSince?: number;
  /** For a suspected rebuild: since when each newcomer's mark is known to have been there. */
  newcomers?: Record<string, number>;
  /** Those that were there at the first look that reached every system. */
  firstNewcomers?: string[];
  /** The handler has sent for a verdict, and has not gone on since. */
  sentForVerdict?: true;
}

/** What the systems that can show life made of some machines. */
export interface Verdict {
  /** `unknown` is where none of them had the machine, or could tell. */
  outcome: 'gone' | 'unknown' | 'alive' | 'released';
  time: number;
  /** An event of each. */
  machines: string[];
  /** The systems that could not be asked. */
  unreached?: string[];
  /** Another machine lives under the name, at none of the death's addresses. */
  hasSuccessorElsewhere?: true;
}

/** Where one handler stands with one claim. */
export interface Result {
  status: Status;
  reason?: string;
  changes: Note[];
  left: Left[];
  /** The keys of those `changes` that were journalled, and left the plan before the system was seen to take them. */
  unconfirmed?: string[];
  /** For a retirement: those that its changes had and its events did not. The search finds the host by them. */
  addresses?: string[];
  /** For a drop or a revocation: the marks of the credentials that it tied to its machines, whether they went or stayed. */
  marks?: string[];
  /** It waits on other work, so there is no plan of its own to release or discard. */
  derived?: true;
  /** A sender relies on it for proof that a new machine has its name, so its birth is not `done` without it. */
  isProof?: true;
  /** For a birth: the name had a value of a machine that nobody had announced. */
  foundOthers?: true;
  verdict?: Verdict;
  progress?: Progress;
}

export function bareResult(status: Status, reason?: string): Result {
  return { status, reason, changes: [], left: [] };
}

export function toNote({ key, summary }: Note): Note {
  return { key, summary };
}
