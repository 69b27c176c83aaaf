import { type Claim, type Decision, isClaim, isDecision, type LedgerEvent, OPERATOR } from './events.js';
import { type HostRecord, resultOf } from './host.js';

/** Where the log finds a decision or a write to the journal, and what it can be filtered by without reading that. */
export interface LogPointer {
  time: number;
  host: string;
  /** The decision, or the first of the events that the changes were made for. */
  event: string;
  /** Only for changes. */
  handler?: string;
  sources: string[];
  by: string[];
}

/** What the journal says of some changes, apart from the changes themselves. */
interface Journalled {
  time: number;
  handler: string;
  events: string[];
}

/** Whoever released the events answers for their changes, beside whoever sent them. */
export function pointerToChanges(host: HostRecord, { time, handler, events }: Journalled): LogPointer {
  const claims = claimsAmong(host.events, events);
  const by = tokensOf([...claims, ...releasesOf(host, events)]);
  return { time, host: host.name, event: events[0] ?? '', handler, sources: sourcesOf(claims), by };
}

/** A decision about events has their sources, so that a sender's log shows what became of them. */
export function pointerToDecision(
  host: string,
  decision: Decision | Claim,
  among: LedgerEvent[] = [],
): LogPointer {
  const targets = isClaim(decision) ? [] : claimsAmong(among, decision.targets);
  const sources = targets.length > 0 ? sourcesOf(targets) : [OPERATOR];
  return { time: decision.arrived, host, event: decision.id, sources, by: tokensOf([decision]) };
}

/** A retirement, a restore and a removal of leftovers are stored as claims, and are decisions all the same. */
export function isOperators(event: LedgerEvent): event is Decision | Claim {
  return isClaim(event) ? event.source === OPERATOR : isDecision(event);
}

export function claimsAmong(events: LedgerEvent[], ids: string[]): Claim[] {
  const wanted = new Set(ids);
  return events.filter(isClaim).filter(({ id }) => wanted.has(id));
}

export function releasesOf(host: HostRecord, ids: string[]): Decision[] {
  const wanted = new Set(ids);
  return host.events
    .filter(isDecision)
    .filter(({ type, targets }) => type === 'operator.release' && targets.some((id) => wanted.has(id)));
}

function sourcesOf(claims: Claim[]): string[] {
  return [...new Set(claims.map(({ source }) => source))].sort();
}

function tokensOf(events: (Claim | Decision)[]): string[] {
  return [...new Set(events.flatMap(({ by }) => by ?? []))].sort();
}

/** Only `done` has been read back. Any other change was sent, or about to be, and may or may not have been made. */
export const OUTCOMES = ['done', 'pending', 'failed', 'held', 'unconfirmed'] as const;

export interface Fate {
  outcome: (typeof OUTCOMES)[number];
  /** Why it is not `done`. */
  detail: string | null;
}

/** What became of a change. The journal is written beforehand, so only the results of its claims can tell. */
export function fateOf(key: string, host: HostRecord, claims: Claim[], handler: string): Fate {
  const results = claims.map((claim) => resultOf(host, claim, handler));
  const isConfirmed = results.some(
    ({ status, changes, unconfirmed }) =>
      (status === 'done' || status === 'partial') &&
      changes.some((change) => change.key === key) &&
      !unconfirmed?.includes(key),
  );
  if (isConfirmed) return { outcome: 'done', detail: null };

  for (const { status, reason = null } of results) {
    if (status === 'pending' || status === 'failed' || status === 'held')
      return { outcome: status, detail: reason };
  }
  const [ended] = results;
  const detail = ended ? (ended.reason ?? 'the work ended without it') : 'its event has expired';
  return { outcome: 'unconfirmed', detail };
}
