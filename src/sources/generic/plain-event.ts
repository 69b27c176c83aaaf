import { parseInterfaceAddress } from '../../model/addresses.js';
import { InputError, quote } from '../../model/errors.js';
import { CLAIM_TYPES, type ClaimType, type IncomingEvent, LONGEST_ID } from '../../model/events.js';
import { distinct, flatMap } from '../../model/lists.js';
import { parseHostName } from '../../model/names.js';
import { inField, parseLine } from '../../model/text.js';
import { formatDuration, formatTime, MINUTE, parseTime } from '../../model/time.js';

/** A death dated ahead would fall on the machine that takes the name in the meantime. */
const FURTHEST_AHEAD = 15 * MINUTE;
/** Earlier ones are slips, such as 0 for "unknown" or 20260302 for a date, and would miss every machine. */
const EARLIEST_YEAR = 2000;
const MOST_ADDRESSES = 64;

export type FieldName = 'type' | 'id' | 'time' | 'name' | 'instanceId' | 'addresses' | 'system';

/** What an event gives for a field, or undefined if it does not know. */
export type EventFields = (name: FieldName) => unknown;

/** Reads one generic event as its sender meant it, or says which field cannot be read and why. */
export function readIncomingEvent(value: unknown, domain: string | undefined, now: number): IncomingEvent {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new InputError(
      `expected an event such as {"type":"instance.destroyed","name":"web1"}, not ${describeValue(value)}`,
    );
  }
  return readFields(fieldsOf(value), domain, now);
}

/** The same, wherever the fields come from. */
export function readFields(field: EventFields, domain: string | undefined, now: number): IncomingEvent {
  const optional = <T>(name: FieldName, read: (given: unknown) => T): T | undefined => {
    const given = field(name);
    return given === undefined ? undefined : inField(name, () => read(given));
  };

  const type = optional('type', readType);
  if (!type) throw new InputError(`type: it is missing; use one of ${CLAIM_TYPES.join(', ')}`);
  const name = optional('name', (given) => parseHostName(text(given), domain));
  const instanceId = optional('instanceId', readId);
  if (name === undefined && instanceId === undefined) {
    throw new InputError('name: it is missing or empty, and there is no instanceId either');
  }
  return {
    type,
    name,
    instanceId,
    senderId: optional('id', readId),
    time: optional('time', (given) => readTime(given, now)),
    addresses: optional('addresses', readAddresses) ?? [],
    system: optional('system', readId),
  };
}

/**
 * The fields that have a value, under their own name and also in plain lower case. To ignore `instance_id` as an
 * extra field would turn one machine's death into that of whoever has the name.
 */
export function fieldsOf(event: object): EventFields {
  const fields = new Map<string, unknown>();
  for (const [key, value] of Object.entries(event).filter(([, value]) => !isUnknown(value))) {
    const plain = key.replace(/[-_\s]/g, '').toLowerCase();
    if (!fields.has(plain)) fields.set(plain, value);
    fields.set(key, value);
  }
  return (name) => fields.get(name) ?? fields.get(name.toLowerCase());
}

export function isUnknown(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

function text(value: unknown): string {
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  throw new InputError(`expected text, not ${describeValue(value)}`);
}

export function describeValue(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : quote(value);
}

export function claimTypeOf(written: string): ClaimType | undefined {
  const type = written.trim().toLowerCase();
  return CLAIM_TYPES.find((known) => known === type);
}

function readType(value: unknown): ClaimType {
  const type = claimTypeOf(text(value));
  if (!type) throw new InputError(`${quote(value)} is not one of ${CLAIM_TYPES.join(', ')}`);
  return type;
}

function readId(value: unknown): string {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new InputError(`${value} has lost digits on the way; send it as a string`);
  }
  return parseLine(text(value), LONGEST_ID);
}

function readTime(value: unknown, now: number): number {
  const time = parseTime(text(value));
  if (time < Date.UTC(EARLIEST_YEAR)) {
    throw new InputError(
      `${quote(value)} means ${formatTime(time)}, which is before ${EARLIEST_YEAR}; leave out a time that is unknown`,
    );
  }
  if (time <= now + FURTHEST_AHEAD) return time;
  const limit = `more than ${formatDuration(FURTHEST_AHEAD)} in the future`;
  throw new InputError(
    `${quote(value)} is ${limit}; it is now ${formatTime(now)}, and a time with no zone is UTC`,
  );
}

function readAddresses(value: unknown): string[] {
  const items = (Array.isArray(value) ? value : [value]).filter((item) => !isUnknown(item));
  // `hostname -I` prints them with spaces between.
  const texts = flatMap(items, (item) => text(item).split(/[\s,]+/)).filter((address) => address !== '');
  if (texts.length > MOST_ADDRESSES)
    throw new InputError(`there are more than the limit of ${MOST_ADDRESSES}`);
  return distinct(texts.map(parseInterfaceAddress));
}
