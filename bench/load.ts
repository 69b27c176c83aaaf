import { once } from 'node:events';
import { connect } from 'node:net';
import { HOOK, TOKEN } from './contenders.js';

/**
 * Posts each event once, over kept-alive connections. It speaks HTTP by hand because it shares the cores
 * with what it measures, and a real client would take a fifth of them.
 */
export async function postAll(url: string, events: object[], connections: number): Promise<void> {
  const { host, hostname, port } = new URL(url);
  const unsent = events.values();

  async function postOneByOne(): Promise<void> {
    const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding('latin1');
    const chunks: AsyncIterator<string> = socket[Symbol.asyncIterator]();
    await once(socket, 'connect');
    try {
      for (const event of unsent) {
        socket.write(requestFor(host, JSON.stringify(event)));
        const answer = await readAnswer(chunks);
        if (!answer.startsWith('HTTP/1.1 200')) throw new Error(`${url} answered:\n${answer}`);
      }
    } finally {
      socket.destroy();
    }
  }
  await Promise.all(Array.from({ length: connections }, postOneByOne));
}

function requestFor(host: string, body: string): string {
  const headers = [
    `Host: ${host}`,
    `Authorization: Bearer ${TOKEN}`,
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  return [`POST ${HOOK} HTTP/1.1`, ...headers, '', body].join('\r\n');
}

async function readAnswer(chunks: AsyncIterator<string>): Promise<string> {
  let answer = '';
  for (;;) {
    const { done, value } = await chunks.next();
    if (done) throw new Error('the connection closed before the answer');
    answer += value;
    const headEnd = answer.indexOf('\r\n\r\n');
    const length = Number(/^content-length: (\d+)/im.exec(answer)?.[1] ?? 0);
    if (headEnd >= 0 && answer.length >= headEnd + 4 + length) return answer;
  }
}
