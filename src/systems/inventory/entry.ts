import { isIP } from 'node:net';
import type { LivingMachine } from '../../contracts/inventory.js';
import { parseAddress } from '../../model/addresses.js';
import { InputError, quote } from '../../model/errors.js';
import { LONGEST_ID } from '../../model/events.js';
import { isMapping } from '../../model/json.js';
import { parseHostName } from '../../model/names.js';
import { parseLine } from '../../model/text.js';
import { parseTime } from '../../model/time.js';
import { type Fields, fieldsOf, isCloudId } from './fields.js';

export interface Reading {
  domain?: string;
  fields?: Fields;
}

/** One row of a table or one JSON object. `fallbackName` is for an entry that has no name of its own. */
export function readEntry(entry: unknown, { domain, fields }: Reading, fallbackName?: string): LivingMachine {
  if (!isMapping(entry)) throw new InputError(`${quote(entry)} is not a machine`);
  const { name, instanceId, addresses, born } = fieldsOf(entry, fields);
  if (name === undefined && instanceId === undefined && (fallbackName === undefined || !addresses.length)) {
    throw new InputError('it has neither a name nor an instance id');
  }
  const written = name ?? fallbackName;
  return {
    name: written === undefined ? undefined : readName(written, domain),
    instanceId: instanceId === undefined ? undefined : readId(instanceId),
    addresses: [...new Set(addresses.flatMap(readAddresses))],
    born: born === undefined ? undefined : parseTime(textOf(born)),
  };
}

/** An item of a bare list: a name, or unmistakably an id. */
export function readWord(word: string, { domain }: Reading): LivingMachine {
  return isCloudId(word)
    ? { instanceId: readId(word), addresses: [] }
    : { name: readName(word, domain), addresses: [] };
}

function readName(value: unknown, domain: string | undefined): string {
  const text = textOf(value);
  if (isIP(text)) throw new InputError(`${quote(text)} is an address, not a host name`);
  return parseHostName(text, domain);
}

function readId(value: unknown): string {
  const id = parseLine(textOf(value), LONGEST_ID);
  if (/^\d[.,]\d+e\+\d+$/i.test(id)) {
    throw new InputError(`the id ${quote(id)} has been rounded, as spreadsheets do: export it as text`);
  }
  // Azure varies the case of a path, so its events are read in lower case too.
  return /^\/subscriptions\//i.test(id) ? id.toLowerCase() : id;
}

function readAddresses(value: unknown): string[] {
  const words = textOf(value).match(/[^\s,;|]+/g) ?? [];
  return words.map((word) => parseAddress(word.replace(/\/\d{1,3}$/, '')));
}

function textOf(value: unknown): string {
  if (typeof value === 'string' || Number.isSafeInteger(value)) return String(value).trim();
  throw new InputError(`${quote(value)} is not text`);
}
