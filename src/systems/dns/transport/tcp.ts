import { connect, type Socket } from 'node:net';
import type { Endpoint } from '../../../model/addresses.js';
import { type Reply, uint16 } from '../wire/message.js';
import { breakdown, type Exchange, silence } from './exchange.js';

/** Gives each message a connection of its own: none goes stale, and batching keeps them few. */
export class TcpChannel {
  readonly #server: Endpoint;
  readonly #timeout: number;
  readonly #sockets = new Set<Socket>();

  constructor(server: Endpoint, timeout: number) {
    this.#server = server;
    this.#timeout = timeout;
  }

  async send(exchange: Exchange): Promise<Reply> {
    const socket = connect({ ...this.#server, noDelay: true });
    this.#sockets.add(socket);
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const fail = (cause: unknown): void => reject(breakdown(this.#server, 'TCP', cause));
        timer = setTimeout(() => reject(silence(this.#server, 'TCP', this.#timeout)), this.#timeout);
        socket.on('error', fail).on('end', () => fail('it closed the connection without a reply'));
        onMessage(socket, (bytes) => {
          const reply = exchange.read(bytes);
          if (reply && !reply.truncated) resolve(reply);
          else fail('what it sent is not a reply to the request');
        });
        socket.write(Buffer.concat([uint16(exchange.bytes.length), exchange.bytes]));
      });
    } finally {
      clearTimeout(timer);
      this.#sockets.delete(socket);
      socket.destroy();
    }
  }

  /** Fails every call in flight. */
  abort(cause: Error): void {
    for (const socket of this.#sockets) socket.destroy(cause);
  }
}

function onMessage(socket: Socket, listener: (message: Buffer) => void): void {
  let received = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    received = Buffer.concat([received, chunk]);
    if (received.length < 2) return;
    const end = 2 + received.readUInt16BE(0);
    if (received.length >= end) listener(received.subarray(2, end));
  });
}
