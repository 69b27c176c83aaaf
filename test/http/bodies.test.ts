import { once } from 'node:events';
import { connect } from 'node:net';
import { PassThrough } from 'node:stream';
import { expect, it, onTestFinished } from 'vitest';
import { readBody } from '../../src/http/body.js';
import { UnverifiableError } from '../../src/model/errors.js';
import { secretOf, signed } from '../sources/signing.js';
import { OPS_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { serveWith } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { A, destroyed } from '../support/world.js';

const MEGABYTE = 1024 * 1024;
const DEATH = JSON.stringify(destroyed(A));
const SIGNING = {
  sources: { ops: { type: 'generic', token: OPS_TOKEN, secrets: [secretOf('the-right-secret')] } },
};

/** Sends the head of a request and `start` of its body. */
function begin(url: string, headers: object, start: string) {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname).setEncoding('latin1');
  onTestFinished(() => void socket.destroy());
  const lines = Object.entries({ host: hostname, ...headers }).map(([name, value]) => `${name}: ${value}`);
  socket.write(['POST /hooks/ops HTTP/1.1', ...lines, '', start].join('\r\n'));
  const status = once(socket, 'data').then(([answer]) => Number(answer.split(' ')[1]));
  return { socket, status };
}

it('refuses a wrongly signed body that comes a byte at a time, within a small heap', async () => {
  const sexton = await serveWith(['--max-old-space-size=96'], writeConfig(scratchFolder(), SIGNING));
  const headers = { 'transfer-encoding': 'chunked', ...signed('wrong', '', Date.now()) };

  const { status } = begin(sexton.url, headers, `${'1\r\nx\r\n'.repeat(MEGABYTE)}0\r\n\r\n`);

  expect(await status).toBe(401);
});

it('keeps nothing of a body that it has refused', async () => {
  const request = Object.assign(new PassThrough(), { headers: {} });
  const through = new PassThrough();
  const reading = readBody(request, 2, through);
  request.write(Buffer.alloc(MEGABYTE));
  await once(through, 'data');

  const refusal = new UnverifiableError('no room');
  through.destroy(refusal);

  await expect(reading).rejects.toBe(refusal);
  expect(Object.values(refusal).filter(Buffer.isBuffer)).toEqual([]);
});

it('drops the oldest of too many unverified bodies, and still serves those who sign or show a token', async () => {
  const sexton = await startSexton(SIGNING);
  const body = DEATH.padEnd(2 * MEGABYTE);
  const stall = (headers: object) =>
    begin(sexton.url(), { 'content-length': body.length, ...headers }, body.slice(0, -1));
  const bearer = stall({ authorization: `Bearer ${OPS_TOKEN}` });

  const statuses: number[] = [];
  for (let n = 0; n < 24; n++)
    void stall(signed('wrong', body, Date.now())).status.then((status) => statuses.push(status));

  // 16 of them fit in 32 MB.
  await expect.poll(() => statuses).toEqual(Array(8).fill(503));
  const signer = begin(
    sexton.url(),
    { 'content-length': DEATH.length, ...signed('the-right-secret', DEATH, Date.now()) },
    DEATH,
  );
  bearer.socket.write(' ');
  expect(await Promise.all([signer.status, bearer.status])).toEqual([200, 200]);
});
