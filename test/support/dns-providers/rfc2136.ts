import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { Bind } from '../../../scripts/lab/bind.js';
import { freePort } from '../../../scripts/lab/ports.js';
import { emptyReply, kindOf, onFrame, signed, sized } from '../dns-proxy.js';
import type { DnsServer } from './server.js';

const HOST = '127.0.0.1';
const RECORDS_PER_UPDATE = 500;

type Primary = Pick<Bind, 'port' | 'tsig' | 'update' | 'recordsWithTtl' | 'destroy'>;

/** A real primary, behind a relay that can lie for it. */
export async function rfc2136Server(primary: Primary): Promise<DnsServer> {
  let isLying = false;
  let swallowed = 0;
  const relay = await relayTo(primary.port, (request) => {
    if (!isLying || kindOf(request) !== 'edit') return undefined;
    swallowed++;
    return signed(emptyReply(request), request, primary.tsig);
  });

  return {
    settings: { type: 'rfc2136', server: `${HOST}:${relay.port}`, tsig: primary.tsig },
    async plant(zone, records) {
      const lines = records.map((record) => `update add ${record}`);
      while (lines.length > 0) await primary.update(zone, lines.splice(0, RECORDS_PER_UPDATE));
    },
    list: (zone) => primary.recordsWithTtl(zone),
    setLying(value) {
      isLying = value;
    },
    swallowed: () => swallowed,
    async close() {
      relay.close();
      await primary.destroy();
    },
  };
}

/** Each connection gets one of its own to the server, which so meets the client's pipelining and transfers. */
async function relayTo(serverPort: number, answer: (request: Buffer) => Buffer | undefined) {
  const port = await freePort();
  const tcp = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: HOST, port: serverPort, noDelay: true });
    client.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => {}).on('close', () => client.end());
    onFrame(server, (reply) => client.write(sized(reply)));
    onFrame(client, (request) => {
      const lie = answer(request);
      if (lie) client.write(sized(lie));
      else server.write(sized(request));
    });
  });
  const udp = createSocket('udp4', (request, sender) => {
    const onward = createSocket('udp4').unref();
    onward.once('message', (reply) => {
      onward.close();
      udp.send(reply, sender.port, HOST);
    });
    onward.bind(0, HOST, () => onward.send(request, serverPort, HOST));
  });
  await Promise.all([once(udp.bind(port, HOST), 'listening'), once(tcp.listen(port, HOST), 'listening')]);

  return {
    port,
    close() {
      udp.close();
      tcp.close();
    },
  };
}
