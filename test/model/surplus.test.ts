import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fold } from '../../src/model/ledger/fold.js';
import { bareResult } from '../../src/model/results.js';
import { RETENTION, surplusOf } from '../../src/model/surplus.js';
import { DAY } from '../../src/model/time.js';
import { anyHistory, born, died, hostWith, machinesOf, SEEDED, seen } from '../support/claims.js';

function remainderOf(events, now, open = []) {
  const host = hostWith(events);
  for (const event of events.filter((event) => !open.includes(event))) {
    host.results.set(`${event.id}:dns`, bareResult('done'));
  }
  const surplus = new Set(surplusOf(host, now));
  return events.filter((event) => !surplus.has(event));
}

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();

it.each([
  ['births and deaths', times(3000, (n) => [born(2 * n, `i-${n}`, { ips: [1] }), died(2 * n + 1, `i-${n}`)])],
  ['births alone', times(3000, (n) => born(n, `i-${n}`))],
  ['deaths alone', times(3000, (n) => died(n))],
  ['restarts of one machine', times(3000, (n) => born(n, 'a', { ips: [n % 200] }))],
  ['repeats of one death', times(3000, (n) => died(n, 'a'))],
])('keeps only a few of thousands of %s', (_, events) => {
  const remainder = remainderOf(events, 5 * DAY);
  expect(remainder.length).toBeLessThan(16);
  expect(machinesOf(...remainder).at(-1)).toEqual(machinesOf(...events).at(-1));
});

it('expires retired machines, but never a living one or open work', () => {
  const [living, held] = [born(0, 'a', { sharedNames: true }), died(3, 'c')];
  const events = [living, born(1, 'b', { sharedNames: true }), died(2, 'b'), held];
  expect(remainderOf(events, RETENTION - DAY, [held])).toEqual(events);
  expect(remainderOf(events, RETENTION + DAY, [held])).toEqual([living, held]);
});

it('forgets a machine that was only ever sighted, once no system has shown it for the retention', () => {
  const sighting = { ...seen(0), lastSeen: 10 * DAY };
  expect(remainderOf([sighting], RETENTION + 9 * DAY)).toEqual([sighting]);
  expect(remainderOf([sighting], RETENTION + 11 * DAY)).toEqual([]);
});

it('never changes which announced machines hold the name', () => {
  const holdersOf = (events) =>
    fold(events)
      .holders.filter(({ claims }) => claims.length > 0)
      .map(({ instanceIds, addresses }) => [instanceIds, addresses])
      .sort();
  fc.assert(
    fc.property(anyHistory, (events) => {
      expect(holdersOf(remainderOf(events, RETENTION + DAY))).toEqual(holdersOf(events));
    }),
    SEEDED,
  );
});
