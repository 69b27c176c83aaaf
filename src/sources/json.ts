import { InputError, messageOf } from '../model/errors.js';
import { splitJson } from '../model/json.js';
import { decodeText } from '../model/text.js';

const DEEPEST_JSON = 64;

/**
 * Reads a body as one JSON value or several, as in JSON Lines. Integers that a double would round,
 * such as Google's instance ids, come out as strings.
 */
export function parseJsonValues(body: Buffer): unknown[] {
  const texts = splitJson(decodeText(body), DEEPEST_JSON);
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

/** An unreadable body counts as one value that is no event. */
export function valuesIn(body: Buffer): unknown[] {
  try {
    return parseJsonValues(body).flat();
  } catch (error) {
    if (error instanceof InputError) return [undefined];
    throw error;
  }
}

/** V8 quotes the text around the fault, and a raw body must not reach a log. */
function withoutExcerpt(message: string): string {
  return message.replace(/, (\.\.\.)?".*is not valid JSON$/s, '');
}
