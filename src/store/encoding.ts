import type { Removal } from '../contracts/handler.js';
import type { LedgerEvent } from '../model/events.js';
import { CROWDED, type HostRecord } from '../model/host.js';
import { distinct } from '../model/lists.js';
import type { Note, Result, Status } from '../model/results.js';
import { RETENTION } from '../model/surplus.js';
import { SECOND } from '../model/time.js';

/** How long a killed worker keeps its hosts from the others. */
export const LEASE_TIME = 10 * SECOND;
/** A change that is sent at the last moment has this long to arrive before another worker can have the host. */
export const LEASE_MARGIN = 2 * SECOND;

/** How long a wake-up may take to be acted on before the timer sends another. */
export const GRACE = 10 * SECOND;

/** What the functions in `lua/common.lua` need in every input. */
export function commonInput(now: number): object {
  return { now, grace: GRACE, crowded: CROWDED, retention: RETENTION };
}

/** JSON that a script stores as it is. It goes beside the input, a line each, which saves escaping and unescaping it. */
export class Texts {
  private readonly lines: string[] = [];

  /** Gives its number in the script's `texts`. */
  add(json: string): number {
    // A second line would give every later text another's number.
    if (json.includes('\n')) throw new Error('a text for a script must be one line');
    return this.lines.push(json);
  }

  toString(): string {
    return this.lines.join('\n');
  }
}

/** A host that a handler should look at. */
export interface Wake {
  handler: string;
  host: string;
}

export function decodeWakes(wakes: string[]): Wake[] {
  return distinct(wakes).map((wake) => {
    const [handler = '', host = ''] = wake.split(' ');
    return { handler, host };
  });
}

export function toEntries(flat: string[]): [string, string][] {
  const entries: [string, string][] = [];
  for (let index = 0; index < flat.length; index += 2)
    entries.push([flat[index] ?? '', flat[index + 1] ?? '']);
  return entries;
}

export function decodeHost(name: string, fields: Map<string, string>): HostRecord {
  const revision = Number(fields.get('revision') ?? 0);
  const host: HostRecord = { name, revision, events: [], results: new Map(), receipts: new Map() };
  for (const [field, value] of fields) {
    const subject = field.slice(2);
    if (field.startsWith('e:')) host.events.push(decodeEvent(value, fields.get(`t:${subject}`)));
    else if (field.startsWith('r:')) host.results.set(subject, decodeResult(value));
    else if (field.startsWith('s:')) host.receipts.set(subject, value as Status);
  }
  return host;
}

function decodeEvent(json: string, sightingTimes: string | undefined): LedgerEvent {
  const event = JSON.parse(json) as LedgerEvent;
  // Format 1 has this inside the report.
  if ('report' in event && event.report && 'suspicion' in event.report)
    event.suspicion = String(event.report.suspicion);
  if (sightingTimes === undefined) return event;
  const [time = event.time, lastSeen, activeAt] = sightingTimes.split(' ').map(Number);
  return Object.assign(event, { time, lastSeen, activeAt: activeAt || undefined });
}

export interface JournalEntry {
  time: number;
  handler: string;
  events: string[];
  changes: Removal[];
}

export function encodeResult(result: Result): string {
  return JSON.stringify({ ...result, changes: result.changes.map(withoutUsualSummary) });
}

function decodeResult(json: string): Result {
  return withSummaries(JSON.parse(json) as Result);
}

export function encodeJournalEntry(entry: JournalEntry): string {
  return JSON.stringify({ ...entry, changes: entry.changes.map(withoutUsualSummary) });
}

export function decodeJournalEntry(json: string): JournalEntry {
  return withSummaries(JSON.parse(json) as JournalEntry);
}

/** Most summaries only repeat their key, and would take a tenth of the store. */
function withoutUsualSummary(change: Note): Partial<Note> {
  return change.summary === usualSummaryOf(change) ? { ...change, summary: undefined } : change;
}

function withSummaries<Stored extends { changes: Note[] }>(stored: Stored): Stored {
  for (const change of stored.changes) change.summary ??= usualSummaryOf(change);
  return stored;
}

function usualSummaryOf({ key }: Note): string {
  return `remove ${key}`;
}
