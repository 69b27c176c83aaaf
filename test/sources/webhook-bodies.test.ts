import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { LimitError } from '../../src/model/errors.js';
import { generic } from '../../src/sources/generic/index.js';
import { DOMAIN, scratchFolder, writeConfig } from '../support/config.js';
import { SENT } from './samples.js';

const SECRET = 'a secret for tests';
const fixture = (file: string) => readFileSync(`test/fixtures/inputs/${file}`);

function sourceWith(settings: object) {
  const path = writeConfig(scratchFolder(), { sources: { hook: { type: 'generic', ...settings } } });
  const { sources } = loadConfig(path, catalog, { ALERTS_TOKEN: 'token', NETBOX_WEBHOOK_SECRET: SECRET });
  return generic.create(sources[0].settings, { domain: DOMAIN });
}

/** The source as the manual has it. */
function recipe(name: string) {
  const blocks = readFileSync('docs/guides/senders.md', 'utf8').split(/```(?:yaml)?/);
  return sourceWith(parse(blocks.find((block) => block.startsWith(`\nsources:\n  ${name}:`))).sources[name]);
}

describe("NetBox's webhook", () => {
  const body = fixture('netbox-vm-deleted.json');
  const sign = (secret: string, bytes = body) => createHmac('sha512', secret).update(bytes).digest('hex');
  const receive = (signature: string) =>
    recipe('netbox-hook').receive({
      headers: { 'x-hook-signature': signature },
      body: async () => body,
      now: SENT + 1000,
    });

  it('is a death at the address without its prefix length', async () => {
    expect((await receive(sign(SECRET))).incomingEvents).toEqual([
      { type: 'instance.destroyed', name: 'web1.example.test', addresses: ['198.18.0.1'], time: SENT + 123 },
    ]);
  });

  it.each([sign('another'), sign(SECRET, Buffer.from('{}')), sign(SECRET).slice(0, 64), ''])(
    'is refused with the signature "%s"',
    async (signature) => {
      await expect(receive(signature)).rejects.toThrow('X-Hook-Signature matches none');
    },
  );
});

describe('select', () => {
  const DEATH = 'instance.destroyed';
  const VMS = [{ name: 'web1' }, { name: 'web2' }];
  const read = (body: unknown, settings = {}, headers = {}) =>
    sourceWith({ token: 'token', select: 'vms', ...settings }).read(
      Buffer.from(JSON.stringify(body)),
      SENT,
      headers,
    );
  const each = (field: string, ...given: Parameters<typeof read>) =>
    read(...given).incomingEvents.map((event) => event[field]);

  it("makes an event of each of Alertmanager's alerts, and none of one that is resolved", () => {
    const body = fixture('alertmanager-two-hosts.json');
    expect(recipe('alerts').read(body, SENT).incomingEvents).toEqual([
      { type: DEATH, name: 'web1.example.test', addresses: [] },
      { type: DEATH, name: 'web2.example.test', addresses: [] },
    ]);

    const mixed = JSON.parse(body.toString());
    mixed.alerts[0].status = 'resolved';
    expect(recipe('alerts').read(Buffer.from(JSON.stringify(mixed)), SENT)).toMatchObject({
      incomingEvents: [{ name: 'web2.example.test' }],
      ignored: 1,
    });
  });

  it.each([
    ['$.vms[*]', { vms: VMS }],
    ['vms', { data: { vms: VMS } }],
    ['data.vms', { data: { vms: VMS } }],
    ['sites.vms', { sites: VMS.map((vm) => ({ vms: [vm] })) }],
    ['vms.*', { vms: { a: VMS[0], b: VMS[1] } }],
  ])('follows %s', (select, body) => {
    expect(each('name', { type: DEATH, ...body }, { select })).toEqual([
      'web1.example.test',
      'web2.example.test',
    ]);
  });

  it("lends the body's type, time and id, and never its machine", () => {
    const vms = [{ name: 'web1' }, { name: 'web1' }, { name: 'web2', id: 'own', type: 'instance.created' }];
    const body = {
      type: DEATH,
      id: 'job',
      time: SENT - 5000,
      instanceId: 'hypervisor',
      addresses: '192.0.2.9',
      vms,
    };
    const common = { name: 'web1.example.test', type: DEATH, time: SENT - 5000, addresses: [] };

    expect(read(body).incomingEvents).toEqual([
      { ...common, senderId: `${DEATH} job#0` },
      { ...common, senderId: `${DEATH} job#1` },
      { ...common, name: 'web2.example.test', type: 'instance.created', senderId: 'instance.created own' },
    ]);
    expect(() => read({ type: DEATH, name: 'pve1', vms: [{}] })).toThrow('name: it is missing');
  });

  it("gives a CloudEvent's items the same ids in both modes", () => {
    const attributes = { specversion: '1.0', id: 'e1', source: '/vms', type: DEATH };
    const headers = Object.fromEntries(
      Object.entries(attributes).map(([name, value]) => [`ce-${name}`, value]),
    );

    expect(each('senderId', { ...attributes, data: { vms: VMS } })).toEqual(['/vms e1#0', '/vms e1#1']);
    expect(each('senderId', { vms: VMS }, {}, headers)).toEqual(['/vms e1#0', '/vms e1#1']);
  });

  it.each([[[]], [null]])('ignores the empty list %j', (vms) => {
    expect(read({ vms })).toEqual({
      incomingEvents: [],
      ignored: 1,
      reasons: ['the list at "vms" is empty'],
    });
  });

  it('points out a type that is spelt another way under `types`', () => {
    const { reasons } = read({ vms: [{ type: 'Deleted', name: 'web1' }] }, { types: { deleted: DEATH } });
    expect(reasons).toEqual([expect.stringContaining('which has "deleted"; the spelling must be exact')]);
  });

  it('still reads a plain event', () => {
    expect(each('name', { type: DEATH, name: 'web1' })).toEqual(['web1.example.test']);
  });

  it.each([
    [{ type: DEATH, hosts: VMS }, 'select: the body has nothing at "vms"; its keys include "type", "hosts"'],
    [{ type: DEATH, vms: ['web1'] }, 'select: expected objects at "vms", not "web1"'],
    [{ type: DEATH, vms: [VMS[0], { name: 'a b' }] }, 'event 2: name:'],
    [{ type: DEATH, vms: Array(1001).fill(VMS[0]) }, LimitError],
  ])('refuses bad body %#', (body, problem) => {
    expect(() => read(body)).toThrow(problem);
  });

  it('must be a path that it can follow', () => {
    expect(() => read({}, { select: 'vms[0]' })).toThrow('not a path to a list of events');
  });
});
