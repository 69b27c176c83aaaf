import { createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { UnauthorizedError } from '../../src/model/errors.js';
import { signed } from './signing.js';

const NOW = Date.UTC(2026, 2, 2);
const BODY = '{"type":"instance.destroyed","name":"web1"}';
const TOKEN = 'the+token';
const SECRET = 'the-secret';
const hmac = (algorithm: string) => createHmac(algorithm, SECRET).update(BODY).digest('hex');

const REQUESTS: Record<string, { headers?: object; query?: string }> = {
  nothing: {},
  'a wrong Bearer': { headers: { authorization: 'Bearer another' } },
  Bearer: { headers: { authorization: `Bearer ${TOKEN}` } },
  Basic: { headers: { authorization: `Basic ${btoa(`anyone:${TOKEN}`)}` } },
  'X-API-Key': { headers: { 'x-api-key': TOKEN } },
  'x-data-collector-token': { headers: { 'x-data-collector-token': TOKEN } },
  '?token': { query: 'token=the%2Btoken' },
  '?access_token': { query: 'access_token=the%2Btoken' },
  'an unescaped +': { query: `access_token=${TOKEN}` },
  'Standard Webhooks': { headers: signed(SECRET, BODY, NOW) },
  NetBox: { headers: { 'x-hook-signature': hmac('sha512') } },
  'X-Signature': { headers: { 'x-signature': `sha256=${hmac('sha256')}` } },
};

const WEBHOOK = ['Bearer', '?access_token', 'Standard Webhooks', 'NetBox'];
const CLOUD_PUSH = ['Bearer', 'X-API-Key', '?token', '?access_token', 'an unescaped +'];

it.each([
  ['generic', WEBHOOK],
  ['openstack', WEBHOOK],
  ['gcp', CLOUD_PUSH],
  ['azure', CLOUD_PUSH],
  ['aws', ['Bearer', 'Basic', 'X-API-Key']],
  ['chef', ['Bearer', 'x-data-collector-token']],
  ['salt-reactor', ['Bearer', 'X-Signature']],
])('a %s source takes its own kinds of credential, and no others', async (type, expected) => {
  const lists = { projects: [], subscriptions: [], topics: [], accounts: [] };
  const settings = { ...lists, token: [TOKEN], secrets: [SECRET], apiKeyHeader: 'x-api-key' };
  const source = catalog.sources.find((each) => each.type === type).create(settings, {}, {});
  const body = async () => Buffer.from(BODY);

  const taken: string[] = [];
  for (const [name, { headers = {}, query }] of Object.entries(REQUESTS)) {
    const delivery = { headers, query: () => new URLSearchParams(query), body, bodyIfWithin: body, now: NOW };
    await source.receive(delivery).then(
      () => taken.push(name),
      (error) => expect(error).toBeInstanceOf(UnauthorizedError),
    );
  }
  expect(taken).toEqual(expected);
});
