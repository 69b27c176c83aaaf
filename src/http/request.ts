import type { IncomingMessage } from 'node:http';
import { MessageChannel } from 'node:worker_threads';
import { InputError, LimitError, messageOf, quote } from '../model/errors.js';
import { inField } from '../model/text.js';
import { formatDuration, HOUR, parseDuration } from '../model/time.js';

export const LARGEST_BODY = 2 * 1024 * 1024;

const LONGEST_WAIT = HOUR;

const { port1: NOWHERE } = new MessageChannel();
NOWHERE.close();

/** The raw bytes, whatever the content type says. One past the limit is refused without waiting for its end. */
export function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const tooLarge = (): void => reject(new LimitError('the body is larger than the limit of 2 MB'));
    if (Number(request.headers['content-length']) > LARGEST_BODY) return tooLarge();
    const encoding = request.headers['content-encoding'] ?? 'identity';
    if (encoding !== 'identity')
      return reject(new InputError(`Content-Encoding ${quote(encoding)} is not supported`));

    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > LARGEST_BODY) tooLarge();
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
