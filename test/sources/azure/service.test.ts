import { randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { catalog } from '../../../src/app/catalog.js';
import { loadConfig } from '../../../src/config/load.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { startSexton } from '../../support/sexton.js';
import { at, recordsOf, startWorld } from '../../support/world.js';
import { answerFor, deliver, sample, writtenBy } from '../cloud-samples.js';
import { bearer, startIssuer } from '../issuer.js';

const TOKEN = 'grid-secret';
const ENTRA = { tenant: randomUUID(), audience: 'api://sexton', caller: randomUUID() };
const { tenant, audience, caller } = ENTRA;
const V1 = { iss: `https://sts.windows.net/${tenant}/`, tid: tenant, aud: audience, appid: caller };
const V2 = { iss: `https://login.microsoftonline.com/${tenant}/v2.0`, appid: undefined, azp: caller };
const [DELETE] = sample('azure-vm-delete.json');
const [WRITE] = sample('azure-vm-write.json');
const NODE7 = 'node7.example.test';

const sourcesWith = (settings: object) => ({ sources: { azure: { type: 'azure', ...settings } } });
const dated = (event: object, minute: number) => [{ ...event, id: randomUUID(), eventTime: at(minute) }];

async function startAzureWorld() {
  const world = await startWorld(sourcesWith({ token: TOKEN }));
  const send = async (body: object) =>
    (await deliver(world.sexton, `azure?token=${TOKEN}&wait=30s`, body)).body.events;
  return { ...world, send };
}

it('reads every sample as its index says, and writes down neither its token nor the operator', async () => {
  const sexton = await startSexton({
    ...sourcesWith({ token: TOKEN }),
    log: { format: 'json', level: 'debug' },
  });
  for (const { file, method, headers, expect: expected } of sample('azure-index.json').samples) {
    const answer = await deliver(
      sexton,
      `azure?token=${TOKEN}`,
      file ? sample(file) : undefined,
      headers,
      method,
    );
    const wanted = file ? { body: answerFor(expected) } : { headers: expected[0].headers };
    expect(answer, file).toMatchObject({ status: 200, ...wanted });
  }
  expect(writtenBy(sexton)).toContain(DELETE.subject.toLowerCase());
  expect(writtenBy(sexton)).not.toMatch(/grid-secret|Example Operator|192\.0\.2\.200/);
});

it('answers the validation event only to a known subscriber, and never fetches its URL', async () => {
  const sexton = await startSexton(sourcesWith({ token: TOKEN, eventSubscriptions: 'lifecycle' }));
  const bystander = await startIssuer({});
  const [event] = sample('azure-validation.json');
  const body = [{ ...event, data: { validationCode: 'code', validationUrl: bystander.keySet } }];
  const send = (token: string, name: string) =>
    deliver(sexton, 'azure', body, { 'x-api-key': token, 'aeg-subscription-name': name });

  expect((await send(TOKEN, 'LIFECYCLE')).body.validationResponse).toBe('code');
  expect((await send(TOKEN, 'OTHER')).status).toBe(401);
  expect((await send('wrong', 'LIFECYCLE')).status).toBe(401);
  expect((await deliver(sexton, 'azure', undefined, {}, 'OPTIONS')).status).toBe(400);
  expect(bystander.fetches).toBe(0);
});

it('stores only what a token of its tenant, audience and caller brings from its subscriptions', async () => {
  const issuer = await startIssuer(V1);
  const entra = { ...ENTRA, tenant: tenant.toUpperCase(), keySet: issuer.keySet };
  const other = randomUUID();
  const sexton = await startSexton({
    sources: {
      azure: { type: 'azure', entra },
      narrow: { type: 'azure', entra, subscriptions: other },
      late: { type: 'azure', entra },
    },
  });
  const send = async (changes = {}, source = 'azure') =>
    deliver(sexton, source, [DELETE], bearer(await issuer.sign(changes)));

  const strangers = [
    { iss: `https://sts.windows.net/${other}/` },
    { tid: other },
    { aud: other },
    { appid: other },
    { appid: undefined },
    { ...V2, azp: other },
  ];
  for (const changes of strangers) expect((await send(changes)).status).toBe(401);
  expect(await send({}, 'narrow')).toMatchObject({ status: 200, body: { events: [], ignored: 1 } });
  expect(writtenBy(sexton)).not.toContain('node7');

  expect((await send()).body.events).toMatchObject([{ duplicate: false }]);
  issuer.close();
  expect((await send(V2)).body.events).toMatchObject([{ duplicate: true }]);
  expect((await send({}, 'late')).status).toBe(503);
});

it.each([
  [{}, /needs a "token", or "entra"/],
  [{ entra: { tenant, audience } }, /caller/],
  [{ entra: { ...ENTRA, tenant: 'common' } }, /a GUID/],
  [{ token: TOKEN, subscriptions: 'Production' }, /a GUID/],
])('refuses the settings %j', (settings, message) => {
  expect(() => loadConfig(writeConfig(scratchFolder(), sourcesWith(settings)), catalog)).toThrow(message);
});

it('cleans no VM that is deallocated, or loses an extension or an interface', async () => {
  const { inhabit, records, send } = await startAzureWorld();
  await inhabit({ name: 'node7', addresses: ['192.0.2.7'] }, { name: 'node8', addresses: ['192.0.2.8'] });

  const events = await send(sample('azure-batch.json').flatMap((event) => dated(event, 29)));

  expect(events).toMatchObject([{ name: 'node8.example.test', status: 'done' }]);
  expect(await records()).toEqual(recordsOf(NODE7, '192.0.2.7'));
});

it('orders the lives of a reused path by time', async () => {
  const { sexton, salt, inhabit, records, send } = await startAzureWorld();
  const oldDelete = dated(DELETE, 10);
  await inhabit({ name: 'node7', addresses: ['192.0.2.1'] });
  await send(dated(WRITE, 0));
  await send(oldDelete);
  expect(await records()).toEqual([]);

  await inhabit({ name: 'node7', addresses: ['192.0.2.2'] });
  await send(dated(WRITE, 20));
  expect(await send(oldDelete)).toMatchObject([{ duplicate: true }]);
  // The same deletion by another topic has an id of its own.
  expect(await send(dated(DELETE, 10.1))).toMatchObject([{ duplicate: false }]);

  expect(await records()).toEqual(recordsOf(NODE7, '192.0.2.2'));
  expect(salt.cacheOf(NODE7)).not.toEqual([]);
  expect((await sexton.host(NODE7)).machines).toMatchObject([{ retired: null }, { retired: at(10) }]);

  await send(dated(DELETE, 25));
  expect(await records()).toEqual([]);
});

it('spares the new VM when the old deletion first arrives after its creation', async () => {
  const { sexton, inhabit, records, send } = await startAzureWorld();
  await send(dated(WRITE, 0));
  await inhabit({ name: 'node7', addresses: ['192.0.2.2'] });
  await send(dated(WRITE, 20));

  await send(dated(DELETE, 10));

  expect(await records()).toEqual(recordsOf(NODE7, '192.0.2.2'));
  expect((await sexton.host(NODE7)).machines).toMatchObject([{ retired: null }, { retired: at(10) }]);
});
