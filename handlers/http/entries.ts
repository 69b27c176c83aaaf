import { InputError, quote } from '../../src/model/errors.js';
import { findAt, isMapping, valueAt } from '../../src/model/json.js';
import { hostNameOf } from '../../src/model/names.js';
import { cellsOf, isText } from '../../src/systems/inventory/fields.js';
import { isEmptyAlong } from '../../src/systems/inventory/json.js';
import { readRow } from '../../src/systems/inventory/row.js';
import type { FieldSettings } from './settings.js';
import type { Values } from './template.js';

/** One object of a reply. */
export interface ApiEntry {
  /** As the API spells it. */
  name: string;
  /** The full name that this stands for, if a host can have it. */
  host: string | undefined;
  id?: string | number;
  instanceId?: string;
  addresses: string[];
  /** It may hold secrets, so it is never stored or shown. */
  object: Record<string, unknown>;
}

/** Only an empty list gives nothing. A reply of any other shape may be an error, whatever its status. */
export function selectIn(tree: unknown, select: string): unknown[] {
  const found = findAt(tree, select).map(({ value }) => value);
  if (found.length === 0 && !isEmptyAlong(tree, select))
    throw new InputError(`\`select\` finds nothing at ${quote(select)}`);
  return found.flat();
}

/** Whether the reply is one entry, and not a list that has one. */
export function isSingle(tree: unknown, select: string): boolean {
  return isMapping(select === '.' ? tree : valueAt(tree, select.split('.')));
}

/** The full name that an object stands for, if it has one that a host can have. */
export function hostOf(
  object: unknown,
  domain: string | undefined,
  fields: FieldSettings = {},
): string | undefined {
  const name = onlyValueAt(object, fields.name ?? 'name');
  return isText(name) ? hostNameOf(String(name), domain) : undefined;
}

export function readEntry(object: unknown, domain: string | undefined, fields: FieldSettings = {}): ApiEntry {
  if (!isMapping(object)) throw new InputError('`select` must lead to an object, or to a list of them');
  const { name: namePath = 'name', id: idPath = 'id' } = fields;

  // Passing over what has no name would make a wrong path look like "absent". Null is an entry that nobody has named.
  const name = onlyValueAt(object, namePath);
  if (name !== null && !isText(name))
    throw new InputError(`an entry has no name at ${quote(namePath)}; set \`find.fields.name\``);

  const id = onlyValueAt(object, idPath);
  const cells = cellsOf(object, fields);
  // An id under a usual key is most likely the API's own, and would make the entry pass for another machine's.
  const facts = { addresses: cells.addresses, instanceId: fields.instanceId ? cells.instanceId : undefined };
  const { instanceId, addresses } = readRow('an entry', facts, undefined);
  return {
    name: String(name ?? ''),
    host: hostOf(object, domain, fields),
    id: typeof id === 'string' || typeof id === 'number' ? id : undefined,
    instanceId,
    addresses,
    object,
  };
}

/** The same at every reading. Without an id, only what an entry says of its machine tells it from a successor's. */
export function keyOf({ name, id, instanceId, addresses }: ApiEntry): string {
  return ['entry', name, id ?? instanceId ?? addresses.toSorted()].flat().join(' ');
}

/** For the placeholders of `remove`. */
export function valuesOf({ name, id, object }: ApiEntry): Values {
  return (placeholder) => {
    if (placeholder === 'name') return name;
    return placeholder === 'id' ? id : onlyValueAt({ entry: object }, placeholder);
  };
}

export function hasValue({ object }: ApiEntry, path: string, wanted: string): boolean {
  return findAt(object, path).some(({ value }) => [value].flat().map(String).includes(wanted));
}

function onlyValueAt(object: unknown, path: string): unknown {
  const found = findAt(object, path);
  return found.length === 1 ? found[0]?.value : undefined;
}
