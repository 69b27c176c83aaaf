import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { request } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startFakeChef } from '../../scripts/lab/chef/fake-server.js';
import { catalog } from '../../src/app/catalog.js';
import { createParts } from '../../src/app/parts.js';
import { loadConfig } from '../../src/config/load.js';
import { parseAddress } from '../../src/model/addresses.js';
import { InputError } from '../../src/model/errors.js';
import { parseHostName } from '../../src/model/names.js';
import { PREFIX } from '../../src/store/keys.js';
import { DOMAIN, OPS_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { startFakeSalt } from '../support/salt/fake-master.js';
import { startSexton } from '../support/sexton.js';
import { fuzz, mutationsOf, unlessRefused } from './fuzzing.js';

const NOW = Date.parse('2027-01-01T00:00:00Z');

function fixtures(folder: string, prefix = ''): unknown[] {
  const path = join('test/fixtures', folder);
  return readdirSync(path)
    .filter((file) => file.startsWith(prefix) && /(?<!index)\.jsonl?$/.test(file))
    .flatMap((file) => {
      const text = readFileSync(join(path, file), 'utf8').trim();
      return (file.endsWith('l') ? text.split('\n') : [text]).map((json) => JSON.parse(json));
    });
}

/** By type of source. `salt-bus`, `sqs` and `amqp` read as `salt-reactor`, `aws` and `openstack` do, and `poll` has no body. */
const SAMPLES: Record<string, unknown[]> = {
  generic: [...fixtures('events'), ...fixtures('cloud', 'ce-'), ...fixtures('cloud', 'standard-')],
  aws: fixtures('cloud', 'aws-'),
  azure: fixtures('cloud', 'azure-'),
  gcp: fixtures('cloud', 'gcp-'),
  openstack: fixtures('cloud', 'nova-'),
  chef: fixtures('chef/collector'),
  'salt-reactor': fixtures('salt', 'events-').flatMap(({ events = [] }) => events),
};
const SYSTEMS = { chef: { system: 'chef' }, 'salt-reactor': { system: 'salt' } };

/** With a token and no topics, the AWS source fetches nothing that a body names. */
async function everySource() {
  const [chef, salt] = await Promise.all([startFakeChef(), startFakeSalt()]);
  onTestFinished(async () => void (await Promise.all([chef.close(), salt.close()])));
  const sources = Object.keys(SAMPLES).map((type) => [type, { type, token: OPS_TOKEN, ...SYSTEMS[type] }]);
  return { systems: { chef: chef.settings, salt: salt.settings }, sources: Object.fromEntries(sources) };
}

it('has samples for every type of source', () => {
  const types = catalog.sources.map(({ type }) => type);
  expect(types.filter((type) => !SAMPLES[type]?.length).sort()).toEqual(['amqp', 'poll', 'salt-bus', 'sqs']);
});

describe.each(Object.keys(SAMPLES))('%s', (type) => {
  fuzz(
    'makes valid events of a body, or refuses it',
    async () => {
      const config = loadConfig(writeConfig(scratchFolder(), await everySource()), catalog);
      const parts = createParts(config, pino({ level: 'silent' }), (_, work) => work());
      onTestFinished(() => parts.close());
      const { source } = parts.sources.get(type);
      const read = (body: Buffer) =>
        unlessRefused(
          (error) => error instanceof InputError,
          () => source.read(body, NOW),
        );
      const unchanged = await Promise.all(
        SAMPLES[type].map((sample) => read(Buffer.from(JSON.stringify(sample)))),
      );
      expect(unchanged.flatMap((received) => received?.incomingEvents ?? [])).not.toEqual([]);

      return fc.asyncProperty(mutationsOf(SAMPLES[type]), async (body) => {
        const { incomingEvents = [], reasons = [] } = (await read(body)) ?? {};
        for (const reason of reasons) expect(reason.length).toBeLessThan(1000);
        for (const incoming of incomingEvents) {
          const { name, instanceId, addresses, time = NOW } = incoming;
          expect(name ?? instanceId).toMatch(/\S/);
          if (name !== undefined) expect(parseHostName(name, DOMAIN)).toBe(name);
          expect(addresses.map(parseAddress)).toEqual(addresses);
          expect(Number.isNaN(new Date(time).getTime())).toBe(false);
          // It is small, and holds no half of a surrogate pair.
          expect(JSON.stringify(incoming)).toMatch(/^(?!.*\\ud[89a-f]).{1,10000}$/s);
        }
      });
    },
    2,
  );
});

fuzz(
  'a hook stores what it acknowledges and nothing else, and never fails',
  async () => {
    const sexton = await startSexton(await everySource());
    const redis = new Redis(join(sexton.folder, 'data/redis.sock'));
    onTestFinished(() => redis.disconnect());
    const countStored = async () => (await redis.keys(`${PREFIX}event:*`)).length;
    const deliveries = Object.entries(SAMPLES).map(([type, samples]) =>
      fc.tuple(fc.constant(type), mutationsOf(samples)),
    );

    return fc.asyncProperty(fc.oneof(...deliveries), async ([type, body]) => {
      const before = await countStored();
      const headers = { authorization: `Bearer ${OPS_TOKEN}` };
      const reply = await request(`${sexton.url()}/hooks/${type}`, { method: 'POST', headers, body });
      const { events = [], error } = await reply.body.json();

      expect([200, 400, 413], error?.message).toContain(reply.statusCode);
      for (const { id } of events) expect((await sexton.event(id)).id).toBe(id);
      if (reply.statusCode !== 200) expect(await countStored()).toBe(before);
    });
  },
  3,
);
