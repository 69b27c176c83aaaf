import { InputError, messageOf } from '../model/errors.js';
import { decodeText } from '../model/text.js';

export const DEEPEST_JSON = 64;

const NUMBER = /-?\d+(\.\d+)?([eE][+-]?\d+)?/y;

/**
 * Reads a body as one JSON value or several, as in JSON Lines. Integers that a double would round,
 * such as Google's instance ids, come out as strings.
 */
export function parseJsonValues(body: Buffer): unknown[] {
  const texts = splitValues(decodeText(body));
  if (texts.length === 0) throw new InputError('the body is empty');
  return texts.map((text, index) => {
    try {
      return JSON.parse(text);
    } catch (error) {
      const which = texts.length > 1 ? `value ${index + 1} of the body` : 'the body';
      throw new InputError(`${which} is not JSON: ${withoutExcerpt(messageOf(error))}`);
    }
  });
}

/** Cuts the text after each top-level object or array. Whether the pieces are JSON is for `JSON.parse` to say. */
function splitValues(text: string): string[] {
  const values: string[] = [];
  let value = '';
  let copied = 0;
  let depth = 0;

  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === '"') {
      at = endOfString(text, at);
    } else if (character === '{' || character === '[') {
      if (++depth > DEEPEST_JSON)
        throw new InputError(`the JSON is nested deeper than the limit of ${DEEPEST_JSON}`);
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

/** V8 quotes the text around the fault, and a raw body must not reach a log. */
function withoutExcerpt(message: string): string {
  return message.replace(/, (\.\.\.)?".*is not valid JSON$/s, '');
}
