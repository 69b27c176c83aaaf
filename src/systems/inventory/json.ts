import type { LivingMachine } from '../../contracts/inventory.js';
import { InputError, quote } from '../../model/errors.js';
import { isMapping, splitJson, tryJson } from '../../model/json.js';
import { inField } from '../../model/text.js';
import { type Reading, readEntry, readWord } from './entry.js';
import { isCloudId } from './fields.js';

const DEEPEST = 64;

/** A list of machines, or a map of them by name. */
export function readJson(text: string, reading: Reading): LivingMachine[] {
  // It refuses what is nested too deep to be walked.
  splitJson(text, DEEPEST);
  const tree = tryJson(text.trim());
  if (tree === undefined) throw new InputError('it is not JSON, or was cut short');
  if (Array.isArray(tree)) return readList(tree, text, reading);
  if (!isMapping(tree)) throw new InputError('it is neither a list of machines nor a map of them by name');
  return Object.entries(tree).map(([name, value]) =>
    inField(`the entry ${quote(name)}`, () => readNamed(name, value, reading)),
  );
}

function readList(items: unknown[], text: string, reading: Reading): LivingMachine[] {
  return items.map((item, index) => {
    try {
      return typeof item === 'string' ? readWord(item, reading) : readEntry(item, reading);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(`line ${lineOfItem(text, index)}, entry ${index + 1}: ${error.message}`);
    }
  });
}

/** The value must say something of a machine, or `{"error": "denied"}` would be a fleet of one. */
function readNamed(name: string, value: unknown, reading: Reading): LivingMachine {
  if (isMapping(value)) return readEntry(value, reading, name);
  const entry = typeof value === 'string' && isCloudId(value) ? { instanceId: value } : { addresses: value };
  return readEntry(entry, { domain: reading.domain }, name);
}

/** Where an item of the outermost list starts. */
function lineOfItem(text: string, index: number): number {
  let depth = 0;
  let commas = 0;
  for (const { 0: token, index: at } of text.matchAll(/"(?:[^"\\]|\\.)*"|\S/g)) {
    if (depth === 1 && commas === index) return text.slice(0, at).split('\n').length;
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    else if (token === ',' && depth === 1) commas++;
  }
  return 1;
}
