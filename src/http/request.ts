import type { IncomingMessage } from 'node:http';
import { MessageChannel } from 'node:worker_threads';
import { InputError, LimitError, messageOf, quote } from '../model/errors.js';
import { inField, parseLine } from '../model/text.js';
import { formatDuration, HOUR, parseDuration } from '../model/time.js';

const MEGABYTE = 1024 * 1024;
const LARGEST_BODY_MEGABYTES = 2;

/** The type of JSON Lines, in which a caller may ask for a slow answer's progress. */
export const LINES = 'application/x-ndjson';

const LONGEST_WAIT = HOUR;
const LONGEST_REASON = 500;

const { port1: NOWHERE } = new MessageChannel();
NOWHERE.close();

/** The raw bytes, whatever the content type says. One past the limit is refused without waiting for its end. */
export function readBody(request: IncomingMessage, megabytes = LARGEST_BODY_MEGABYTES): Promise<Buffer> {
  const largest = megabytes * MEGABYTE;
  return new Promise((resolve, reject) => {
    const tooLarge = (): void =>
      reject(new LimitError(`the body is larger than the limit of ${megabytes} MB`));
    if (Number(request.headers['content-length']) > largest) return tooLarge();
    const encoding = request.headers['content-encoding'] ?? 'identity';
    if (encoding !== 'identity')
      return reject(new InputError(`Content-Encoding ${quote(encoding)} is not supported`));

    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > largest) tooLarge();
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', (error) => reject(cutShort(error)));
  });
}

/** Reads to the end, in constant memory if the body is larger than `largest` or compressed. Then it gives nothing. */
export function readBodyIfWithin(request: IncomingMessage, largest: number): Promise<Buffer | undefined> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  let chunks: Buffer[] | undefined = Number(length) > largest || encoding !== 'identity' ? undefined : [];
  let size = 0;
  return new Promise((resolve, reject) => {
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > largest) chunks = undefined;
      if (chunks) chunks.push(chunk);
      else free(chunk);
    });
    request.on('end', () => resolve(chunks && Buffer.concat(chunks)));
    request.on('error', (error) => reject(cutShort(error)));
  });
}

/**
 * V8 lets over 30 MB of dead buffers pile up before it collects them. One sent to a closed port is freed at once.
 * A chunk that shares its memory is left to V8.
 */
function free({ buffer, length }: Buffer): void {
  if (buffer instanceof ArrayBuffer && buffer.byteLength === length) NOWHERE.postMessage(undefined, [buffer]);
}

function cutShort(error: Error): InputError {
  return new InputError(`the body did not arrive whole: ${messageOf(error)}`);
}

export function queryOf({ url = '' }: IncomingMessage): URLSearchParams {
  return new URLSearchParams(url.includes('?') ? url.slice(url.indexOf('?')) : undefined);
}

export function parameter<T>(
  request: IncomingMessage,
  name: string,
  parse: (text: string) => T,
): T | undefined {
  const [value, ...more] = queryOf(request).getAll(name);
  if (value === undefined) return undefined;
  if (more.length > 0) throw new InputError(`${name}: it is given more than once`);
  return inField(name, () => parse(value));
}

/** Where a misspelt parameter would widen a deletion, as `?handlr=` would, it must not be ignored. */
export function allowOnly(request: IncomingMessage, names: string[]): void {
  const stranger = [...queryOf(request).keys()].find((name) => !names.includes(name));
  if (stranger === undefined) return;
  throw new InputError(`${quote(stranger)} is not a parameter here; there are ${names.join(', ')}`);
}

/** For routes that take parameters alone. To ignore `{"handler":"cache"}` in a body would widen a deletion too. */
export async function refuseBody(request: IncomingMessage): Promise<void> {
  const body = (await readBody(request)).toString().trim();
  if (body !== '' && body !== '{}')
    throw new InputError('this route takes no body; put its parameters in the URL');
}

/** How long `?wait=` asks to block, in milliseconds. */
export function waitOf(request: IncomingMessage): number {
  const wait = parameter(request, 'wait', parseDuration) ?? 0;
  if (wait > LONGEST_WAIT)
    throw new InputError(`wait: it is longer than the limit of ${formatDuration(LONGEST_WAIT)}`);
  return wait;
}

export function reasonOf(request: IncomingMessage): string | undefined {
  return parameter(request, 'reason', (text) => parseLine(text, LONGEST_REASON)) || undefined;
}

export function parseBoolean(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InputError(`${quote(text)} is not true or false`);
  return text === 'true';
}

export function limitOf(request: IncomingMessage, most: number): number | undefined {
  return parameter(request, 'limit', (text) => {
    const limit = Number(text);
    if (Number.isInteger(limit) && limit >= 1 && limit <= most) return limit;
    throw new InputError(`${quote(text)} is not a number from 1 to ${most}`);
  });
}
