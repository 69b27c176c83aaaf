import { describe, expect, it } from 'vitest';
import { batched } from '../../src/async/batch.js';

const LIMITS = { size: 10, concurrency: 1 };
const LINGERING = { ...LIMITS, linger: 60, longestLinger: 60_000 };

/** One turn of the event loop in which it never waits. */
async function busyTurn(milliseconds: number) {
  await new Promise(setImmediate);
  const end = performance.now() + milliseconds;
  while (performance.now() < end);
}

describe('batched calls', () => {
  it('share requests up to the size, and each gets its own answer', async () => {
    const batches: number[][] = [];
    const double = batched(
      async (items: number[]) => {
        batches.push(items);
        return items.map((item) => item * 2);
      },
      { size: 2, concurrency: 1 },
    );

    expect(await Promise.all([1, 2, 3].map(double))).toEqual([2, 4, 6]);
    expect(batches).toEqual([[1, 2], [3]]);
  });

  it('never join a batch that has started, and gather while it is in flight', async () => {
    const started: { items: number[]; finish(): void }[] = [];
    const echo = batched(
      (items: number[]) =>
        new Promise<number[]>((resolve) => started.push({ items, finish: () => resolve(items) })),
      LIMITS,
    );
    echo(1);
    await expect.poll(() => started).toHaveLength(1);
    echo(2);
    await new Promise(setImmediate);
    echo(3);

    started[0].finish();

    await expect.poll(() => started.map(({ items }) => items)).toEqual([[1], [2, 3]]);
  });

  it('go within the tick once there are enough, up to the batches allowed in flight', async () => {
    const batches: number[][] = [];
    const echo = batched(
      async (items: number[]) => {
        batches.push(items);
        return items;
      },
      { size: 10, enough: 2, concurrency: 2 },
    );

    const answers = Promise.all([1, 2, 3, 4, 5, 6, 7].map(echo));
    expect(batches).toHaveLength(2);

    expect(await answers).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(batches).toEqual([
      [1, 2],
      [3, 4],
      [5, 6, 7],
    ]);
  });

  it('linger on while the process is too busy to bring the rest of a burst', async () => {
    const sizes = batched(async (items: number[]) => items.map(() => items.length), LINGERING);
    const first = sizes(1);
    for (let turn = 0; turn < 8; turn++) await busyTurn(15);

    expect(await Promise.all([first, sizes(2)])).toEqual([2, 2]);
  });

  it('stop lingering though the process stays busy', async () => {
    const echo = batched(async (items: number[]) => items, LINGERING);
    let answer: number | undefined;
    void echo(1).then((given) => (answer = given));
    for (let turn = 0; turn < 100 && answer === undefined; turn++) await busyTurn(15);

    expect(answer).toBe(1);
  });

  it('stop lingering at the limit, though items keep coming', async () => {
    let batches = 0;
    const limits = { ...LINGERING, size: 1000, longestLinger: 100 };
    const echo = batched(async (items: number[]) => {
      batches++;
      return items;
    }, limits);
    for (let turn = 0; turn < 100 && batches === 0; turn++) {
      void echo(turn);
      await busyTurn(15);
    }

    expect(batches).toBe(1);
  });

  it('fail alone when their answer is an error', async () => {
    const call = batched(async () => [new Error('no'), 'yes'], LIMITS);
    expect(await Promise.allSettled([call(1), call(2)])).toMatchObject([
      { reason: { message: 'no' } },
      { value: 'yes' },
    ]);
  });

  it('fail together when answers are missing, and the next batch still runs', async () => {
    const call = batched(async () => ['only one'], LIMITS);
    const failure = { reason: { message: 'a batch of 2 calls got 1 answers' } };

    expect(await Promise.allSettled([call(1), call(2)])).toMatchObject([failure, failure]);
    expect(await call(3)).toBe('only one');
  });
});
