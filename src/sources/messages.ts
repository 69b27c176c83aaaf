import type { Received } from '../contracts/source.js';
import { InputError, LimitError, messageOf } from '../model/errors.js';
import type { IncomingEvent } from '../model/events.js';
import { splitJson } from '../model/json.js';
import { decodeText } from '../model/text.js';

const MOST_EVENTS = 1000;

const DEEPEST_JSON = 64;

/** What one of a provider's messages comes to. The reason is shown and logged, so it quotes no more than a type. */
export type ParsedMessage = IncomingEvent | Ignored;

export interface Ignored {
  ignored: string;
  /** It is broken or foreign, where the rest are well formed and of no concern. */
  isUnreadable?: true;
}

export function unreadable(reason: string): Ignored {
  return { ignored: reason, isUnreadable: true };
}

/** Reads a provider's body of one message, an array, or JSON Lines. One that is not JSON is ignored. */
export function readMessages(body: Buffer, read: (message: unknown) => ParsedMessage): Received {
  return toReceived(parseMessages(body, read));
}

function parseMessages(body: Buffer, read: (message: unknown) => ParsedMessage): ParsedMessage[] {
  const values = valuesIfJson(body);
  return values ? parseEach(values.flat(), read) : [unreadable('the body is not JSON')];
}

/**
 * Reads each of an authentic sender's messages. One that cannot be read is ignored rather than refused:
 * the sender could only send it again, and would lose the good ones beside it.
 */
export function readEach<Message>(messages: Message[], read: (message: Message) => ParsedMessage): Received {
  return toReceived(parseEach(messages, read));
}

function parseEach<Message>(messages: Message[], read: (message: Message) => ParsedMessage): ParsedMessage[] {
  refuseTooMany(messages);
  return messages.map((message): ParsedMessage => {
    try {
      return read(message);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return unreadable(`it cannot be read: ${error.message}`);
    }
  });
}

export function refuseTooMany({ length }: unknown[]): void {
  if (length > MOST_EVENTS)
    throw new LimitError(`${length} events are more than the limit of ${MOST_EVENTS} in one request`);
}

export function toReceived(messages: ParsedMessage[]): Received {
  const reasons = messages.filter((message) => 'ignored' in message).map(({ ignored }) => ignored);
  return {
    incomingEvents: messages.filter((message) => 'type' in message),
    ignored: reasons.length,
    reasons,
  };
}

/** A queue can set aside what cannot be read, so that is told apart from what is merely of no concern. */
export function readQueued(body: Buffer, read: (message: unknown) => ParsedMessage): Received {
  const parsed = parseMessages(body, read);
  const flawed = parsed.filter((message) => 'ignored' in message).find(({ isUnreadable }) => isUnreadable);
  return { unreadable: flawed?.ignored, ...toReceived(parsed) };
}

/** A message keeps its id across retries, which makes duplicates of events that have no id of their own. */
export function withMessageId(received: Received, id: string): Received {
  const incomingEvents = received.incomingEvents.map((incoming, index) => ({
    ...incoming,
    senderId: incoming.senderId ?? `${id}#${index}`,
  }));
  return { ...received, incomingEvents };
}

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

/** The JSON values of a body that must not be refused for being something else. */
export function valuesIfJson(body: Buffer): unknown[] | undefined {
  try {
    return parseJsonValues(body);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** An unreadable body counts as one value that is no event. */
export function valuesIn(body: Buffer): unknown[] {
  return valuesIfJson(body)?.flat() ?? [undefined];
}

/** V8 quotes the text around the fault, and a raw body must not reach a log. */
function withoutExcerpt(message: string): string {
  return message.replace(/, (\.\.\.)?".*is not valid JSON$/s, '');
}
