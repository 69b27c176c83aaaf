import { expect, it, vi } from 'vitest';
import { Controls } from '../../src/store/controls.js';
import { keys } from '../../src/store/keys.js';
import { gate, startWithNotebooks } from '../support/notebook.js';
import { redisServer } from '../support/processes.js';
import { A, destroyed } from '../support/world.js';

it('keeps a caller waiting after news from before the work was reopened', async () => {
  const redis = await redisServer();
  await redis.start();
  const { sexton, book } = await startWithNotebooks({ redis: redis.url });
  const stop = gate();
  book.beforePlan = stop.pass;
  const [{ id }] = await sexton.post(destroyed(A));
  const looks = vi.spyOn(Controls.prototype, 'arePending');
  const answer = sexton.event(id, '?wait=30s');
  await expect.poll(() => looks.mock.calls.length).toBeGreaterThan(0);

  await redis.client.publish(keys.settledChannel, id);
  const before = looks.mock.calls.length;
  await Promise.race([answer, expect.poll(() => looks.mock.calls.length).toBeGreaterThan(before + 1)]);
  stop.open();

  expect((await answer).status).toBe('done');
});
