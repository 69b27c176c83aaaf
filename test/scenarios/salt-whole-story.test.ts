import { expect, it, onTestFinished } from 'vitest';
import { OPS_TOKEN } from '../support/config.js';
import { mastersBeside, startFakeWithBus, withAndWithoutRunner } from '../support/salt/masters.js';
import { startSexton } from '../support/sexton.js';
import { A, B, created, destroyed, WEB1 } from '../support/world.js';

const CASES = withAndWithoutRunner(mastersBeside(startFakeWithBus));

it.each(CASES)(
  'tells the whole story on $name master (runner: $runner)',
  async ({ start, runner }) => {
    const master = await start({ runner });
    onTestFinished(() => master.close());
    await master.addMinion('living', { alive: true });
    for (const name of [WEB1, 'web2', 'web3']) await master.addMinion(name, { addresses: A.addresses });
    await master.addMinion('orphan', { key: 'none' });
    const sexton = await startSexton({
      patience: '0s',
      systems: { salt: { ...master.settings, poll: '3s' } },
      sources: { ops: { type: 'generic', token: OPS_TOKEN }, bus: { type: 'salt-bus', system: 'salt' } },
      handlers: { key: { type: 'salt-key', system: 'salt' }, cache: { type: 'salt-cache', system: 'salt' } },
    });
    const typesOf = async (name) =>
      ((await sexton.request('GET', `/api/v1/hosts/${name}`)).body.events ?? []).map(({ type }) => type);
    const traces = (name) => [...Object.keys(master.keysOf(name)), ...master.cacheOf(name)];
    const eventually = (look) => expect.poll(look, { timeout: 60_000 });

    await eventually(() => typesOf(WEB1)).toContain('node.seen');
    await eventually(() => traces('orphan')).toEqual([]);

    await sexton.settle(created(A));
    master.addKey(WEB1, 'denied');
    const reports = await Promise.all(
      [created(B), destroyed({ name: 'web2' }), destroyed({ name: 'living' })].map((event) =>
        sexton.settle(event),
      ),
    );
    expect(reports.map(({ status }) => status)).toEqual(['done', 'done', 'held']);
    expect([WEB1, 'web2', 'living'].map(traces)).toEqual([['denied'], [], ['accepted', 'data', 'mine']]);

    master.removeKey('web3');
    await eventually(() => typesOf('web3')).toContain('key.revoked');
    await eventually(() => traces('web3')).toEqual([]);
    expect(await typesOf('web2')).not.toContain('key.revoked');
  },
  240_000,
);
