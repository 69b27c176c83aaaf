import { describe, expect, it } from 'vitest';
import { gate, startWithNotebooks } from '../support/notebook.js';
import { A, at, created, destroyed } from '../support/world.js';

const ADDRESS = '192.0.2.1';

it("takes only a sender's own id, within its source, for a duplicate", async () => {
  const { sexton } = await startWithNotebooks();
  const death = { ...destroyed(A), id: 7 };
  const [first, twin] = await sexton.post([death, death], '?wait=30s');

  expect(twin).toEqual({ ...first, duplicate: true });
  expect(await sexton.post({ ...death, id: '7' })).toEqual([{ ...first, status: 'done', duplicate: true }]);
  expect(await sexton.post(death, '', 'other')).toMatchObject([{ duplicate: false }]);
  expect(await sexton.post(destroyed(A))).toMatchObject([{ duplicate: false }]);
});

describe('an event with only an id', () => {
  it('is filed under every name that announced the id, and counts once', async () => {
    const { sexton, book } = await startWithNotebooks();
    await sexton.post([created(A, at(0)), created({ ...A, name: 'alias1' }, at(0))], '?wait=30s');
    for (const name of ['web1', 'alias1']) book.write(name, ADDRESS);
    await sexton.admin('POST', '/pause');
    const [death] = await sexton.post(destroyed({ instanceId: 'a' }, at(5)));
    expect((await sexton.status()).pending).toBe(1);

    await sexton.admin('POST', '/resume');

    expect((await sexton.event(death.id, '?wait=30s')).results).toHaveLength(2);
    expect([book.read('web1'), book.read('alias1')]).toEqual([[], []]);
  });

  it('keeps a caller waiting until its work has ended under the last name', async () => {
    const { sexton, book } = await startWithNotebooks();
    await sexton.post([created(A, at(0)), created({ ...A, name: 'alias1' }, at(0))], '?wait=30s');
    const stop = gate();
    book.beforePlan = (host) => host.startsWith('alias1') && stop.pass();

    const answer = sexton.post(destroyed({ instanceId: 'a' }, at(5)), '?wait=30s');
    await stop.reached;
    await expect.poll(async () => (await sexton.status()).handlers[0].pendingHosts).toBe(1);
    stop.open();

    expect(await answer).toMatchObject([{ status: 'done' }]);
  });

  it("reaches a reused id's next host, though it overtook that host's creation", async () => {
    const { sexton, book } = await startWithNotebooks();
    await sexton.post([created(A, at(0)), destroyed(A, at(1))], '?wait=30s');
    book.write('db1', ADDRESS);
    await sexton.settle(destroyed({ instanceId: 'a' }, at(9)));

    await sexton.post(created({ ...A, name: 'db1' }, at(5)));
    await sexton.untilIdle();

    expect(book.read('db1')).toEqual([]);
  });

  it('stays unresolved while sightings disagree on the name, and can be discarded', async () => {
    const { sexton } = await startWithNotebooks();
    await sexton.post(['web1', 'web2'].map((name) => ({ type: 'node.seen', name, instanceId: 'a b/c' })));
    const [death] = await sexton.post(destroyed({ instanceId: 'a b/c' }));
    expect((await sexton.admin('GET', '/held')).events).toMatchObject([
      { id: death.id, status: 'unresolved' },
    ]);

    await sexton.admin('POST', `/events/${death.id}/discard`);

    expect(await sexton.post(created({ name: 'web1', instanceId: 'a b/c' }), '?wait=30s')).toHaveLength(1);
    expect(await sexton.event(death.id)).toMatchObject({ name: null, status: 'skipped' });
    expect((await sexton.status()).unresolved).toBe(0);
  });
});
