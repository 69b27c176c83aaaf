import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Connection } from '../../src/store/connection.js';
import { keys } from '../../src/store/keys.js';
import { startWithNotebooks } from '../support/notebook.js';
import { redisOf, redisWorkDuring } from '../support/redis-work.js';
import { at, created, destroyed, fleetOf } from '../support/world.js';

const ID = { instanceId: '101' };

async function startWithNames(count: number, settings: object = { brake: { machines: 10_000 } }) {
  const { sexton, book } = await startWithNotebooks({ log: { level: 'error' }, ...settings });
  const fleet = fleetOf(count).map((machine) => ({ ...machine, ...ID }));
  for (const [n, { addresses }] of fleet.entries()) book.write(`node${n}`, ...addresses);
  const births = fleet.map((machine) => created(machine, at(0)));
  const announce = () => sexton.post(births, '?wait=40s');
  const left = () => fleet.flatMap((_, n) => book.read(`node${n}`));
  return { sexton, book, announce, left };
}

describe('an instance id that many names have had', () => {
  it('costs each name the same, and its death reaches them all in short scripts', async () => {
    const NAMES = 400;
    const { sexton, announce, left } = await startWithNames(NAMES);

    const births = await redisWorkDuring(sexton, announce);
    expect(births.commands / NAMES).toBeLessThan(100);

    await sexton.admin('POST', '/pause');
    const redis = redisOf(sexton);
    const filing = await redisWorkDuring(sexton, async () => {
      await sexton.post(destroyed(ID, at(5)));
      await expect.poll(() => redis.exists(keys.spreading)).toBe(0);
    });
    expect(filing.mostInOneScript).toBeLessThan(NAMES * 10);
    await sexton.admin('POST', '/resume');
    await sexton.untilIdle();
    expect(left()).toEqual([]);
  });

  it('is listed under every name while its death is held, and under none once it is released', async () => {
    const { sexton, announce, left } = await startWithNames(30, { brake: { machines: 2 } });
    await announce();

    const death = await sexton.settle(destroyed(ID, at(5)));
    expect([death.status, death.results.length]).toEqual(['held', 30]);
    expect((await sexton.admin('GET', '/held')).events).toHaveLength(28);

    await sexton.admin('POST', '/release');
    await sexton.untilIdle();
    expect([left(), (await sexton.status()).held]).toEqual([[], 0]);
    expect(await redisOf(sexton).keys(`*:${death.id}`)).toEqual([`{sexton}:event:${death.id}`]);
  });

  it('gets its death under the rest of its names, though the intake was cut off halfway', async () => {
    const { sexton, announce, left } = await startWithNames(30);
    await announce();
    const { run } = Connection.prototype;
    const cut = vi.spyOn(Connection.prototype, 'run').mockImplementation(function (script, input, texts) {
      const isSpreading = JSON.stringify(input).includes('"spreads"');
      return isSpreading ? Promise.reject(new Error('killed')) : run.call(this, script, input, texts);
    });
    onTestFinished(() => cut.mockRestore());

    const [death] = await sexton.post(destroyed(ID, at(5)));
    await expect.poll(left).toHaveLength(22);
    expect([(await sexton.event(death.id)).status, (await sexton.status()).pending]).toEqual(['pending', 1]);
    cut.mockRestore();

    await sexton.untilIdle();
    expect([(await sexton.event(death.id)).status, left()]).toEqual(['done', []]);
    expect(await redisOf(sexton).keys('*:names:*')).toEqual([]);
  });

  it('still shows a rename', async () => {
    const { sexton, book, announce, left } = await startWithNames(30);
    await announce();
    const renamed = { ...fleetOf(30)[3], ...ID, name: 'renamed' };
    await sexton.settle(created(renamed, at(1)));

    await sexton.settle(destroyed(renamed, at(2)));
    await sexton.untilIdle();

    expect([book.read('node3'), left().length]).toEqual([[], 29]);
  });
});
