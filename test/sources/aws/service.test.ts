import { expect, it } from 'vitest';
import { catalog } from '../../../src/app/catalog.js';
import { loadConfig } from '../../../src/config/load.js';
import { awsSourceWith } from '../../../src/sources/aws/index.js';
import { OPS_TOKEN, scratchFolder, writeConfig } from '../../support/config.js';
import { startSexton } from '../../support/sexton.js';
import { ACCOUNT, BEARER, basic, fakeSns, INSTANCE, sample, TOKEN, TOPIC } from './harness.js';

const WEB1 = 'web1.example.test';

/** A sexton that knows the samples' instance as web1. */
async function startWithWeb1() {
  const sns = fakeSns();
  const sources = {
    ops: { type: 'generic', token: OPS_TOKEN },
    aws: { type: 'aws', token: TOKEN, topics: TOPIC, accounts: Number(ACCOUNT) },
  };
  const types = catalog.sources.map((kind) => (kind.type === 'aws' ? awsSourceWith(sns) : kind));
  const sexton = await startSexton({ sources }, { ...catalog, sources: types });
  await sexton.post({
    type: 'instance.created',
    name: WEB1,
    instanceId: INSTANCE,
    time: '2026-03-01T00:00Z',
  });

  async function send(body: unknown, headers: object = {}) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${sexton.url()}/hooks/aws`, { method: 'POST', headers, body: text });
    return { ...(await response.json()), status: response.status, headers: response.headers };
  }
  async function expectUntouched() {
    expect(await sexton.host(WEB1)).toMatchObject({ machines: [{ retired: null }], events: [{}] });
    expect(await sexton.status()).toMatchObject({ pending: 0, unresolved: 0 });
  }
  return { sexton, sns, send, expectUntouched };
}

it('a stopped, interrupted or warm-pool instance lives until it is terminated', async () => {
  const { sexton, send, expectUntouched } = await startWithWeb1();
  const ignored = { status: 200, events: [], ignored: 1 };
  for (const name of [
    'stopped',
    'shutting-down',
    'spot-warning',
    'asg-hook-warm-pool',
    'asg-terminate-failed',
  ])
    expect(await send(sample(`eb-${name}`), BEARER)).toMatchObject(ignored);
  for (const name of ['subscribe', 'asg-test', 'asg-hook', 'asg-terminate-error', 'unsubscribed'])
    expect(await send(sample(`sns-${name}`))).toMatchObject(ignored);
  expect(await send('not JSON', BEARER)).toMatchObject(ignored);
  await expectUntouched();

  const wrapped = sample('sns-wrapped-terminated');
  expect((await send(wrapped)).events).toMatchObject([{ name: WEB1, duplicate: false }]);
  expect((await send(wrapped.Message, basic(`sns:${TOKEN}`))).events).toMatchObject([{ duplicate: true }]);
  expect((await sexton.host(WEB1)).machines).toMatchObject([{ retired: '2026-03-02T10:15:30.000Z' }]);
  expect(sexton.logs.join()).not.toContain(sample('sns-subscribe').Token);
});

it('stores nothing that it refuses, and asks again only for what it could not verify', async () => {
  const { sns, send, expectUntouched } = await startWithWeb1();
  sns.fetchCertificate.mockRejectedValueOnce(new Error('it answered 500'));
  expect((await send(sample('sns-asg-terminate'))).status).toBe(503);

  const challenged = await send(sample('eb-terminated'));
  expect([challenged.status, challenged.headers.get('www-authenticate')]).toEqual([
    401,
    'Basic realm="sexton"',
  ]);
  for (const body of [
    sample('sns-other-topic'),
    sample('sns-asg-terminate', { MessageId: 'another' }),
    [sample('eb-terminated'), sample('eb-terminated', { account: '444455556666' })],
  ])
    expect((await send(body, BEARER)).status).toBe(401);
  await expectUntouched();

  expect((await send(sample('sns-asg-terminate'))).events).toMatchObject([{ name: WEB1 }]);
});

it.each([
  [{}, 'it needs a "token" for EventBridge, or "topics" for SNS'],
  [{ token: ' ' }, 'a token is blank'],
  [{ topics: 'arn:aws:sns:eu-west-1:111122223333:*' }, "is not one standard topic's ARN"],
  [{ token: TOKEN, accounts: 11122223333 }, 'Put quotes round one that starts with 0'],
])('says what is wrong with the settings %o', (settings, flaw) => {
  const file = writeConfig(scratchFolder(), { sources: { aws: { type: 'aws', ...settings } } });
  expect(() => loadConfig(file, catalog)).toThrow(flaw);
});
