import { once } from 'node:events';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { checkUp } from '../../src/app/check.js';
import { loadConfig } from '../../src/config/load.js';
import { PermanentError } from '../../src/model/errors.js';
import { MINUTE } from '../../src/model/time.js';
import { standardWebhooks } from '../../src/sources/signatures.js';
import { authorityIn } from '../support/certificates.js';
import { startCluster } from '../support/cluster.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { throwing } from '../support/notebook.js';
import { destroyed, fleetOf } from '../support/world.js';

const SECRET = `whsec_${Buffer.from('a signing key that is long enough').toString('base64')}`;
const PATH = '/services/secret-path?key=secret-query';

/** It answers with each of `answers` in turn, and then with 200. */
async function startReceiver(answers: (number | 'hang')[] = [], tls?: { cert: string; key: string }) {
  const requests: { url?: string; headers: IncomingHttpHeaders; body: string }[] = [];
  const listener: RequestListener = async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    const answer = answers.shift() ?? 200;
    if (answer !== 'hang') response.writeHead(answer, { location: '/elsewhere' }).end(`no ${request.url}`);
  };
  const server = tls
    ? createTlsServer({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) }, listener)
    : createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}${PATH}`,
    requests,
    /** The body of the request with this number, once it has come. */
    async message(number: number) {
      await expect.poll(() => requests.length).toBeGreaterThanOrEqual(number);
      return JSON.parse(requests[number - 1].body);
    },
  };
}

const configWith = (notify: object) => loadConfig(writeConfig(scratchFolder(), { notify }), catalog);

it('makes one signed message of a burst of 5,000 across two workers', async () => {
  const receiver = await startReceiver();
  const { start, book, advance, now } = await startCluster({
    notify: { url: receiver.url, secret: SECRET, settle: '1m' },
    log: { level: 'silent' },
  });
  const [sexton] = [await start(), await start('worker')];
  const fleet = fleetOf(5100);
  for (const { name } of fleet) book.entries.set(name, new Set(['x']));
  for (let from = 0; from < fleet.length; from += 1000)
    await sexton.post(fleet.slice(from, from + 1000).map((machine) => destroyed(machine)));
  await sexton.untilIdle();

  advance(MINUTE);
  const { type, data } = await receiver.message(1);
  expect(type).toBe('sexton.attention');
  expect(data).toMatchObject({
    summary: expect.stringContaining('the brake has tripped; 5000 events are held.'),
    brakeTrippedAt: (await sexton.status()).brake.trippedAt,
    held: { count: 5000, total: 5000 },
    failed: { count: 0, total: 0, examples: [] },
  });
  expect(data.held.examples).toEqual(
    Array(5).fill(expect.objectContaining({ handler: 'book', reason: expect.stringContaining('brake') })),
  );
  const [{ url, headers, body }] = receiver.requests;
  expect(url).toBe(PATH);
  expect(standardWebhooks([SECRET]).verify(headers, Buffer.from(body), now())).toMatch(/^msg_/);

  // That the next message has only what came later shows that nothing came between.
  book.write('web1', 'x');
  await sexton.settle(destroyed({ name: 'web1' }));
  advance(5 * MINUTE);
  expect((await receiver.message(2)).data).toMatchObject({
    brakeTrippedAt: null,
    held: { count: 1, total: 5001, examples: [{ name: 'web1.example.test' }] },
  });
});

it('tells once that Redis was emptied, however many processes notice', async () => {
  const receiver = await startReceiver();
  const { start, redis, book } = await startCluster({
    notify: { url: receiver.url, settle: '20ms', every: '20ms' },
  });
  const [sexton] = [await start(), await start('worker')];

  await redis.client.flushall();

  expect((await receiver.message(1)).data).toMatchObject({
    summary: expect.stringContaining('Redis was found empty'),
    redisEmptiedAt: expect.any(String),
  });
  book.beforePlan = throwing(new PermanentError('the key is wrong'));
  await sexton.settle(destroyed({ name: 'web1' }));
  expect((await receiver.message(2)).data).toMatchObject({ redisEmptiedAt: null, failed: { count: 1 } });
});

it('keeps messages apart, except for the brake, and leaves out what has been dealt with', async () => {
  const receiver = await startReceiver();
  const { start, book } = await startCluster({
    notify: { url: receiver.url, settle: '20ms', every: '1h' },
    brake: { machines: 0 },
  });
  const sexton = await start();
  book.beforePlan = throwing(new PermanentError('the key is wrong'));
  await sexton.settle(destroyed({ name: 'web1' }));
  expect((await receiver.message(1)).data.failed).toMatchObject({
    count: 1,
    examples: [{ name: 'web1.example.test', handler: 'book', reason: 'the key is wrong' }],
  });

  for (const name of ['web2', 'web3', 'web4']) await sexton.settle(destroyed({ name }));
  await sexton.admin('POST', '/hosts/web2/discard');
  book.beforePlan = () => {};
  book.write('web5', 'x');
  await sexton.settle(destroyed({ name: 'web5' }));
  expect((await receiver.message(2)).data).toMatchObject({
    brakeTrippedAt: expect.any(String),
    failed: { count: 2, total: 3 },
  });
});

/** A service that polls a file, and sends its messages when the clock is moved on. */
async function startPolling(machines: string[], notify: object = {}) {
  const receiver = await startReceiver();
  const path = join(scratchFolder(), 'fleet.json');
  const list = (names: string[]) => {
    writeFileSync(`${path}.new`, JSON.stringify(names));
    renameSync(`${path}.new`, path);
  };
  list(machines);
  const cluster = await startCluster({
    notify: { url: receiver.url, settle: '20ms', every: '20ms', ...notify },
    systems: { shelf: { type: 'shelf' }, fleet: { type: 'file', path, poll: '50ms' } },
  });
  return { ...cluster, receiver, list, lose: () => rmSync(path) };
}

/** Waits for three more rounds of the poll that failed, or that did not. */
async function moreRounds(sexton, ending: 'failed' | 'passed') {
  const rounds = async () => {
    const all = await sexton.metric('sexton_system_contacts_total{system="fleet"}');
    const failed = await sexton.metric('sexton_system_errors_total{system="fleet"}');
    return ending === 'failed' ? failed : all - failed;
  };
  const before = await rounds();
  await expect.poll(rounds).toBeGreaterThanOrEqual(before + 3);
}

it('tells of each outage of a listing once, also across a restart', async () => {
  const { start, receiver, list, lose } = await startPolling(['web1']);
  const first = await start();
  await moreRounds(first, 'passed');
  expect(receiver.requests).toEqual([]);

  lose();
  expect((await receiver.message(1)).data).toMatchObject({
    summary: expect.stringMatching(/^sexton: 1 listing fails or is empty/),
    listings: { count: 1, examples: [{ source: 'fleet', reason: expect.stringContaining('fleet.json') }] },
  });
  await moreRounds(first, 'failed');
  await first.stop();
  const second = await start();
  await moreRounds(second, 'failed');
  list(['web1']);
  await moreRounds(second, 'passed');
  expect(receiver.requests).toHaveLength(1);

  list([]);
  expect((await receiver.message(2)).data.listings.examples).toEqual([
    { source: 'fleet', reason: expect.stringContaining('no machine') },
  ]);
});

it('leaves out an outage that ends before its message is made', async () => {
  const { start, receiver, list, lose, book, advance } = await startPolling(['web1'], { settle: '1m' });
  const sexton = await start();
  lose();
  await moreRounds(sexton, 'failed');
  list(['web1']);
  await moreRounds(sexton, 'passed');

  book.beforePlan = throwing(new PermanentError('the key is wrong'));
  await sexton.settle(destroyed({ name: 'web2' }));
  advance(MINUTE);
  expect((await receiver.message(1)).data).toMatchObject({ failed: { count: 1 }, listings: { count: 0 } });
});

it('tells Slack of a listing that is empty from the start', async () => {
  const { start, receiver } = await startPolling([], { format: 'slack' });
  await start();
  expect((await receiver.message(1)).blocks[1].text.text).toMatch(/^listing: fleet: .*no machine/);
});

it('works on while the receiver hangs, and sends the same message again after a restart and refusals', async () => {
  const receiver = await startReceiver(['hang', 500, 302]);
  const { start, book, logs } = await startCluster({ notify: { url: receiver.url, settle: '20ms' } });
  const first = await start();
  book.beforePlan = throwing(new PermanentError('the key is wrong'));
  await first.settle(destroyed({ name: 'web1' }));
  await receiver.message(1);

  book.beforePlan = () => {};
  expect(await first.settle(destroyed({ name: 'web2' }))).toMatchObject({ status: 'done' });
  expect(await first.metric('sexton_notifications_total{outcome="failed"}')).toBe(0);
  await first.stop();

  const second = await start();
  await expect.poll(() => second.metric('sexton_notifications_total{outcome="sent"}')).toBe(1);
  expect(await second.metric('sexton_notifications_total{outcome="failed"}')).toBe(2);
  const sent = receiver.requests.map(({ url, headers, body }) => [url, headers['webhook-id'], body]);
  expect(sent).toEqual(Array(4).fill(sent[0]));
  expect(logs.join()).toContain('the receiver answered 500');
  expect(logs.join()).not.toMatch(/secret-(path|query)/);
});

it('sends a refused message again though the clock has stepped back', async () => {
  const receiver = await startReceiver([500]);
  const { start, book, advance } = await startCluster({ notify: { url: receiver.url, settle: '20ms' } });
  const sexton = await start();
  book.beforePlan = throwing(new PermanentError('the key is wrong'));
  await sexton.settle(destroyed({ name: 'web1' }));
  const refused = await receiver.message(1);
  await expect.poll(() => sexton.metric('sexton_notifications_total{outcome="failed"}')).toBe(1);

  advance(-4 * MINUTE);

  expect(await receiver.message(2)).toEqual(refused);
});

it("gives Slack others' words only as plain text", async () => {
  const receiver = await startReceiver();
  const { start, book } = await startCluster({
    notify: { url: receiver.url, format: 'slack', settle: '20ms' },
  });
  const sexton = await start();
  book.beforePlan = throwing(
    new PermanentError(`<!channel> @here\n<https://x.test|click> ${'&'.repeat(5000)}`),
  );
  await sexton.settle(destroyed({ name: 'web1' }));

  const { text, blocks } = await receiver.message(1);
  expect(text).toBe('sexton: 1 event has failed. "sexton held" lists what waits for you.');
  expect(blocks.map((block) => block.text.type)).toEqual(['plain_text', 'plain_text']);
  expect(blocks[1].text.text).toContain(
    'failed: web1.example.test, book: &lt;!channel&gt; @here &lt;https://x.test|click&gt; &amp;',
  );
  expect(blocks[1].text.text.length).toBeLessThan(3000);
});

