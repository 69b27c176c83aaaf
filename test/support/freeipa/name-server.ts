import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import dnsPacket from 'dns-packet';
import type { Directory } from './directory.js';

const NXDOMAIN = 3;
const REFUSED = 5;

/** An IPA server's BIND, which follows the directory some way behind. */
export async function startNameServer(directory: Directory) {
  let frozen: string[] | undefined;
  let staleAnswers = 0;

  const socket = createSocket('udp4', (request, sender) => {
    const { id, questions } = dnsPacket.decode(request);
    const [{ name, type }] = questions;
    const records = (frozen ?? directory.records()).map((record) => record.split(' '));
    const atName = records.filter(([owner]) => owner === name);
    const answers = atName
      .filter((record) => record[2] === type)
      .map(([, ttl, , data]) => ({ name, type, ttl: Number(ttl), data }));
    const zone = directory.zoneOf(name);
    const rcode = !zone ? REFUSED : atName.length > 0 || name === zone ? 0 : NXDOMAIN;
    const flags = dnsPacket.AUTHORITATIVE_ANSWER | rcode;
    if (frozen) staleAnswers++;
    socket.send(
      dnsPacket.encode({ id, type: 'response', flags, questions, answers }),
      sender.port,
      sender.address,
    );
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');

  return {
    server: `127.0.0.1:${socket.address().port}`,
    /** Goes on answering with the records as they are now. */
    lag() {
      frozen = directory.records();
    },
    catchUp() {
      frozen = undefined;
    },
    staleAnswers: () => staleAnswers,
    close: () => void socket.close(),
  };
}
