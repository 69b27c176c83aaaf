import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { createServer, type Server } from 'node:net';

// All below 32768, where the ephemeral range starts, so no outgoing connection takes a stopped server's port.
const FIRST_PORT = 16_000;
const PORTS = 8_000;
const ATTEMPTS = 200;

/**
 * A port on 127.0.0.1 that is free for TCP and UDP, and stays this process's own even while nothing listens on it.
 * The claim is a listener on a twin port: other processes can see it, and it ends when this process does.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = FIRST_PORT + randomInt(PORTS);
    const claim = await listen(port + PORTS);
    if (claim && (await isFreeForTcp(port)) && (await isFreeForUdp(port))) return port;
    claim?.close();
  }
  throw new Error(`found no free port from ${FIRST_PORT} to ${FIRST_PORT + PORTS - 1}`);
}

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}

async function isFreeForTcp(port: number): Promise<boolean> {
  const server = await listen(port);
  if (!server) return false;
  return new Promise((resolve) => server.close(() => resolve(true)));
}

function isFreeForUdp(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket('udp4');
    socket.once('error', () => socket.close(() => resolve(false)));
    socket.bind(port, '127.0.0.1', () => socket.close(() => resolve(true)));
  });
}