it('checks the way to the receiver and its certificate, and posts nothing', async () => {
  const authority = authorityIn(scratchFolder());
  const { url, requests } = await startReceiver([], authority.issue('receiver', 'IP:127.0.0.1'));
  const check = async (notify: object) =>
    (await checkUp(configWith(notify))).find(({ subject }) => subject === 'notify')?.findings;

  expect(await check({ url, ca: authority.ca, secret: SECRET })).toMatchObject([{ level: 'ok' }]);
  expect(await check({ url })).toMatchObject([
    { level: 'error', message: 'the receiver cannot be reached (UNABLE_TO_VERIFY_LEAF_SIGNATURE)' },
    { level: 'warning', message: 'messages are not signed' },
  ]);
  expect(requests).toEqual([]);
});

it.each([
  [{ url: 'hooks.example.test/hunter2' }, 'expected a URL'],
  [{ url: 'https://me:hunter2@hooks.example.test/' }, 'must not hold a user name'],
  [{ url: 'https://hooks.example.test/', secret: 'hunter2' }, 'expected whsec_'],
])('refuses %j without repeating it', (notify, problem) => {
  expect(() => configWith(notify)).toThrow(problem);
  expect(() => configWith(notify)).not.toThrow('hunter2');
});

it('makes one message of the hosts that have new leftovers, and leaves out the dismissed', async () => {
  const receiver = await startReceiver();
  const { start, book, advance } = await startCluster({ notify: { url: receiver.url, settle: '1m' } });
  book.plan = async () => ({ changes: [], left: [{ key: 'odd', summary: 'it is odd' }] });
  const sexton = await start();
  for (const name of ['web1', 'web2', 'web3']) await sexton.settle(destroyed({ name }));
  await sexton.admin('POST', '/hosts/web2/leftovers/dismiss');

  advance(MINUTE);
  expect((await receiver.message(1)).data).toMatchObject({
    summary: 'sexton: 2 dead hosts have leftovers. "sexton leftovers" lists what waits for you.',
    leftovers: { count: 2, total: 2, examples: ['web1.example.test', 'web3.example.test'] },
  });
});
