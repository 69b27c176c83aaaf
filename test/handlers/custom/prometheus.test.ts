import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { startSexton } from '../../support/sexton.js';
import { linesOf } from '../../support/sweeps.js';
import { A, at, B, created, destroyed, fleetOf, WEB1 } from '../../support/world.js';
import { siteWith } from './harness.js';

const group = (host: string, ...targets: string[]) => ({ targets, labels: { host, job: 'node' } });

/** The example as its page says to set it up: copied to a folder where sexton cannot be imported. */
async function startWith(groups: object[], living: object[] = []) {
  const site = siteWith({
    'example.mjs': readFileSync('deploy/examples/prometheus-targets.mjs', 'utf8'),
    'nodes.json': JSON.stringify(groups),
    'fleet.json': JSON.stringify(living),
  });
  const options = { file: site.path('nodes.json') };
  const sexton = await startSexton({
    handlers: { prometheus: { type: 'module', path: site.path('example.mjs'), options, concurrency: 16 } },
    systems: { fleet: { type: 'file', path: site.path('fleet.json') } },
    sweep: { inventory: ['fleet'], scope: ['web*'] },
  });
  return { ...site, sexton, groups: () => JSON.parse(site.read('nodes.json')) };
}

it("removes a dead machine's targets and no successor's, and waits out a half-written file", async () => {
  const byName = { targets: [`${WEB1}:9115`, 'db1:9115'] };
  const { sexton, groups, write } = await startWith([
    group('web1', '192.0.2.1:9100', '[2001:DB8:0::1]:9100', '192.0.2.2:9100'),
    byName,
  ]);
  await sexton.settle(created({ ...A, addresses: ['192.0.2.1', '2001:db8::1'] }, at(0)));

  await sexton.settle(created(B, at(10)));
  const remaining = groups();
  expect(remaining).toEqual([group('web1', '192.0.2.2:9100'), byName]);

  write('nodes.json', '');
  const [{ id }] = await sexton.post(destroyed(B));
  await expect
    .poll(() => sexton.result(id, 'prometheus'))
    .toMatchObject({ status: 'pending', reason: expect.stringContaining('JSON') });
  write('nodes.json', JSON.stringify(remaining));

  expect((await sexton.event(id, '?wait=30s')).status).toBe('done');
  expect(groups()).toEqual([{ targets: ['db1:9115'] }]);
});

it('loses no edit in a burst, and never shows a reader half a file', async () => {
  const fleet = fleetOf(60);
  const all = fleet.map(({ name, addresses }) => group(name, `${addresses[0]}:9100`));
  const { sexton, groups, path, folder } = await startWith(all);
  chmodSync(path('nodes.json'), 0o640);
  const sizes: number[] = [];
  const reader = setInterval(() => sizes.push(groups().length), 1);

  const events = await sexton
    .post(
      fleet.slice(10).map((each) => destroyed(each)),
      '?wait=40s',
    )
    .finally(() => clearInterval(reader));

  expect(events.map(({ status }) => status)).toEqual(Array(50).fill('done'));
  expect(groups()).toEqual(all.slice(0, 10));
  expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
  expect(statSync(path('nodes.json')).mode & 0o777).toBe(0o640);
  expect(readdirSync(folder).sort()).toEqual(['example.mjs', 'fleet.json', 'nodes.json']);
});

it('is swept and restored, but not over a successor', async () => {
  const living = [group('web2', '192.0.2.12:9100'), group('web3', '192.0.2.13:9100')];
  const ghost = group('web1', '192.0.2.1:9100');
  const { sexton, groups, write } = await startWith([...living, ghost], [{ name: 'web2' }, { name: 'web3' }]);
  const restore = () => sexton.admin('POST', '/hosts/web1/restore?wait=30s');

  const plan = await sexton.admin('POST', '/sweeps');
  expect(linesOf(plan)).toEqual([`remove ${WEB1} prometheus`]);
  await sexton.request('POST', '/api/v1/sweeps/apply?wait=40s', { body: plan });
  expect(groups()).toEqual(living);

  write('nodes.json', JSON.stringify([...living, group('web1', '192.0.2.2:9100')]));
  expect((await restore()).hosts).toMatchObject([
    { refused: 'a successor has the name: the target 192.0.2.2:9100' },
  ]);

  write('nodes.json', JSON.stringify(living));
  expect((await restore()).events).toMatchObject([{ status: 'done' }]);
  expect(groups()).toEqual([...living, ghost]);
});
