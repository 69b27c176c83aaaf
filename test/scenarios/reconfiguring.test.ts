import { expect, it } from 'vitest';
import { scratchFolder, writeConfig } from '../support/config.js';
import { serve } from '../support/processes.js';
import { A, at, created, destroyed, fleetOf, recordsOf, startSystems, WEB1 } from '../support/world.js';

it('a restart with a changed config keeps pending work, held work, the ledger and the ids seen', async () => {
  const { settings, inhabit, records, bind } = await startSystems();
  const [precious, ...fleet] = fleetOf(30);
  await inhabit(precious, ...fleet);
  const folder = scratchFolder();
  const before = await serve(writeConfig(folder, settings()));
  await before.settle(created(A));
  const held = await before.settle(destroyed({ name: precious.name }, at(-120)));
  expect(held.status).toBe('held');

  await before.admin('POST', '/pause');
  const deaths = fleet.map((machine) => ({ ...destroyed(machine), id: machine.instanceId }));
  const acknowledged = await before.post(deaths);
  expect(await before.end('SIGTERM')).toBe(0);

  // A protected host, a new token, one source fewer, and DNS away as it starts.
  await bind.stop();
  const sources = { ops: { type: 'generic', token: 'the-rotated-token' } };
  const after = await serve(writeConfig(folder, settings({ sources, protect: [precious.name] })));
  expect(await after.status()).toMatchObject({ paused: true, pending: fleet.length, held: 1 });
  await after.admin('POST', '/resume');
  await bind.start();

  for (const { id } of acknowledged) expect((await after.event(id, '?wait=30s')).status).toBe('done');
  expect(await records()).toEqual(
    [...recordsOf(WEB1, ...A.addresses), ...recordsOf(precious.name, ...precious.addresses)].sort(),
  );
  expect((await after.host(WEB1)).machines).toMatchObject([{ instanceIds: ['a'] }]);
  expect((await after.hook(deaths[0])).status).toBe(401);
  const again = await after.request('POST', '/hooks/ops', { token: 'the-rotated-token', body: deaths[0] });
  expect(again.body.events).toMatchObject([{ id: acknowledged[0].id, duplicate: true }]);
});
