import type { LogPointer } from '../model/audit.js';

// The members of the sorted set `audit`. Each starts with its time, so they are in order as text, and need no score.

/** Stands in place of the host, where an action is on the whole service. `lua/losses.lua` writes such a line too. */
const ALL_HOSTS = '*';

const TIME_DIGITS = 13;

/** What every line of this time starts with. */
export function lineAt(time: number): string {
  const clamped = Math.min(Math.max(Math.floor(time), 0), 10 ** TIME_DIGITS - 1);
  return String(clamped).padStart(TIME_DIGITS, '0');
}

export function lineOf({ time, host, event, handler = '', sources, by }: LogPointer): string {
  return `${lineAt(time)}\t${host}\t${event}\t${handler}\t${sources.join(',')}\t${by.join(',')}`;
}

/** Nothing else keeps an action that is no event for the whole retention, so its line holds all of it. */
export function lineOfAction(action: { time: number; name?: string }): string {
  return `${lineAt(action.time)}\t${action.name ?? ALL_HOSTS}\t${JSON.stringify(action)}`;
}

/** Gives nothing for an action on the whole service. */
export function hostIn(line: string): string | undefined {
  const host = line.slice(TIME_DIGITS + 1, line.indexOf('\t', TIME_DIGITS + 1));
  return host === ALL_HOSTS ? undefined : host;
}

/** Gives an action as JSON. */
export function parseAuditLine(line: string): LogPointer | string {
  const [time, host = '', event = '', handler, sources, by] = line.split('\t');
  if (event.startsWith('{')) return event;
  return {
    time: Number(time),
    host,
    event,
    handler: handler || undefined,
    sources: sources ? sources.split(',') : [],
    by: by ? by.split(',') : [],
  };
}
