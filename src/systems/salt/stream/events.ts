import { tryPlainJson } from '../../../model/json.js';
import { isMapping } from '../values.js';

/** One event on the master's bus. It may hold anyone's secrets, so it is never logged. */
export interface BusEvent {
  tag: string;
  data: Record<string, unknown>;
}

/** In bytes. The events that matter are far smaller, and a job's results can be far larger. */
export const LARGEST_EVENT = 64 * 1024;

/** Both transports frame an event as this and one line of JSON. */
const FIELD = Buffer.from('data:');

export function asEvent(value: unknown): BusEvent | undefined {
  if (!isMapping(value) || typeof value.tag !== 'string' || !isMapping(value.data)) return undefined;
  return { tag: value.tag, data: value.data };
}

export function isEventFrame(frame: Buffer): boolean {
  return FIELD.equals(frame.subarray(0, FIELD.length));
}

/** The event in a frame, if its tag starts with one of `prefixes`. Most of the bus is never parsed. */
export function eventIn(frame: Buffer, prefixes: string[]): BusEvent | undefined {
  if (frame.length > LARGEST_EVENT || !prefixes.some((prefix) => frame.includes(`"${prefix}`)))
    return undefined;
  const event = asEvent(tryPlainJson(frame.toString('utf8', FIELD.length)));
  return prefixes.some((prefix) => event?.tag.startsWith(prefix)) ? event : undefined;
}
