import { InputError, quote } from '../../model/errors.js';
import { findAt, isMapping } from '../../model/json.js';
import { dataOf } from '../cloudevents.js';

const KEYS_SHOWN = 8;

export type PathSteps = string[];

/** Reads `data.vm.name`. JSONPath's `$.`, `[0]` and `[*]` are understood too. */
export function parsePath(text: string): PathSteps {
  const steps = text
    .trim()
    .replace(/\[\*?\]/g, '')
    .replace(/\[(\d+)\]/g, '.$1')
    .replace(/^\$?\./, '')
    .split('.');
  if (steps.every((step) => /^[^[\]*]+$/.test(step))) return steps;
  throw new InputError(`${quote(text)} is not a path such as data.vm.name or data.nics[0].address`);
}

/** What lies at the end of a path. In a list, a number picks one item, and any other step is taken in each. */
export function followPath(value: unknown, path: PathSteps): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  if (Array.isArray(value)) {
    if (/^\d+$/.test(step)) return followPath(value[Number(step)], rest);
    const found = value.flatMap((item) => followPath(item, path) ?? []);
    return found.length > 1 ? found : found[0];
  }
  if (!isMapping(value)) return undefined;

  // A key may hold dots itself, as labels do.
  for (let steps = 1; steps <= path.length; steps++) {
    const key = path.slice(0, steps).join('.');
    const found = Object.hasOwn(value, key) ? followPath(value[key], path.slice(steps)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Reads a path as an inventory's `select` has it. JSONPath's `$.` and `[*]` are understood, as in `fields`. */
export function parseSelect(text: string): string {
  const path = text
    .trim()
    .replace(/\[\*?\]/g, '')
    .replace(/^\$?\./, '');
  if (path.split('.').every((step) => /^(\*|[^[\]*]+)$/.test(step))) return path;
  throw new InputError(`${quote(text)} is not a path to a list of events, such as alerts or data.*.events`);
}

/** The items of the lists at the path, or undefined if it leads nowhere. As in `fields`, it may leave out `data.`. */
export function itemsListedAt(body: unknown, path: string): unknown[] | undefined {
  if (!isMapping(body)) return undefined;
  const data = dataOf(body);
  const found = [{ ...body, data }, data]
    .map((root) => findAt(root, path).filter(({ value }) => value !== undefined))
    .find(({ length }) => length > 0);
  // Go writes an empty list as null.
  return found?.flatMap(({ value }) => value ?? []);
}

/** It shows keys, and no value, since a raw body must not reach a log. */
export function nothingAt(path: string, body: unknown): InputError {
  const keys = isMapping(body) ? Object.keys(body).slice(0, KEYS_SHOWN) : [];
  const hint = keys.length > 0 ? `; its keys include ${keys.map((key) => quote(key)).join(', ')}` : '';
  return new InputError(`select: the body has nothing at ${quote(path)}${hint}`);
}
