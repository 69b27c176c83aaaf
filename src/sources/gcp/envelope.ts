import { InputError } from '../../model/errors.js';
import { tryJson, valueAt } from '../../model/json.js';
import { textAt } from '../messages.js';

/**
 * The log entry in a message. Pub/Sub wraps it unless told not to. Eventarc sends it, or Pub/Sub's wrapping of it,
 * as a CloudEvent's data, which in binary mode is the whole body.
 */
export function entryIn(message: unknown): unknown {
  const content = valueAt(message, ['specversion']) === undefined ? message : dataOf(message);
  if (valueAt(content, ['message']) === undefined) return content;
  return decode(textAt(content, 'message', 'data'), 'message.data');
}

function dataOf(cloudEvent: unknown): unknown {
  const data = valueAt(cloudEvent, ['data']);
  if (typeof data === 'string') return tryJson(data);
  return data ?? decode(textAt(cloudEvent, 'data_base64'), 'data_base64');
}

function decode(base64: string | undefined, field: string): unknown {
  const value = tryJson(Buffer.from(base64 ?? '', 'base64').toString());
  if (value === undefined) throw new InputError(`${field} is not JSON in base64`);
  return value;
}
