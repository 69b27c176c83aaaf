import { InputError, quote } from './errors.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The present, in epoch milliseconds. Passed in wherever a rule depends on it. */
export type Clock = () => number;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const DURATION_PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;

/** Reads `500ms`, `30s`, `1h30m` or a bare number of seconds, as milliseconds. */
export function parseDuration(value: string): number {
  const text = value.trim().toLowerCase();
  if (/^\d+(\.\d+)?$/.test(text)) return Math.round(Number(text) * SECOND);
  if (text === '' || text.length > 40 || text.replace(DURATION_PART, '') !== '') {
    throw new InputError(`${quote(value)} is not a duration such as 30s, 10m or 1h`);
  }
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(DURATION_PART)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
  }
  return Math.round(total);
}

/** Rounds to the largest unit that keeps the figure readable. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds >= 2 * DAY) return `${Math.round(milliseconds / DAY)}d`;
  if (milliseconds >= 2 * HOUR) return `${Math.round(milliseconds / HOUR)}h`;
  if (milliseconds >= 2 * MINUTE) return `${Math.round(milliseconds / MINUTE)}m`;
  if (milliseconds >= SECOND) return `${Math.round(milliseconds / SECOND)}s`;
  return `${Math.round(milliseconds)}ms`;
}

export function formatTime(time: number): string {
  return new Date(time).toISOString();
}

const TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:Z|UTC|GMT|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?$/i;

/** As seconds this is the year 5138 and as milliseconds 1973, so no real time is ambiguous. */
const SMALLEST_MILLISECONDS = 1e11;

/** Reads RFC 3339, where a missing zone means UTC, or epoch seconds or milliseconds. */
export function parseTime(value: string | number): number {
  const text = String(value).trim();
  const time = /^\d+(\.\d+)?$/.test(text) ? fromEpoch(Number(text)) : fromTimestamp(text);
  if (!Number.isFinite(time)) {
    throw new InputError(
      `${quote(value)} is not a time: use RFC 3339 (2026-03-02T10:15:30Z), or epoch seconds or milliseconds`,
    );
  }
  return time;
}

/** Reads a time, a day from its start in UTC, or how long ago, such as `2h`. */
export function parseSince(value: string, now: number): number {
  const text = value.trim();
  if (/^[\d.]+\s*(ms|[smhd])/i.test(text)) return now - parseDuration(text);
  // An offset's "+" that was not escaped in a URL arrives as a space.
  return parseTime(
    text.replace(/^(\d{4}-\d\d-\d\d)$/, '$1T00:00').replace(/(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, '$1+$2'),
  );
}

function fromEpoch(number: number): number {
  return Math.round(number < SMALLEST_MILLISECONDS ? number * SECOND : number);
}

function fromTimestamp(text: string): number {
  const match = TIMESTAMP.exec(text);
  if (!match) return Number.NaN;
  const [, date, minute, seconds = '0', fraction = '', sign, offsetHours = '0', offsetMinutes = '0'] = match;

  const start = Date.parse(`${date}T${minute}:00Z`);
  // Date.parse rolls 30 February over into March.
  const exists = Number.isFinite(start) && formatTime(start).startsWith(`${date}T${minute}`);
  if (!exists || Number(seconds) > 60) return Number.NaN;

  const milliseconds = Number(seconds) * SECOND + Number(fraction.padEnd(3, '0').slice(0, 3));
  const offset = Number(offsetHours) * HOUR + Number(offsetMinutes) * MINUTE;
  return start + milliseconds + (sign === '-' ? offset : -offset);
}
