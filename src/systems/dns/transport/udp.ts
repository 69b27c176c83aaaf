import { randomInt } from 'node:crypto';
import { createSocket, type Socket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import type { Endpoint } from '../../../model/addresses.js';
import type { Reply } from '../wire/message.js';
import { type Exchange, timeoutError, transportError } from './exchange.js';

const SENDS_PER_TIMEOUT = 5;

/** From its opening, and not from its last use, since only a new socket follows the server's name to another address. */
const SOCKET_KEPT_FOR = 500;

interface Call {
  exchange: Exchange;
  resolve(reply: Reply): void;
  reject(error: Error): void;
}

/** Shares one socket among concurrent queries, and keeps it a moment for those that follow, such as a read-back. */
export class UdpChannel {
  private readonly server: Endpoint;
  private readonly timeout: number;
  private readonly calls = new Map<number, Call>();
  private opening = false;
  private socket: Socket | undefined;
  private openedAt = 0;
  private idleTimer: NodeJS.Timeout | undefined;
  /** When a reply last came, or the socket before this one was given up. */
  private silentSince = 0;
  /** Picks among the server's addresses, so that one that fails gives way to the next. */
  private failures = 0;

  constructor(server: Endpoint, timeout: number) {
    this.server = server;
    this.timeout = timeout;
  }

  unusedId(): number {
    for (;;) {
      const id = randomInt(0x10000);
      if (!this.calls.has(id)) return id;
    }
  }

  async send(exchange: Exchange): Promise<Reply> {
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const began = performance.now();
        let sends = 1;
        timer = setInterval(() => {
          if (sends++ < SENDS_PER_TIMEOUT) return this.transmit(exchange);
          reject(timeoutError(this.server, 'UDP', this.timeout));
          if (this.socket && this.silentSince <= began) this.abandonSocket();
        }, this.timeout / SENDS_PER_TIMEOUT);
        this.calls.set(exchange.id, { exchange, resolve, reject });
        this.transmit(exchange);
      });
    } finally {
      clearInterval(timer);
      this.calls.delete(exchange.id);
      this.closeSoonIfIdle();
    }
  }

  /** Fails every call in flight. */
  abort(cause: unknown): void {
    const error = transportError(this.server, 'UDP', cause);
    for (const call of this.calls.values()) call.reject(error);
    this.abandonSocket();
  }

  private transmit({ bytes }: Exchange): void {
    const socket = this.socket;
    if (!socket && !this.opening) void this.open();
    // The news that the port is closed may come as the next datagram's error, and in no other way.
    socket?.send(bytes, (error) => {
      if (error && socket === this.socket) this.abort(error);
    });
  }

  private async open(): Promise<void> {
    this.opening = true;
    try {
      const socket = await connect(this.server, this.failures);
      socket.on('message', (bytes) => this.receive(bytes)).on('error', (error) => this.abort(error));
      this.socket = socket;
      this.openedAt = performance.now();
      for (const { exchange } of this.calls.values()) this.transmit(exchange);
      this.closeSoonIfIdle();
    } catch (error) {
      this.abort(error);
    } finally {
      this.opening = false;
    }
  }

  /** Anyone can send a datagram, so one that answers no call is ignored. */
  private receive(bytes: Buffer): void {
    const call = bytes.length < 2 ? undefined : this.calls.get(bytes.readUInt16BE(0));
    const reply = call?.exchange.read(bytes);
    if (!call || !reply) return;
    this.silentSince = performance.now();
    call.resolve(reply);
  }

  private abandonSocket(): void {
    this.failures++;
    this.silentSince = performance.now();
    this.closeSocket();
  }

  private closeSoonIfIdle(): void {
    if (this.calls.size > 0) return;
    clearTimeout(this.idleTimer);
    const left = Math.max(this.openedAt + SOCKET_KEPT_FOR - performance.now(), 0);
    this.idleTimer = setTimeout(() => this.calls.size === 0 && this.closeSocket(), Math.ceil(left)).unref();
  }

  private closeSocket(): void {
    this.socket?.close();
    this.socket = undefined;
  }
}

/** A connected socket takes datagrams from the server alone, and hears at once of a closed port. */
async function connect({ host, port }: Endpoint, turn: number): Promise<Socket> {
  const addresses = (await lookup(host, { all: true })).sort((a, b) => a.family - b.family);
  const chosen = addresses[turn % addresses.length];
  if (!chosen) throw new Error(`${host} has no address`);

  const socket = createSocket(chosen.family === 6 ? 'udp6' : 'udp4');
  try {
    socket.connect(port, chosen.address);
    await once(socket, 'connect');
    // Each call's timer keeps the process alive.
    return socket.unref();
  } catch (error) {
    socket.close();
    throw error;
  }
}
