import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startFakePush } from '../../../scripts/lab/chef/fake-push.js';
import { Chef } from '../../../src/systems/chef/index.js';
import { PushJobs } from '../../../src/systems/chef/push/index.js';
import { scratchFolder } from '../../support/config.js';

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const sample = (name: string) => readFileSync(`test/fixtures/chef/push/${name}.json`, 'utf8');

/** Push Jobs under the Chef system's own URL, unless `urlOf` says otherwise. */
async function start(settings: object = {}, urlOf = (url: string) => url) {
  const fake = await startFakePush();
  const key = join(scratchFolder(), 'key.pem');
  writeFileSync(key, privateKey.export({ type: 'pkcs1', format: 'pem' }));
  const chef = new Chef({ url: urlOf(fake.url), user: 'sexton', key });
  onTestFinished(async () => void (await Promise.all([chef.close(), fake.close()])));
  const push = new PushJobs(chef, settings);
  return { fake, chef, push, states: push.states };
}

describe('push states', () => {
  it('are given by the fake as in the samples', async () => {
    const { fake, chef } = await start();
    for (const row of JSON.parse(sample('node-states'))) fake.set(row.node_name, row.availability);

    expect(await chef.api.request('GET', 'pushy/node_states')).toEqual(JSON.parse(sample('node-states')));
    for (const kind of ['available', 'ghost', 'unknown']) {
      const state = JSON.parse(sample(`node-state-${kind}`));
      expect(await chef.api.request('GET', `pushy/node_states/${state.node_name}`)).toEqual(state);
    }
  });

  it('tell a ghost from an unknown name', async () => {
    const { fake, states } = await start();
    fake.set('gone', 'undefined');

    expect([await states.isOnline('gone'), await states.isOnline('never')]).toEqual([true, false]);
  });

  it('are found in any case, with one request for 1,000 look-ups among 20,000', async () => {
    const { fake, states } = await start();
    for (let n = 0; n < 20_000; n++) fake.set(`Web${n}`, 'available');
    fake.set('WEB7', 'undefined');

    const found = await Promise.all(Array.from({ length: 1000 }, (_, n) => states.under(`web${n}`)));

    expect(found.flat()).toHaveLength(1001);
    expect(found[7]).toEqual([
      { name: 'Web7', availability: 'available' },
      { name: 'WEB7', availability: 'undefined' },
    ]);
    expect(fake.requests).toEqual(['node_states']);
  });

  it('leave out names that Chef would refuse, and put none in a path', async () => {
    const { fake, states } = await start();
    for (const name of ['../jobs', 'two words', '', 'web1']) fake.set(name, 'undefined');

    expect(await states.all()).toEqual([{ name: 'web1', availability: 'undefined' }]);
    await expect(states.isOnline('../jobs')).rejects.toThrow('is not a name in Chef');
  });

  it.each([
    [200, ''],
    [200, '<html>Welcome</html>'],
    [200, '{}'],
    [200, '[null]'],
    [200, '[{"node_name":"web1","availability":"dormant"}]'],
    [200, '{"node_name":"web2","status":"offline"}'],
    [200, '{"node_name":"web1","availability":"unavailable"}'],
    [404, '{"error":["node \'web1\' not found"]}'],
    [502, '[]'],
  ])('never take %i %j for a name that is gone', async (status, body) => {
    const { fake, states } = await start();
    fake.fault = [status, body];

    await expect(states.under('web1')).rejects.toThrow('GET pushy/node_states with');
    await expect(states.isOnline('web1')).rejects.toThrow('GET pushy/node_states/web1 with');
  });
});

describe('the check', () => {
  it('counts the ghosts, and warns only if nothing can evict them', async () => {
    const { fake, chef, push } = await start();
    fake.set('web1', 'available');
    fake.set('gone', 'undefined');
    const ok = { level: 'ok', message: 'Push Jobs lists 2 nodes, 1 of them as undefined' };

    expect(await push.check()).toMatchObject([ok, { level: 'warning' }]);
    expect(await new PushJobs(chef, { evict: fake.evict }).check()).toEqual([ok]);
    expect(fake.evictions).toEqual([]);
  });

  it.each([
    ['no-such-program', '"no-such-program" does not exist'],
    ['ssh pushhost sexton-evict', '"ssh" and its arguments in one string'],
  ])('objects to the command %s', async (program, words) => {
    const { chef } = await start();

    const [, finding] = await new PushJobs(chef, { evict: [program] }).check();

    expect(finding).toMatchObject({ level: 'error', message: expect.stringContaining(words) });
  });

  it.each([
    [403, 'pushy_job_readers'],
    [404, 'check that Push Jobs runs'],
  ])('says what to change after a %i', async (status, fix) => {
    const { fake, push } = await start();
    fake.fault = [status, ''];

    expect(await push.check()).toMatchObject([{ level: 'error', fix: expect.stringContaining(fix) }]);
  });

  it('asks for a URL where Chef has no organizations, and closes that client with the system', async () => {
    const { fake, chef, push } = await start({}, (url) => new URL(url).origin);
    const elsewhere = new PushJobs(chef, { url: `${fake.url}/`, evict: fake.evict });

    expect(await push.check()).toMatchObject([{ level: 'error', fix: expect.stringContaining('set `url`') }]);
    expect(await elsewhere.check()).toMatchObject([{ level: 'ok' }]);
    await chef.close();
    await expect(elsewhere.states.all()).rejects.toThrow('is closed');
  });
});
