import { InputError } from './errors.js';

const NUMBER = /-?\d+(\.\d+)?([eE][+-]?\d+)?/y;

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What lies under these keys, one inside the other. */
export function valueAt(tree: unknown, keys: readonly string[]): unknown {
  return keys.reduce((level, key) => (isMapping(level) ? level[key] : undefined), tree);
}

/**
 * One value, with long integers as strings, or undefined if the text is not JSON.
 * The parser's own error is dropped, because it quotes the text.
 */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(/\d{16}/.test(text) ? splitJson(text).join(' ') : text);
  } catch {
    return undefined;
  }
}

/** Like `tryJson` without its care for long integers, which is slow on a large reply. */
export function tryPlainJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Cuts the text after each top-level object or array, and puts quotes round integers that a double would round.
 * Whether the pieces are JSON is for `JSON.parse` to say.
 */
export function splitJson(text: string, deepest = Number.POSITIVE_INFINITY): string[] {
  const values: string[] = [];
  let value = '';
  let copied = 0;
  let depth = 0;

  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === '"') {
      at = endOfString(text, at);
    } else if (character === '{' || character === '[') {
      if (++depth > deepest) throw new InputError(`the JSON is nested deeper than the limit of ${deepest}`);
    } else if ((character === '}' || character === ']') && --depth === 0) {
      values.push(value + text.slice(copied, at + 1));
      value = '';
      copied = at + 1;
    } else if (character === '-' || (character >= '0' && character <= '9')) {
      NUMBER.lastIndex = at;
      const [number = character, fraction, exponent] = NUMBER.exec(text) ?? [];
      if (number.length > 15 && !fraction && !exponent) {
        value += `${text.slice(copied, at)}"${number}"`;
        copied = at + number.length;
      }
      at += number.length - 1;
    }
  }
  // Joined files each bring their own byte-order mark, which `trim` counts as space.
  return [...values, value + text.slice(copied)].map((piece) => piece.trim()).filter((piece) => piece !== '');
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** A value in a JSON tree, with the keys that lead to it. */
interface ValueAtPath {
  keys: string[];
  value: unknown;
}

/**
 * What a dotted path leads to, such as `results` or `*.*.nics.address`. It goes through every item of a list on its way,
 * and `*` stands for every key of a map. A list at its end stays whole.
 */
export function findAt(tree: unknown, path: string): ValueAtPath[] {
  const steps = path === '.' ? [] : path.split('.');
  return steps.reduce<ValueAtPath[]>(
    (level, step) => level.flatMap((each) => follow(each, step)),
    [{ keys: [], value: tree }],
  );
}

function follow({ keys, value }: ValueAtPath, step: string): ValueAtPath[] {
  if (Array.isArray(value)) {
    const items = value.map((item) => ({ keys, value: item }));
    return step === '*' ? items : items.flatMap((item) => follow(item, step));
  }
  if (!isMapping(value)) return [];
  const chosen = step === '*' ? Object.keys(value) : [step].filter((key) => Object.hasOwn(value, key));
  return chosen.map((key) => ({ keys: [...keys, key], value: value[key] }));
}
