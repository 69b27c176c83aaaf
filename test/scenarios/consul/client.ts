import { randomUUID } from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { clientOf, lab } from '../../support/consul/cluster.js';

const creation = (Node: string, more = {}) => [
  { Node: { Verb: 'cas', Node: { Node, Address: '192.0.2.1', ModifyIndex: 0, ...more } } },
];

describe('a call', () => {
  it('shares requests among 300 writes, and among 300 reads', async () => {
    const consul = clientOf(lab.settings);
    const send = vi.spyOn(consul.api, 'send');
    const names = Array.from({ length: 300 }, (_, n) => `burst${n}`);

    const outcomes = await Promise.all(names.map((name) => consul.transact(creation(name))));
    const found = await Promise.all([...names, 'absent', 'CONSUL1'].map((name) => consul.presenceOf(name)));

    expect(new Set(outcomes)).toEqual(new Set(['applied']));
    expect(found.map(({ node }) => node?.Node)).toEqual([...names, undefined, 'consul1']);
    expect(found.at(-1)).toMatchObject({ serfHealth: { Status: 'passing' }, member: { Status: 1 } });
    expect(send.mock.calls.length).toBeLessThan(15);
  });

  it("tells a transaction's refusals apart, and lets none spoil another caller's", async () => {
    const consul = clientOf({
      url: lab.url,
      token: await lab.tokenWith('node_prefix "t" { policy = "write" }'),
    });
    await consul.transact(creation('taken'));

    const [stale, missing, denied, invalid, applied] = await Promise.all(
      [
        [...creation('twin'), ...creation('taken')],
        [{ Node: { Verb: 'get', Node: { Node: 'taken', ID: randomUUID() } } }],
        creation('forbidden'),
        creation('typo', { Meta: 'text' }),
        creation('tidy'),
      ].map((operations) => consul.transact(operations).catch((error) => `${error.name}: ${error.message}`)),
    );

    expect([stale, missing, applied]).toEqual(['stale', 'missing', 'applied']);
    expect([denied, invalid]).toEqual([
      expect.stringMatching(/^RightsError/),
      expect.stringContaining('400'),
    ]);
    expect([await lab.node('twin'), (await lab.node('tidy'))?.Node]).toEqual([undefined, 'tidy']);
    await expect(consul.transact(Array(65).fill(creation('too')[0]))).rejects.toThrow('at most 64');
  });

  it('does not take a name for the start of a node ID', async () => {
    await lab.register({ Node: 'other', ID: `cafe${randomUUID().slice(4)}`, Address: '192.0.2.1' });

    expect(await lab.api('GET', '/v1/catalog/node/cafe')).toMatchObject({ Node: { Node: 'other' } });
    expect(await clientOf(lab.settings).catalog.node('cafe')).toBeUndefined();
  });

  it.each(['*', 'a,b', '../x', '..', '', 'a"b', 'a b', 'a\n', 'a?prune'])(
    'refuses the name %j',
    async (name) => {
      await expect(clientOf(lab.settings).presenceOf(name)).rejects.toThrow('is not a host name');
    },
  );

  it('counts an unknown member as pruned, and names the right that pruning needs', async () => {
    const token = await lab.tokenWith('node_prefix "" { policy = "write" }');

    await expect(clientOf(lab.settings).prune({ Name: 'nobody' })).resolves.toBeUndefined();
    await expect(clientOf({ url: lab.url, token }).prune({ Name: 'nobody' })).rejects.toThrow('may not PUT');
  });
});

describe('its watch', () => {
  it('hands out each listing though the ledger is away, and then announces what is new or changed', async () => {
    const consul = clientOf(lab.settings);
    const stopping = new AbortController();
    onTestFinished(() => stopping.abort());
    const announced = [];
    let isLedgerAway = true;
    let listed = [];
    consul.subscribe(({ nodes }) => {
      listed = nodes.filter(({ Node }) => Node.startsWith('Seen'));
    });
    async function announce(sightings) {
      if (isLedgerAway) throw new Error('Redis is away');
      announced.push(...sightings.filter(({ name }) => name.startsWith('seen')));
    }
    const roster = async () => new Map(announced.map(({ report }) => [report.spelling, report]));
    const watching = consul.watch({ announce, roster }, stopping.signal);
    const node = { Node: 'Seen', ID: randomUUID(), Address: '192.0.2.1' };

    await lab.register(node);
    await expect.poll(() => listed).toMatchObject([node]);
    isLedgerAway = false;
    await expect.poll(() => announced).toHaveLength(1);
    await lab.register({ ...node, NodeMeta: { state: 'busy' } });
    await expect.poll(() => listed).toMatchObject([{ Meta: { state: 'busy' } }]);
    await lab.register({ ...node, Address: '192.0.2.2' });

    await expect
      .poll(() => announced)
      .toEqual(
        ['192.0.2.1', '192.0.2.2'].map((address) => ({
          type: 'node.seen',
          name: 'seen.example.test',
          system: 'consul',
          addresses: [address],
          report: { spelling: 'Seen', mark: node.ID, complete: true },
        })),
      );
    stopping.abort();
    await watching;
  });
});
