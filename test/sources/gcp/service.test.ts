import { expect, it } from 'vitest';
import { catalog } from '../../../src/app/catalog.js';
import { loadConfig } from '../../../src/config/load.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { startSexton } from '../../support/sexton.js';
import { recordsOf, startWorld } from '../../support/world.js';
import { answerFor, deliver, sample, writtenBy } from '../cloud-samples.js';
import { bearer, startIssuer } from '../issuer.js';

const TOKEN = 'push+secret';
const OIDC = { audience: 'https://sexton.example.test/hooks/gcp', email: 'push@example.test' };
const CLAIMS = {
  iss: 'https://accounts.google.com',
  aud: OIDC.audience,
  email: OIDC.email,
  email_verified: true,
};
const DELETE = sample('gcp-push-delete-last.json');
const { samples } = sample('gcp-index.json');

const sourcesWith = (settings: object) => ({ sources: { gcp: { type: 'gcp', ...settings } } });

it('reads every sample as its index says', async () => {
  const sexton = await startSexton(sourcesWith({ token: TOKEN }));
  for (const { file, headers, expect: expected } of samples) {
    const answer = await deliver(sexton, 'gcp', sample(file), { ...headers, ...bearer(TOKEN) });
    expect(answer, file).toMatchObject({ status: 200, body: answerFor(expected) });
  }
});

it('takes its token in either header or the query, and writes down neither it nor the operator', async () => {
  const sexton = await startSexton({
    ...sourcesWith({ token: TOKEN }),
    log: { format: 'json', level: 'debug' },
  });
  const statusOf = async (query: string, headers = {}) =>
    (await deliver(sexton, `gcp${query}`, DELETE, headers)).status;

  expect(await statusOf('', { 'x-api-key': TOKEN })).toBe(200);
  for (const query of [`?token=${TOKEN}`, `?access_token=${encodeURIComponent(TOKEN)}`])
    expect(await statusOf(query)).toBe(200);
  for (const query of ['', '?token=', `?token=${TOKEN}x`]) expect(await statusOf(query)).toBe(401);

  expect((await sexton.host('node7')).events).toHaveLength(1);
  expect(writtenBy(sexton)).toContain('8713460925571830417');
  expect(writtenBy(sexton)).not.toMatch(/push.{1,3}secret|ops@example|192\.0\.2\.200/);
});

it('stores only what a token with its audience and email brings from its projects', async () => {
  const issuer = await startIssuer(CLAIMS);
  const oidc = { ...OIDC, keySet: issuer.keySet };
  const sexton = await startSexton({
    sources: { gcp: { type: 'gcp', oidc }, narrow: { type: 'gcp', oidc, projects: 'another-project' } },
  });
  const send = async (changes = {}, source = 'gcp') =>
    deliver(sexton, source, DELETE, bearer(await issuer.sign(changes)));

  const strangers = [{ aud: 'x' }, { email: 'x@example.test' }, { email_verified: false }, { iss: 'x' }];
  for (const changes of strangers) expect((await send(changes)).status).toBe(401);
  expect((await deliver(sexton, 'gcp', DELETE)).status).toBe(401);
  expect(await send({}, 'narrow')).toMatchObject({ status: 200, body: { events: [], ignored: 1 } });

  issuer.fault = { status: 500 };
  expect(await send()).toMatchObject({ status: 503, headers: { 'retry-after': '5' } });
  expect(writtenBy(sexton)).not.toContain('node7');

  issuer.fault = {};
  expect((await send()).body.events).toMatchObject([{ type: 'instance.destroyed', duplicate: false }]);
});

it('reads a saved body without its key set', async () => {
  const issuer = await startIssuer(CLAIMS);
  const sexton = await startSexton(sourcesWith({ oidc: { ...OIDC, keySet: issuer.keySet } }));
  const { body } = await sexton.request('POST', '/api/v1/events?source=gcp', { body: DELETE });
  expect([body.events.length, issuer.fetches]).toEqual([1, 0]);
});

it.each([
  [{}, /needs a "token", or "oidc"/],
  [{ token: ' ' }, /a token is blank/],
  [{ oidc: { audience: 'a' } }, /email/],
  [{ oidc: { email: 'a' } }, /audience/],
])('refuses the settings %j', (settings, message) => {
  expect(() => loadConfig(writeConfig(scratchFolder(), sourcesWith(settings)), catalog)).toThrow(message);
});

it('leaves a preempted instance alone, and cleans it once it is deleted', async () => {
  const { sexton, inhabit, records } = await startWorld(sourcesWith({ token: TOKEN }));
  await inhabit({ name: 'node7', addresses: ['192.0.2.7'] });
  const send = (body: object) => deliver(sexton, 'gcp?wait=30s', body, bearer(TOKEN));

  for (const { file } of samples.filter((entry) => entry.expect[0].kind === 'ignore'))
    expect((await send(sample(file))).body.events).toEqual([]);
  expect(await records()).toEqual(recordsOf('node7.example.test', '192.0.2.7'));

  const death = { ...sample('gcp-eventarc-delete.json'), timestamp: new Date().toISOString() };
  expect((await send(death)).body.events).toMatchObject([{ status: 'done' }]);
  expect(await records()).toEqual([]);
});
