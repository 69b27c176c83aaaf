import type { IncomingHttpHeaders } from 'node:http';
import type { Delivery } from '../contracts/source.js';
import { InputError } from '../model/errors.js';
import { LONGEST_ID } from '../model/events.js';
import { isMapping, tryJson } from '../model/json.js';
import { decodeText, inField, parseLine } from '../model/text.js';

/** A CloudEvent as structured mode writes it: its attributes, beside `data` or `data_base64`. */
export type CloudEvent = Record<string, unknown>;

export function isCloudEvent(value: unknown): value is CloudEvent {
  return isMapping(value) && 'specversion' in value;
}

/** The attributes of an event in binary mode, where the body is its data. Undefined for any other request. */
export function binaryAttributes(headers: IncomingHttpHeaders): CloudEvent | undefined {
  if (headers['ce-specversion'] === undefined && headers['ce-type'] === undefined) return undefined;
  if (/^\s*application\/cloudevents/i.test(headers['content-type'] ?? '')) return undefined;
  const attributes = Object.entries(headers)
    .filter(([name]) => name.startsWith('ce-'))
    .map(([name, value]) => [name.slice('ce-'.length), decodeHeader(String(value))]);
  return { specversion: '1.0', ...Object.fromEntries(attributes) };
}

/** Many senders encode nothing, so a stray "%" stands for itself. */
function decodeHeader(value: string): string {
  const text = /^"(.*)"$/.exec(value)?.[1]?.replace(/\\(.)/g, '$1') ?? value;
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Its data, decoded, or undefined if that is not JSON. */
export function dataOf({ data, data_base64: encoded }: CloudEvent): unknown {
  if (typeof encoded === 'string') return tryJson(decodeText(Buffer.from(encoded, 'base64')));
  return typeof data === 'string' ? tryJson(data) : data;
}

/** What a duplicate shares with the first delivery: an id is unique only within its `source`. */
export function identityOf(event: CloudEvent): string {
  const required = (attribute: string): string =>
    inField(attribute, () => {
      const value = event[attribute];
      const text = typeof value === 'string' || typeof value === 'number' ? String(value) : '';
      if (text.trim() === '') throw new InputError('it is missing, and a CloudEvent must have one');
      return parseLine(text, LONGEST_ID);
    });
  return `${required('source').replaceAll(' ', '%20')} ${required('id')}`;
}

/** Agrees to take a sender's events. That grants nothing, since each delivery is verified by itself. */
export function allowOrigin({ headers }: Delivery): Record<string, string> {
  const origin = headers['webhook-request-origin'];
  if (typeof origin !== 'string' || origin === '')
    throw new InputError('the WebHook-Request-Origin header is missing; events go by POST');
  return { 'WebHook-Allowed-Origin': origin, 'WebHook-Allowed-Rate': '*', Allow: 'OPTIONS, POST' };
}
