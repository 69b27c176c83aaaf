import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { OPS_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { startWithNotebooks } from '../support/notebook.js';
import { startSexton } from '../support/sexton.js';
import { a, created, destroyed, recordsOf, startWorld } from '../support/world.js';

const generic = (more = {}) => ({ type: 'generic', token: OPS_TOKEN, ...more });
const statusOfHost = async (sexton, name: string) =>
  (await sexton.request('GET', `/api/v1/hosts/${name}`)).status;

describe('a source with allow', () => {
  it('takes its own types and names, and stores nothing of a request with anything else', async () => {
    const { sexton, book } = await startWithNotebooks({
      sources: {
        boot: generic({ allow: { types: ['instance.created'], names: ['app*.example.test'] } }),
        ci: generic({ allow: { names: ['app?'] } }),
        ops: generic(),
      },
    });
    book.write('app1', '192.0.2.1');
    await sexton.post([
      created({ name: 'db1', instanceId: 'announced' }),
      { type: 'node.seen', name: 'db2', instanceId: 'sighted' },
    ]);
    await sexton.post(created({ name: 'APP1', instanceId: 'a', addresses: ['192.0.2.1'] }), '', 'boot');

    for (const [source, event, reason] of [
      ['boot', destroyed({ name: 'app1' }), 'the type instance.destroyed is not under allow.types'],
      ['boot', { type: 'node.deleted', name: 'app1' }, 'the type node.deleted is not'],
      ['boot', created({ name: 'db1' }), 'the name "db1.example.test" is not under allow.names'],
      ['boot', created({ name: 'app1.example.test.org' }), 'is not under allow.names'],
      ['ci', destroyed({ instanceId: 'announced' }), 'needs each event to have a name'],
      ['ci', destroyed({ instanceId: 'yet-to-be-named' }), 'needs each event to have a name'],
      ['boot', created({ name: 'app2', instanceId: 'announced' }), 'is known by a name that is not under'],
      ['ci', destroyed({ name: 'app2', instanceId: 'sighted' }), 'is known by a name that is not under'],
    ]) {
      const body = [created({ name: 'app9' }), event];
      const refusal = {
        status: 403,
        body: { error: { code: 'forbidden', message: expect.stringContaining(reason) } },
      };
      expect(await sexton.hook(body, '', source)).toMatchObject(refusal);
      expect(await sexton.request('POST', `/api/v1/events?source=${source}`, { body })).toMatchObject(
        refusal,
      );
    }
    expect([await statusOfHost(sexton, 'app2'), await statusOfHost(sexton, 'app9')]).toEqual([404, 404]);
    expect(await sexton.status()).toMatchObject({ unresolved: 0 });
    expect(await (await fetch(`${sexton.url()}/metrics`)).text()).toContain(
      '{source="ci",outcome="forbidden"} 3',
    );

    // Nor does a creation under another id retire the machine.
    await sexton.settle(created({ name: 'app1', instanceId: 'b', addresses: ['192.0.2.2'] }), 'boot');
    expect((await sexton.host('app1')).machines.map(({ retired }) => retired)).toEqual([null, null]);

    // An operator's events are not taken for those of the first source.
    const { body } = await sexton.request('POST', '/api/v1/events', { body: destroyed({ name: 'db1' }) });
    expect(await sexton.event(body.events[0].id)).toMatchObject({ source: 'ops' });
  });

  it('takes no PTR from a name outside its own', async () => {
    const { sexton, plant, records } = await startWorld({
      sources: { boot: generic({ allow: { types: ['instance.created'], names: ['app*'] } }), ops: generic() },
    });
    const ofDatabase = recordsOf('db1.example.test', '192.0.2.1');
    await plant(...ofDatabase, ...recordsOf('app0.example.test', '192.0.2.2'));

    const birth = created({ name: 'app1', instanceId: 'a', addresses: ['192.0.2.1', '192.0.2.2'] });
    const report = await sexton.settle(birth, 'boot');

    expect(JSON.stringify(report)).toContain("PTR db1.example.test: that name is not under the source's");
    expect(await records()).toEqual(
      [
        ...ofDatabase,
        ...recordsOf('app1.example.test', '192.0.2.2'),
        a('app1.example.test', '192.0.2.1'),
        a('app0.example.test', '192.0.2.2'),
      ].sort(),
    );
  });

  it('skips the other names of a poll, and still announces the deaths of its own', async () => {
    const path = join(scratchFolder(), 'fleet.json');
    const list = (...names: string[]) =>
      writeFileSync(path, JSON.stringify(names.map((name) => ({ name, instanceId: `i-${name}` }))));
    const staying = ['db7', 'db8', 'db9'];
    list('app1', 'db1', ...staying);
    const sexton = await startSexton({
      systems: { fleet: { type: 'file', path, poll: '50ms' } },
      sources: { poll: { type: 'poll', system: 'fleet', allow: { names: ['app*'] } } },
    });
    const typesAt = async (name: string) => (await sexton.host(name)).events.map(({ type }) => type);
    await expect.poll(() => statusOfHost(sexton, 'db1')).toBe(200);

    list('app2', 'db2', ...staying);

    await expect.poll(() => typesAt('app1')).toContain('instance.destroyed');
    expect(await typesAt('db1')).toEqual(['instance.created']);
    expect([await statusOfHost(sexton, 'app2'), await statusOfHost(sexton, 'db2')]).toEqual([200, 404]);
  });

  it.each([
    [generic({ allow: { types: null } }), 'allow: is empty'],
    [generic({ allow: { types: [] } }), 'allow.types: is empty'],
    [generic({ allow: { types: ['created'] } }), '"created" is not one of instance.created'],
    [
      { type: 'gcp', token: OPS_TOKEN, system: 'fleet', allow: { names: ['app*'] } },
      'allow.names: cannot hold',
    ],
  ])('is refused as %j', (narrow, problem) => {
    const settings = { systems: { fleet: { type: 'file', path: 'fleet.json' } }, sources: { narrow } };
    expect(() => loadConfig(writeConfig(scratchFolder(), settings), catalog)).toThrow(problem);
  });
});
