import { createHmac } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import dnsPacket from 'dns-packet';
import type { Bind } from '../../scripts/lab/bind.js';
import { freePort } from '../../scripts/lab/ports.js';

export interface Intercepted {
  bytes: Buffer;
  protocol: 'udp' | 'tcp';
  /** The question's name, which for an update is its zone. */
  name: string;
  /** A probe is an UPDATE that holds only prerequisites. */
  kind: 'query' | 'probe' | 'edit';
  /** Passes it on, and gives BIND's reply. */
  forward(): Promise<Buffer>;
}

/** Gives what to send back: one message, several, or none. */
export type Interceptor = (request: Intercepted) => Promise<Buffer | Buffer[]> | Buffer | Buffer[];

export interface DnsProxy {
  server: string;
  close(): Promise<void>;
}

/** Stands in front of BIND on loopback, over UDP and TCP. It shares no code with the client that it tests. */
export async function startDnsProxy(
  bind: Bind,
  intercept: Interceptor,
  host = '127.0.0.1',
): Promise<DnsProxy> {
  const port = await freePort();
  const closers = new Set<() => void>();

  function track(socket: Socket) {
    const close = () => socket.destroy();
    closers.add(close);
    return socket.on('error', close).on('close', () => closers.delete(close));
  }

  function forwardTcp(bytes: Buffer) {
    return new Promise<Buffer>((resolve, reject) => {
      const socket = track(connect(bind.port, '127.0.0.1')).on('error', reject);
      onFrame(socket, (reply) => {
        resolve(reply);
        socket.destroy();
      });
      socket.write(sized(bytes));
    });
  }

  async function forwardUdp(bytes: Buffer): Promise<Buffer> {
    const socket = createSocket('udp4').unref();
    try {
      socket.send(bytes, bind.port, '127.0.0.1');
      return (await once(socket, 'message', { signal: AbortSignal.timeout(10_000) }))[0];
    } finally {
      socket.close();
    }
  }

  async function repliesTo(bytes: Buffer, protocol: Intercepted['protocol']) {
    const forward = () => (protocol === 'udp' ? forwardUdp(bytes) : forwardTcp(bytes));
    try {
      return [
        await intercept({ bytes, protocol, name: questionOf(bytes).name, kind: kindOf(bytes), forward }),
      ].flat();
    } catch (error) {
      // While BIND is away, the proxy is silent. Any other error is a fault in the test.
      if (error instanceof Error && 'code' in error) return [];
      throw error;
    }
  }

  let open = true;
  const udp = createSocket(host.includes(':') ? 'udp6' : 'udp4', async (bytes, sender) => {
    for (const reply of await repliesTo(bytes, 'udp')) if (open) udp.send(reply, sender.port, sender.address);
  });
  const tcp = createServer((socket) => {
    onFrame(track(socket), async (bytes) => {
      for (const reply of await repliesTo(bytes, 'tcp')) socket.write(sized(reply));
    });
  });
  await Promise.all([once(udp.bind(port, host), 'listening'), once(tcp.listen(port, host), 'listening')]);

  return {
    server: host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`,
    async close() {
      open = false;
      for (const close of closers) close();
      await Promise.all([once(udp.close(), 'close'), once(tcp.close(), 'close')]);
    },
  };
}

/** A reply that repeats the question and holds no records. `flags` include the rcode. */
export function emptyReply(request: Buffer, flags = 0): Buffer {
  const reply = Buffer.from(request.subarray(0, questionOf(request).end)).fill(0, 6, 12);
  reply.writeUInt16BE(0x8000 | (request.readUInt16BE(2) & 0x7800) | flags, 2);
  return reply;
}

/** Signs `reply` as the answer to `request`. */
export function signed(reply: Buffer, request: Buffer, key: Bind['tsig'], time = Date.now()): Buffer {
  const name = wireName(key.name);
  const algorithm = wireName(key.algorithm);
  const hash = createHmac(key.algorithm.replace('hmac-', ''), Buffer.from(key.secret, 'base64'));
  const timers = Buffer.from('000000000000012c', 'hex');
  timers.writeUIntBE(Math.floor(time / 1000), 0, 6);
  const classAndTtl = Buffer.from('00ff00000000', 'hex');
  const noError = Buffer.alloc(4);

  // A request ends with its TSIG: ..., algorithm, timers, sized MAC, and six bytes more.
  const requestMac = request.subarray(request.lastIndexOf(algorithm) + algorithm.length + timers.length, -6);
  const mac = hash
    .update(Buffer.concat([requestMac, reply, name, classAndTtl, algorithm, timers, noError]))
    .digest();
  const data = Buffer.concat([algorithm, timers, sized(mac), reply.subarray(0, 2), noError]);
  const message = Buffer.concat([reply, name, Buffer.of(0, 250), classAndTtl, sized(data)]);
  message.writeUInt16BE(reply.readUInt16BE(10) + 1, 10);
  return message;
}

function questionOf(message: Buffer) {
  const end = message.indexOf(0, 12) + 5;
  const alone = Buffer.from(message.subarray(0, end)).fill(0, 6, 12);
  return { name: dnsPacket.decode(alone).questions?.[0]?.name ?? '', end };
}

export function kindOf(message: Buffer): Intercepted['kind'] {
  if (((message.readUInt16BE(2) >> 11) & 0xf) !== 5) return 'query';
  return message.readUInt16BE(8) === 0 ? 'probe' : 'edit';
}

function wireName(name: string) {
  return dnsPacket.encode({ questions: [{ name, type: 'A' }] }).subarray(12, -4);
}

export function sized(bytes: Buffer) {
  return Buffer.concat([Buffer.of(bytes.length >> 8, bytes.length & 0xff), bytes]);
}

export function onFrame(socket: Socket, listener: (message: Buffer) => void) {
  let pending = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE(0)) {
      const end = 2 + pending.readUInt16BE(0);
      listener(pending.subarray(2, end));
      pending = pending.subarray(end);
    }
  });
}
