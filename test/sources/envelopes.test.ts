import { describe, expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { generic } from '../../src/sources/generic/index.js';
import { OPS_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { startSexton } from '../support/sexton.js';
import { readingOf, SENT, sample, samplesOf } from './samples.js';
import { secretOf, signed } from './signing.js';

const DEATH = { type: 'instance.destroyed', name: 'web1' };
const ATTRIBUTES = { specversion: '1.0', id: 'e1', source: '/vms', type: 'instance.destroyed' };
const CLOUD_EVENT = { ...ATTRIBUTES, data: { name: 'web1' } };
const BINARY = Object.fromEntries(Object.entries(ATTRIBUTES).map(([name, value]) => [`ce-${name}`, value]));

const sourceWith = (settings = {}) => generic.create({ token: ['token'], secrets: [], ...settings }, {});
const bytes = (body: unknown) => Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
const read = (body: unknown, settings = {}, headers = {}) =>
  sourceWith(settings).read(bytes(body), SENT, headers);
const eventOf = (...given: Parameters<typeof read>) => read(...given).incomingEvents[0];

describe.each([...samplesOf('ce'), ...samplesOf('standard')])('the sample $file', (entry) => {
  // The samples' fields are sexton's own, and their types are not.
  const types = {
    'test.example.node.created': 'instance.created',
    'test.example.node.destroyed': 'instance.destroyed',
    'node.destroyed': 'instance.destroyed',
  };
  const receive = (settings: object) =>
    sourceWith({ secrets: entry.secret ? [entry.secret] : [], ...settings }).receive({
      headers: { ...entry.headers, ...(!entry.secret && { authorization: 'Bearer token' }) },
      query: () => new URLSearchParams(),
      body: async () => sample(entry.file),
      now: SENT + 1000,
    });

  it('reads as its index says, with `types` alone', async () => {
    const received = await receive({ types });
    expect(received).toMatchObject(readingOf(entry));
    expect(received.incomingEvents[0]).toMatchObject({ time: SENT, senderId: expect.any(String) });
  });

  it('is ignored without them, with a reason that names its type', async () => {
    const reasons = entry.expect.map(() => expect.stringMatching(/node\.\w+" is neither sexton's nor under/));
    expect(await receive({})).toEqual({ incomingEvents: [], ignored: reasons.length, reasons });
  });
});

describe('a CloudEvent', () => {
  const data = '{"name":"web1","instance_id":8301234567890123457}';

  it.each([
    [
      'structured mode',
      `{"specversion":"1.0","id":"e1","source":"/vms","type":"instance.destroyed","data":${data}}`,
      {},
    ],
    ['data_base64', { ...ATTRIBUTES, data_base64: btoa(data) }, {}],
    ['data as a string', { ...ATTRIBUTES, data }, {}],
    ['binary mode', data, BINARY],
    ['encoded headers', data, { ...BINARY, 'ce-source': '%2Fvms', 'ce-id': '"e1"' }],
    [
      'structured mode with stray headers',
      { ...ATTRIBUTES, data },
      { ...BINARY, 'ce-id': 'e2', 'content-type': 'Application/CloudEvents+json; charset=utf-8' },
    ],
  ])("of sexton's type needs no mapping, and is the same event in %s", (_, body, headers) => {
    expect(eventOf(body, {}, headers)).toEqual({
      type: 'instance.destroyed',
      name: 'web1',
      instanceId: '8301234567890123457',
      addresses: [],
      senderId: '/vms e1',
    });
  });

  it('may be binary with no data, and have a stray % in a header', () => {
    const headers = { ...BINARY, 'ce-subject': 'web1', 'ce-id': '5%' };
    expect(eventOf('', { fields: { name: 'subject' } }, headers)).toMatchObject({
      name: 'web1',
      senderId: '/vms 5%',
    });
  });

  it('of another type is ignored, whatever its data, and those beside it are read', () => {
    expect(read('<vm/>', {}, { ...BINARY, 'ce-type': 'vm.stopped' }).ignored).toBe(1);
    const batch = [
      { ...CLOUD_EVENT, type: 'db.instance.destroyed' },
      { ...CLOUD_EVENT, type: 'constructor' },
      CLOUD_EVENT,
    ];
    expect(read(batch)).toMatchObject({ incomingEvents: [DEATH], ignored: 2 });
  });

  it('is never dated later than now', () => {
    expect(eventOf({ ...CLOUD_EVENT, time: SENT + 60_000 }).time).toBe(SENT);
  });

  it.each([
    [{ id: undefined }, 'id: it is missing'],
    [{ source: '' }, 'source: it is missing'],
    [{ type: null }, 'type: it is missing'],
    [{ data: { name: '*' } }, 'name: "*" is not a host name'],
    [{ data: {} }, 'name: it is missing'],
  ])('is refused with %j', (flaw, cause) => {
    expect(() => read([CLOUD_EVENT, { ...CLOUD_EVENT, ...flaw }])).toThrow(`event 2: ${cause}`);
  });

  it('is refused in binary mode under a signature, which does not cover its type', async () => {
    const headers = { ...BINARY, ...signed('signing-key', data, SENT) };
    const source = sourceWith({ secrets: [secretOf('signing-key')] });
    await expect(
      source.receive({
        headers,
        query: () => new URLSearchParams(),
        body: async () => bytes(data),
        now: SENT,
      }),
    ).rejects.toThrow('does not cover the ce- headers');
  });
});

describe('a plain event', () => {
  it.each([
    ['an extra data', { ...DEATH, data: { name: 'web2' }, timestamp: 'x' }, {}],
    ['an extra specversion', { ...DEATH, specversion: '1.0' }, {}],
    ['ce- headers', DEATH, { ...BINARY, 'ce-type': 'other' }],
  ])('stays plain with %s', (_, body, headers) => {
    expect(eventOf(body, {}, headers)).toMatchObject({ ...DEATH, time: undefined });
  });

  it('stays strict beside a mapping, and with an extra data', () => {
    const mapping = { types: { gone: 'instance.destroyed' }, fields: { name: 'data.host' } };
    expect(eventOf(DEATH, mapping)).toMatchObject(DEATH);
    expect(() => read({ ...DEATH, type: 'destroyed', data: {} }, mapping)).toThrow('is not one of');
  });
});

describe('types and fields', () => {
  const vm = {
    fqdn: 'web1',
    nics: [{ ip: '192.0.2.1' }, { ip: '192.0.2.2', v6: ['2001:db8::1'] }],
    labels: { 'example.test/host': 'web2' },
  };

  it.each([
    [{ name: 'data.vm.fqdn' }, { name: 'web1' }],
    [{ name: 'vm.fqdn' }, { name: 'web1' }],
    [{ name: '$.data.vm.labels.example.test/host' }, { name: 'web2' }],
    [{ name: 'data.absent' }, { name: undefined }],
    [{ addresses: ['vm.nics[1].ip'] }, { addresses: ['192.0.2.2'] }],
    [
      { addresses: ['vm.nics[*].ip', 'vm.nics.v6'] },
      { addresses: ['192.0.2.1', '192.0.2.2', '2001:db8::1'] },
    ],
    [{ instanceId: 'id' }, { instanceId: '7', senderId: '/vms e1' }],
  ])('follow %j, in both modes', (fields, meaning) => {
    const data = { vm, id: 7, name: 'job', instanceId: 'a' };
    expect(eventOf({ ...ATTRIBUTES, data }, { fields })).toMatchObject(meaning);
    expect(eventOf(data, { fields }, BINARY)).toMatchObject(meaning);
  });

  it("never take an envelope's id for a machine's", () => {
    expect(eventOf(CLOUD_EVENT, { fields: { instanceId: 'id' } }).instanceId).toBeUndefined();
  });

  it('read a body with no envelope, and ignore its other types', () => {
    const mapping = {
      types: { 'vm.deleted': 'instance.destroyed' },
      fields: { type: 'event', name: 'vm.fqdn', time: 'at' },
    };
    const bodies = ['vm.deleted', 'vm.stopped', undefined].map((event) => ({ event, vm, at: SENT / 1000 }));
    expect(read(bodies, mapping)).toMatchObject({ incomingEvents: [{ ...DEATH, time: SENT }], ignored: 2 });
  });

  it("can ignore a type, even one of sexton's", () => {
    expect(read(DEATH, { types: { 'instance.destroyed': 'ignore' } })).toMatchObject({
      incomingEvents: [],
      ignored: 1,
    });
  });

  it("keep a birth and a death apart where the sender's id is the machine's", () => {
    const types = { up: 'instance.created', down: 'instance.destroyed' };
    const bodies = ['up', 'down', 'down'].map((type) => ({ type, id: 7, name: 'web1' }));
    const ids = (fields: object) =>
      read(bodies, { types, fields }).incomingEvents.map(({ senderId }) => senderId);
    expect(ids({})).toEqual(['instance.created 7', 'instance.destroyed 7', 'instance.destroyed 7']);
    expect(ids({ instanceId: 'id' })).toEqual([undefined, undefined, undefined]);
  });

  it.each([
    [{ types: { gone: 'destroyed' } }, 'types.gone: "destroyed" is not one of'],
    [{ fields: { host: 'vm' } }, 'fields.host: unknown key'],
    [{ fields: { name: 'vm..name' } }, 'fields.name: "vm..name" is not a path'],
  ])('are checked with the config: %j', (mapping, problem) => {
    const path = writeConfig(scratchFolder(), {
      sources: { ops: { type: 'generic', token: 't', ...mapping } },
    });
    expect(() => loadConfig(path, catalog)).toThrow(problem);
  });
});

it('takes a CloudEvents sender from its handshake to its duplicates', async () => {
  const ops = { type: 'generic', token: OPS_TOKEN, fields: { addresses: 'data.ip' } };
  const sexton = await startSexton({ sources: { ops } });
  const hook = `${sexton.url()}/hooks/ops`;
  const binary = (token: string) =>
    fetch(`${hook}?access_token=${token}`, {
      method: 'POST',
      headers: BINARY,
      body: '{"name":"web1","ip":"::1"}',
    });

  const handshake = await fetch(hook, {
    method: 'OPTIONS',
    headers: { 'WebHook-Request-Origin': 'vms.test' },
  });
  expect([handshake.status, handshake.headers.get('webhook-allowed-origin')]).toEqual([200, 'vms.test']);
  expect((await fetch(hook, { method: 'OPTIONS' })).status).toBe(400);
  expect((await binary('wrong')).status).toBe(401);
  expect(await (await binary(OPS_TOKEN)).json()).toMatchObject({
    events: [{ addresses: ['::1'], duplicate: false }],
  });

  const again = await sexton.post([CLOUD_EVENT, { ...CLOUD_EVENT, source: '/other' }]);
  expect(again.map(({ duplicate }) => duplicate)).toEqual([true, false]);
});
