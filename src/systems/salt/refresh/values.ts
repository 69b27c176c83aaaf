// What minions hold is secret. It is compared here, and never put into a message.

import { InputError, quote } from '../../../model/errors.js';
import { Parsed } from '../../../toolkit/settings.js';
import { isMapping } from '../values.js';

/** What one minion holds under each key that was asked for. */
export type MinionValues = Record<string, unknown>;

/** Says why a minion's values are out of date, if they are. */
export type Inspection = (values: MinionValues, minion: string) => string | undefined;

/** Salt would take a key with `=` for an option of the function that reads it. */
export function parseKey(text: string): string {
  if (/^[^=\p{Cc}]{1,255}$/u.test(text) && !text.split(':').includes('')) return text;
  const shown = text.replace(/=.*/s, '=...');
  throw new InputError(`${quote(shown)} is not a key such as peers or app:revision`);
}

export const PillarKey = Parsed('pillar-key', parseKey);

export function parseExpectation(text: string): [key: string, value: string] {
  const at = text.indexOf('=');
  if (at === -1) throw new InputError('each must be KEY=VALUE');
  return [parseKey(text.slice(0, at)), text.slice(at + 1)];
}

export function expecting(expected: [key: string, value: string][]): Inspection {
  return (values) => {
    const wrong = expected.filter(([key, text]) => !readsAs(values[key], text)).map(([key]) => key);
    return wrong.length > 0 ? `it does not have the expected value of ${wrong.join(', ')}` : undefined;
  };
}

function readsAs(value: unknown, text: string): boolean {
  // Salt prints True where YAML and JSON have true.
  if (typeof value === 'boolean') return String(value) === text.toLowerCase();
  return (typeof value === 'string' ? value : JSON.stringify(value)) === text;
}

/** Every key and every whole value, at any depth, in lower case. */
export function* wordsIn(value: unknown): Generator<string> {
  if (Array.isArray(value)) {
    for (const item of value) yield* wordsIn(item);
  } else if (isMapping(value)) {
    for (const [key, item] of Object.entries(value)) {
      yield key.toLowerCase();
      yield* wordsIn(item);
    }
  } else if (typeof value === 'string' || typeof value === 'number') {
    yield String(value).toLowerCase();
  }
}

/** Follows a key such as `a:b:0`. What is missing is the empty string, as in Salt's own look-ups. */
export function valueAtKey(root: unknown, key: string): unknown {
  let value = root;
  for (const part of key.split(':')) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, part)) return '';
    value = Reflect.get(value, part);
  }
  return value;
}
