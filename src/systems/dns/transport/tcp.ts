import { connect, type Socket } from 'node:net';
import { LapsedError } from '../../../async/fence.js';
import { DeadlineError, deferred } from '../../../async/waiting.js';
import type { Endpoint } from '../../../model/addresses.js';
import type { Reply } from '../wire/message.js';
import { type Exchange, timeoutError, transportError } from './exchange.js';

/** Far below any server's own limit, so that a kept connection does not go stale. */
const IDLE_TIMEOUT = 500;

const NOTHING = Buffer.alloc(0);

/** Carries one call at a time on each connection, and keeps a connection for the next call of a burst. */
export class TcpChannel {
  private readonly server: Endpoint;
  private readonly timeout: number;
  private readonly sockets = new Set<Socket>();
  private readonly idle = new Set<Socket>();

  constructor(server: Endpoint, timeout: number) {
    this.server = server;
    this.timeout = timeout;
  }

  async send(exchange: Exchange): Promise<Reply> {
    const socket = this.take();
    const [reply] = await this.exchangeOver(socket, [exchange]);
    this.idle.add(socket.unref().setTimeout(IDLE_TIMEOUT));
    return reply as Reply;
  }

  /**
   * Writes them all at once. Their ids must differ, as the replies may come in any order.
   * It takes a new connection, where replies are acknowledged at once. On a used one that is put off for 40 ms, and
   * BIND holds its next replies back until then.
   */
  async sendAll(exchanges: Exchange[]): Promise<Reply[]> {
    const socket = this.open();
    const replies = await this.exchangeOver(socket, exchanges);
    socket.destroy();
    return replies;
  }

  private async exchangeOver(socket: Socket, exchanges: Exchange[]): Promise<Reply[]> {
    try {
      const messages = await this.roundTrip(socket, exchanges);
      const byId = new Map(messages.map((bytes) => [bytes.length < 2 ? -1 : bytes.readUInt16BE(0), bytes]));
      return exchanges.map(({ id, read }) => {
        const bytes = byId.get(id);
        const reply = bytes && read(bytes);
        if (!reply || reply.truncated) throw new Error('what it sent is not a reply to the request');
        return reply;
      });
    } catch (error) {
      socket.destroy();
      throw this.fault(error);
    }
  }

  /**
   * Gives every message that follows one request, on a connection of its own, until the server closes it.
   * The deadline is on each wait for the server, so neither a long reply nor a slow reader runs into it.
   */
  async *stream(request: Buffer): AsyncGenerator<Buffer> {
    const socket = this.open();
    const giveUp = (): void => void socket.destroy(timeoutError(this.server, 'TCP', this.timeout));
    const messagesIn = messageSplitter();
    let timer = setTimeout(giveUp, this.timeout);
    try {
      socket.write(framed([request]));
      for await (const chunk of socket) {
        clearTimeout(timer);
        yield* messagesIn(chunk);
        timer = setTimeout(giveUp, this.timeout);
      }
    } catch (error) {
      throw this.fault(error);
    } finally {
      clearTimeout(timer);
      socket.destroy();
    }
  }

  /** Fails every call in flight. */
  abort(cause: Error): void {
    for (const socket of this.sockets) socket.destroy(cause);
  }

  private fault(error: unknown): Error {
    return error instanceof DeadlineError || error instanceof LapsedError
      ? error
      : transportError(this.server, 'TCP', error);
  }

  private take(): Socket {
    for (const socket of this.idle) {
      this.idle.delete(socket);
      if (socket.writable) return socket.ref().setTimeout(0);
    }
    return this.open();
  }

  private open(): Socket {
    const socket = connect({ noDelay: true, ...this.server });
    this.sockets.add(socket);
    socket.on('timeout', () => socket.destroy()).on('error', () => socket.destroy());
    return socket.on('close', () => {
      this.sockets.delete(socket);
      this.idle.delete(socket);
    });
  }

  private async roundTrip(socket: Socket, exchanges: Exchange[]): Promise<Buffer[]> {
    const { promise, resolve, reject } = deferred<Buffer[]>();
    const timer = setTimeout(() => reject(timeoutError(this.server, 'TCP', this.timeout)), this.timeout);
    const messagesIn = messageSplitter();
    const messages: Buffer[] = [];
    const onData = (chunk: Buffer): void => {
      messages.push(...messagesIn(chunk));
      if (messages.length >= exchanges.length) resolve(messages);
    };
    const onEnd = (): void => reject(new Error('it closed the connection without a reply'));
    const write = (): void => {
      try {
        for (const { fence } of exchanges) fence?.assertOpen();
        socket.write(framed(exchanges.map(({ bytes }) => bytes)));
      } catch (error) {
        reject(error);
      }
    };
    socket.on('data', onData).on('error', reject).on('end', onEnd);
    // What is written to a socket that is still connecting could no longer be held back.
    if (socket.connecting) socket.once('connect', write);
    else write();
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      socket.off('data', onData).off('error', reject).off('end', onEnd);
    }
  }
}

function framed(messages: Buffer[]): Buffer {
  const bytes = Buffer.allocUnsafe(messages.reduce((size, { length }) => size + 2 + length, 0));
  let offset = 0;
  for (const message of messages) {
    bytes.set(message, bytes.writeUInt16BE(message.length, offset));
    offset += 2 + message.length;
  }
  return bytes;
}

/** Takes a connection's chunks in order, and gives the messages that each one completes. */
function messageSplitter(): (chunk: Buffer) => Buffer[] {
  let received: Buffer = NOTHING;
  return (chunk) => {
    const messages: Buffer[] = [];
    received = received.length > 0 ? Buffer.concat([received, chunk]) : chunk;
    while (received.length >= 2) {
      const end = 2 + received.readUInt16BE(0);
      if (received.length < end) break;
      messages.push(received.subarray(2, end));
      received = received.subarray(end);
    }
    return messages;
  };
}
