import { once } from 'node:events';
import { get as getPlain, type IncomingMessage } from 'node:http';
import { get as getSecure } from 'node:https';
import { tryPlainJson } from '../../../model/json.js';
import { agentFor, protocolOf } from '../../../net/clients.js';
import { isMapping } from '../values.js';

/** A websocket cannot skip a message, so a larger one ends the connection. */
const LARGEST_MESSAGE = 32 * 2 ** 20;

/** In bytes. The events that matter are far smaller, and a job's results can be far larger. */
const LARGEST_EVENT = 64 * 1024;

/** Both transports frame an event as this and one line of JSON. */
const FIELD = Buffer.from('data:');

const NEWLINE = 0x0a;

/** One event on the master's bus. It may hold anyone's secrets, so it is never logged. */
export interface BusEvent {
  tag: string;
  data: Record<string, unknown>;
}

export type BusTransport = 'websocket' | 'sse';

interface ConnectOptions {
  /** The root of salt-api. */
  url: string;
  /** It travels in a header, because servers and proxies log paths. */
  token: string;
  trust: { ca?: string };
  /** Closes the connection. */
  signal: AbortSignal;
  onFrame(frame: Buffer): void;
  /** The connection failed or ended, before its handshake or after. */
  onEnd(error: Error): void;
}

/** The handshake was answered, but not with a stream. */
export class HandshakeError extends Error {
  override name = 'HandshakeError';

  constructor(readonly status: number | undefined) {
    super(`salt-api answered the handshake with status ${status}`);
  }
}

/** Each resolves once events are asked for. Neither follows a redirect. */
export const connectBy: Record<BusTransport, (tap: ConnectOptions) => Promise<void>> = {
  async websocket({ url, token, trust, signal, onFrame, onEnd }) {
    const { WebSocket } = await import('ws');
    signal.throwIfAborted();
    const socket = new WebSocket(`${url.replace(/^http/, 'ws')}/ws`, {
      ...trust,
      agent: agentFor(protocolOf(url)),
      headers: { 'x-auth-token': token },
      maxPayload: LARGEST_MESSAGE,
      perMessageDeflate: false,
      skipUTF8Validation: true,
    });
    signal.addEventListener('abort', () => socket.terminate());
    socket.on('message', onFrame);
    socket.on('error', onEnd);
    socket.on('close', (code) => onEnd(new Error(`the websocket closed with code ${code}`)));

    await new Promise((resolve, reject) => {
      socket.on('open', resolve);
      socket.on('unexpected-response', (_, { statusCode }) => reject(new HandshakeError(statusCode)));
    });
    socket.send('websocket client ready');
  },

  async sse({ url, token, trust, signal, onFrame, onEnd }) {
    const get = url.startsWith('https:') ? getSecure : getPlain;
    const headers = { accept: 'text/event-stream', 'x-auth-token': token };
    const request = get(`${url}/events`, { ...trust, headers, signal, agent: agentFor(protocolOf(url)) });
    request.on('error', onEnd);

    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new HandshakeError(response.statusCode);
    response.on('data', lineSplitter(LARGEST_EVENT, onFrame));
    response.on('close', () => onEnd(new Error('the event stream ended')));
  },
};

export function asEvent(value: unknown): BusEvent | undefined {
  if (!isMapping(value) || typeof value.tag !== 'string' || !isMapping(value.data)) return undefined;
  return { tag: value.tag, data: value.data };
}

export function isEventFrame(frame: Buffer): boolean {
  return FIELD.equals(frame.subarray(0, FIELD.length));
}

/** The event in a frame, if its tag starts with one of `prefixes`. Most of the bus is never parsed. */
export function eventIn(frame: Buffer, prefixes: string[]): BusEvent | undefined {
  if (frame.length > LARGEST_EVENT || !prefixes.some((prefix) => frame.includes(`"${prefix}`)))
    return undefined;
  const event = asEvent(tryPlainJson(frame.toString('utf8', FIELD.length)));
  return prefixes.some((prefix) => event?.tag.startsWith(prefix)) ? event : undefined;
}

/**
 * Gives a function that takes a stream's chunks and passes on its lines. A line over `longest` bytes
 * is cut just past that length, so it costs no memory and can still be told from one that fits.
 */
export function lineSplitter(longest: number, onLine: (line: Buffer) => void): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let size = 0;

  function keep(piece: Buffer): void {
    if (size > longest) return;
    pieces.push(piece);
    size += piece.length;
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      keep(chunk.subarray(start, end));
      onLine(Buffer.concat(pieces, Math.min(size, longest + 1)));
      pieces = [];
      size = 0;
      start = end + 1;
    }
    keep(chunk.subarray(start));
  };
}
