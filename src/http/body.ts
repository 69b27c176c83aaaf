import type { IncomingMessage } from 'node:http';
import { PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import { MessageChannel } from 'node:worker_threads';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { InputError, LimitError, messageOf, quote, UnverifiableError } from '../model/errors.js';

/** The media type in which a caller may ask for a slow answer's progress. */
export const JSON_LINES = 'application/x-ndjson';

const MEGABYTE = 1024 * 1024;
const LARGEST_BODY_MEGABYTES = 2;

/** For all the bodies together whose senders have yet to be verified. */
const UNVERIFIED_BYTES = 32 * MEGABYTE;

const { port1: NOWHERE } = new MessageChannel();
NOWHERE.close();

/**
 * The raw bytes, whatever the content type says. One past the limit is refused without waiting for its end.
 * To destroy `through` refuses the body too.
 */
export async function readBody(
  request: IncomingMessage,
  megabytes = LARGEST_BODY_MEGABYTES,
  through?: PassThrough,
): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  const maxBuffer = megabytes * MEGABYTE;
  try {
    if (encoding !== 'identity') throw new InputError(`Content-Encoding ${quote(encoding)} is not supported`);
    if (Number(length) > maxBuffer) throw new MaxBufferError();
    // Most bodies come in one packet with their head, and are there a tick later. The library would map memory for each.
    await Promise.resolve();
    if (request.readableLength === Number(length)) return request.read() ?? Buffer.alloc(0);

    // It fills one buffer. raw-body keeps a list of chunks at hundreds of bytes each, and a sender may put one byte in each.
    const chunks = through ? request.pipe(through) : request.iterator({ destroyOnReturn: false });
    return await getStreamAsBuffer(chunks, { maxBuffer });
  } catch (error) {
    // The library hangs all that it has read on the error, which lives as long as the connection.
    Reflect.deleteProperty(error as Error, 'bufferedData');
    if (error instanceof MaxBufferError)
      throw new LimitError(`the body is larger than the limit of ${megabytes} MB`);
    throw error instanceof InputError || error instanceof UnverifiableError ? error : cutShort(error);
  } finally {
    request.unpipe().resume();
  }
}

/** Reads to the end, in constant memory if the body is too large or compressed. Then it gives nothing. */
export async function readBodyIfWithin(
  request: IncomingMessage,
  largest: number,
): Promise<Buffer | undefined> {
  const body = await readBody(request, largest / MEGABYTE).catch(() => undefined);
  await finished(request.on('data', free).resume()).catch((error: unknown) => {
    throw cutShort(error);
  });
  return body;
}

/**
 * V8 lets about 50 MB of dead buffers pile up before it collects them. One sent to a closed port is freed at once.
 * A chunk that shares its memory is left to V8, and so is one that is too small to be worth the call.
 */
function free({ buffer, length }: Buffer): void {
  if (length >= 1024 && buffer instanceof ArrayBuffer && buffer.byteLength === length)
    NOWHERE.postMessage(undefined, [buffer]);
}

function cutShort(error: unknown): InputError {
  return new InputError(`the body did not arrive whole: ${messageOf(error)}`);
}

interface Share {
  bytes: number;
  /** What the body passes through, while it is still arriving. */
  arriving?: PassThrough;
}

/**
 * Bounds the memory of the bodies that must be read before their senders can be verified. Past the bound, those that
 * have been arriving for longest make way. To refuse the newest would let a few stalled requests keep all others out.
 */
export class UnverifiedBodies {
  /** Oldest first. */
  private readonly held = new Map<IncomingMessage, Share>();
  private total = 0;

  /** The body counts until it is released. */
  async read(request: IncomingMessage): Promise<Buffer> {
    const through = new PassThrough();
    const share: Share = { bytes: 0, arriving: through };
    this.held.set(request, share);
    request.on('error', (error) => through.destroy(error));
    through.on('data', ({ length }: Buffer) => this.resize(share, share.bytes + length));

    const body = await readBody(request, LARGEST_BODY_MEGABYTES, through);
    // Its source has it now, so no refusal would free it.
    share.arriving = undefined;
    this.resize(share, body.length);
    return body;
  }

  release(request: IncomingMessage): void {
    const share = this.held.get(request);
    this.total -= share?.bytes ?? 0;
    this.held.delete(request);
    share?.arriving?.destroy();
  }

  private resize(share: Share, bytes: number): void {
    this.total += bytes - share.bytes;
    share.bytes = bytes;
    for (const [request, { bytes, arriving }] of this.held) {
      if (this.total <= UNVERIFIED_BYTES) return;
      if (!arriving || arriving.readableEnded || bytes === 0) continue;
      arriving.destroy(new UnverifiableError('too many requests are waiting to be verified'));
      this.release(request);
    }
  }
}
