import type { Json } from '../../contracts/handler.js';
import {
  claimsAmong,
  type Fate,
  fateOf,
  isOperators,
  type LogPointer,
  releasesOf,
} from '../../model/audit.js';
import { InputError, quote } from '../../model/errors.js';
import { type Claim, type Decision, isClaim } from '../../model/events.js';
import { type HostRecord, isWaitingRoom } from '../../model/host.js';
import { groupBy } from '../../model/lists.js';
import { count } from '../../model/text.js';
import { formatDuration, formatTime } from '../../model/time.js';
import { authorsOf, isPointer, type LoggedAction, type LogQuery } from '../../store/audit.js';
import type { OperatorAction } from '../../store/controls.js';
import type { JournalEntry } from '../../store/encoding.js';
import type { Store } from '../../store/store.js';

/** One change, or one decision. */
export interface LogEntry {
  time: string;
  /** `change`, or what was decided, such as `release` or `pause`. */
  action: string;
  name: string | null;
  handler: string | null;
  summary: string;
  outcome: Fate['outcome'] | null;
  detail: string | null;
  sources: string[];
  by: string[];
  reason: string | null;
  events: string[];
  old: Json;
}

export interface LogPage {
  entries: LogEntry[];
  /** Pass it as `after` for the next page. */
  next: string | null;
}

const EVENTS_NAMED = 3;

/** Every change and decision in a span of time. The index is filtered first, and only the page's own hosts are read. */
export async function readLog(store: Store, query: LogQuery): Promise<LogPage> {
  await store.backfill.complete();
  const { items, last } = await store.audit.page(query);

  const pointers = items.filter(isPointer);
  const pasts = new Map(
    await Promise.all(
      [...groupBy(pointers, ({ host }) => host)].map(
        async ([name, own]) => [name, await readPast(store, name, own)] as const,
      ),
    ),
  );
  const entries = items.flatMap((item) => {
    if (!isPointer(item)) return [entryOfAction(item)];
    const past = pasts.get(item.host);
    if (!past) return [];
    return item.handler === undefined ? entriesOfDecision(item, past.host) : entriesOfChanges(item, past);
  });
  return { entries, next: last === undefined ? null : Buffer.from(last).toString('base64url') };
}

export function parseLogCursor(text: string): string {
  const line = Buffer.from(text, 'base64url').toString();
  if (!/^\d+\t/.test(line)) throw new InputError(`${quote(text)} is not the "next" of a page of the log`);
  return line;
}

/** As much of a host as some pointers need. */
interface Past {
  host: HostRecord;
  journal: JournalEntry[];
}

async function readPast({ hosts }: Store, name: string, pointers: LogPointer[]): Promise<Past> {
  const times = pointers.filter(({ handler }) => handler !== undefined).map(({ time }) => time);
  const [host, journal] = await Promise.all([
    hosts.read(name),
    times.length > 0 ? hosts.journalAround(name, Math.min(...times), Math.max(...times)) : [],
  ]);
  // The archive can be long, so it is read only for what is not at hand.
  const atHand = new Set(host.events.map(({ id }) => id));
  const needed = [
    ...pointers.map(({ event }) => event),
    ...journal.flatMap(({ events }) => events),
    ...host.events.flatMap((event) => (isClaim(event) ? [] : event.targets)),
  ];
  return { host: needed.every((id) => atHand.has(id)) ? host : await hosts.readWithArchive(name), journal };
}

function entriesOfChanges(pointer: LogPointer, { host, journal }: Past): LogEntry[] {
  const writes = journal.filter(
    ({ time, handler, events }) =>
      time === pointer.time && handler === pointer.handler && events[0] === pointer.event,
  );
  return writes.flatMap(({ handler, events, changes }) => {
    const claims = claimsAmong(host.events, events);
    const releases = releasesOf(host, events).filter(({ time }) => time <= pointer.time);
    const { reason = null } = [...claims, ...releases].findLast((event) => event.reason !== undefined) ?? {};
    // `sealed` may hold secrets, and is left behind.
    return changes.map(({ key, summary, old }) => ({
      ...entryAt(pointer, 'change', summary),
      ...fateOf(key, host, claims, handler),
      handler,
      reason,
      events,
      old,
    }));
  });
}

function entriesOfDecision(pointer: LogPointer, host: HostRecord): LogEntry[] {
  const decision = host.events.find(({ id }) => id === pointer.event);
  if (!decision || !isOperators(decision)) return [];
  const subjects = isClaim(decision) ? (decision.restores ?? []) : decision.targets;
  const summary = summaryOf(decision, claimsAmong(host.events, subjects));
  return [
    {
      ...entryAt(pointer, actionOf(decision), summary),
      handler: decision.handler ?? null,
      reason: decision.reason ?? null,
      events: [decision.id, ...subjects],
    },
  ];
}

function actionOf({ type }: Decision | Claim): string {
  if (type.startsWith('operator.')) return type.slice('operator.'.length);
  if (type === 'machine.restored') return 'restore';
  return type === 'leftovers.removed' ? 'remove leftovers' : 'retire';
}

/** The action, and what it was about. */
function summaryOf(decision: Decision | Claim, subjects: Claim[]): string {
  const action = actionOf(decision);
  if (action === 'dismiss') return 'dismiss leftovers';
  if (isClaim(decision))
    return decision.instanceId === undefined ? action : `${action} machine ${decision.instanceId}`;

  const named = subjects
    .slice(0, EVENTS_NAMED)
    .map(({ type, instanceId }) => (instanceId === undefined ? type : `${type} ${instanceId}`));
  const more = subjects.length > EVENTS_NAMED ? ` and ${subjects.length - EVENTS_NAMED} more` : '';
  return `${action} ${named.join(', ')}${more}`;
}

function entryOfAction(logged: LoggedAction): LogEntry {
  if (!('summary' in logged)) return entryOfOperation(logged);
  const { time, action, summary, name: host, reason = null, old = null } = logged;
  return { ...entryAt({ time, host, ...authorsOf(logged) }, action, summary), reason, old };
}

function entryOfOperation(operation: OperatorAction): LogEntry {
  const { time, action, source, match, hosts, for: duration, reason = null } = operation;
  const terms = [
    hosts !== undefined && count(hosts, 'host'),
    duration !== undefined && `for ${formatDuration(duration)}`,
    source !== undefined && `from ${source}`,
    match !== undefined && `matching ${match}`,
  ];
  const summary = [action, ...terms.filter((term) => term !== false)].join(' ');
  return { ...entryAt({ time, ...authorsOf(operation) }, action, summary), reason };
}

type Place = Pick<LogPointer, 'time' | 'sources' | 'by'> & { host?: string };

function entryAt({ time, host, sources, by }: Place, action: string, summary: string): LogEntry {
  return {
    time: formatTime(time),
    action,
    name: host === undefined || isWaitingRoom(host) ? null : host,
    handler: null,
    summary,
    outcome: null,
    detail: null,
    sources,
    by,
    reason: null,
    events: [],
    old: null,
  };
}
