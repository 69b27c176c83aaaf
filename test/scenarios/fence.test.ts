import { pino } from 'pino';
import { expect, it, onTestFinished, vi } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { createParts } from '../../src/app/parts.js';
import { Fence, LapsedError, LeaseDeadline, thisMoment } from '../../src/async/fence.js';
import { deferred } from '../../src/async/waiting.js';
import { loadConfig } from '../../src/config/load.js';
import { HttpClient } from '../../src/systems/http.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { A, recordsOf, startSystems, WEB1 } from '../support/world.js';
import { serveHttp } from '../systems/inventory/harness.js';

const HOUR = 3_600_000;

it('counts a lease from its renewal, on whichever clock has gone further', () => {
  const deadline = new LeaseDeadline(100);
  deadline.renew({ steady: 0, wall: 1000 });
  expect(deadline.isOver({ steady: 99, wall: 1099 })).toBe(false);
  expect(deadline.isOver({ steady: 1, wall: 1100 })).toBe(true);
  expect(deadline.isOver({ steady: 100, wall: 0 })).toBe(true);
});

it('starts no apply once the lease may have run out', async () => {
  const apply = vi.fn();
  const deadline = new LeaseDeadline(HOUR);
  deadline.renew({ ...thisMoment(), wall: Date.now() - HOUR });
  await expect(new Fence().around(deadline, apply)).rejects.toThrow(LapsedError);
  expect(apply).not.toHaveBeenCalled();
});

it('holds back a request whose lease ran out while it was connecting, and then lets others through', async () => {
  const paths: string[] = [];
  const url = await serveHttp((request, response) => response.end(String(paths.push(request.url))));
  const fence = new Fence();
  const client = new HttpClient({ url, fence });
  onTestFinished(() => client.close());
  const remove = (path: string) => client.send({ method: 'DELETE', path, headers: {}, timeout: HOUR });

  const deadline = new LeaseDeadline(HOUR);
  const stale = fence.around(deadline, async () => void (await remove('/stale')));
  deadline.end();

  await expect(stale).rejects.toThrow(LapsedError);
  await remove('/fresh');
  expect(paths).toEqual(['/fresh']);
});

it("holds back what waits in Salt's batches, and leaves another system open", async () => {
  const { settings, inhabit, salt, records } = await startSystems();
  await inhabit(A);
  const config = loadConfig(writeConfig(scratchFolder(), settings()), catalog);
  const parts = createParts(config, pino({ level: 'silent' }), (_, work) => work());
  onTestFinished(() => parts.close());
  const [dns, cache] = parts.handlers;
  const entry = { id: WEB1, items: salt.cacheOf(WEB1) };

  const [deadline, goOn] = [new LeaseDeadline(HOUR), deferred()];
  const hanging = cache.fence.around(deadline, () => goOn.promise);
  const stale = cache.fence.around(deadline, () => cache.handler.apply([{ entry }]));
  deadline.end();

  await expect(stale).rejects.toThrow(LapsedError);
  expect(salt.calls).toEqual([]);
  const edit = { type: 'A', before: A.addresses, remove: A.addresses, add: [], ttl: 0 };
  await dns.fence.around(new LeaseDeadline(HOUR), () =>
    parts.systems.get('bind').edit('example.test', WEB1, [edit]),
  );
  expect(await records()).toEqual(recordsOf(WEB1, ...A.addresses).filter((record) => record.includes('PTR')));

  goOn.resolve();
  await hanging;
  await cache.fence.around(new LeaseDeadline(HOUR), () => cache.handler.apply([{ entry }]));
  expect(salt.cacheOf(WEB1)).toEqual([]);
});
