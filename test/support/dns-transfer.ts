import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import dnsPacket from 'dns-packet';
import { onTestFinished } from 'vitest';
import type { Bind } from '../../scripts/lab/bind.js';
import { onFrame, sized } from './dns-proxy.js';

/** Turns the messages of BIND's transfer into those to send. */
export type Rewrite = (messages: Buffer[]) => Buffer[];

/** An HMAC-SHA256 signature ends with timers, the sized MAC, and six bytes more. */
const MAC = { start: -38, end: -6 };
const TIMERS = { start: -48, end: -40 };

/** Stands in front of BIND for zone transfers, and gives its `host:port`. It hangs up after each, unless it `stalls`. */
export async function relayTransfers(bind: Bind, rewrite: Rewrite, { stalls = false } = {}): Promise<string> {
  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    onFrame(socket, async (request) => {
      socket.write(Buffer.concat(rewrite(await transferFrom(bind, request)).map(sized)));
      if (!stalls) socket.end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function transferFrom(bind: Bind, request: Buffer): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const socket = connect(bind.port, '127.0.0.1').on('error', reject);
    const messages: Buffer[] = [];
    let soas = 0;
    onFrame(socket, (message) => {
      messages.push(message);
      soas += dnsPacket.decode(message).answers?.filter(({ type }) => type === 'SOA').length ?? 0;
      if (soas < 2) return;
      socket.destroy();
      resolve(messages);
    });
    socket.write(sized(request));
  });
}

/** Signs anew, as a server does that leaves some messages unsigned. The first keeps its signature. */
export function signingOnly(key: Bind['tsig'], isSigned: (index: number, last: number) => boolean): Rewrite {
  return (messages) => {
    let covered: Buffer[] = [];
    return messages.map((original, index) => {
      const message = Buffer.from(original);
      const bare = Buffer.from(message.subarray(0, message.lastIndexOf(key.name) - 1)).fill(0, 10, 12);
      covered.push(bare);
      if (index > 0 && !isSigned(index, messages.length - 1)) return bare;

      const mac = message.subarray(MAC.start, MAC.end);
      if (index > 0) {
        const signed = Buffer.concat([...covered, message.subarray(TIMERS.start, TIMERS.end)]);
        mac.set(createHmac('sha256', Buffer.from(key.secret, 'base64')).update(signed).digest());
      }
      covered = [sized(mac)];
      return message;
    });
  };
}
