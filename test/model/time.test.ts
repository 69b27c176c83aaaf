import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  DAY,
  formatDuration,
  formatTime,
  HOUR,
  MINUTE,
  parseDuration,
  parseTime,
} from '../../src/model/time.js';

describe('a time', () => {
  it.each([
    '2026-03-02T10:15:30Z',
    '2026-03-02t10:15:30z',
    '2026-03-02T15:45:30+05:30',
    '2026-03-02T02:15:30-0800',
    '2026-03-02 11:15:30+01',
    '2026-03-02T10:15:30',
    '2026-03-02 10:15:30 UTC',
    '2026-03-02T10:15:30.000999999Z',
    ' 1772446530 ',
    1772446530,
    1772446530000,
  ])('written %j is the same moment', (value) => {
    expect(formatTime(parseTime(value))).toBe('2026-03-02T10:15:30.000Z');
  });

  it('keeps its milliseconds in every form', () => {
    fc.assert(
      fc.property(fc.integer({ min: Date.UTC(2000), max: Date.UTC(2100) }), (time) => {
        expect([formatTime(time), time, time / 1000].map(parseTime)).toEqual([time, time, time]);
      }),
      { seed: 1 },
    );
  });

  it.each([
    '',
    'now',
    '2026-03-02',
    '03/02/2026 10:15',
    '2026-02-30T10:15:30Z',
    '2026-03-02T10:15:30 CET',
    -1,
  ])('written %j is refused rather than guessed at', (value) => {
    expect(() => parseTime(value)).toThrow('is not a time');
  });
});

describe('a duration', () => {
  it.each([
    ['500ms', 500],
    ['30', 30_000],
    ['1.5s', 1500],
    [' 10 M ', 10 * MINUTE],
    ['1h30m', 90 * MINUTE],
    ['2d', 2 * DAY],
  ])('written %j is %i ms', (text, milliseconds) => {
    expect(parseDuration(text)).toBe(milliseconds);
  });

  it.each(['', 's', '-1s', '1h30', '1 month', '1w'])('written %j is refused', (text) => {
    expect(() => parseDuration(text)).toThrow('is not a duration');
  });

  it('is shown in a unit that keeps the figure readable', () => {
    const durations = [250, 90_000, 90 * MINUTE, 36 * HOUR, 90 * DAY];
    expect(durations.map(formatDuration)).toEqual(['250ms', '90s', '90m', '36h', '90d']);
  });
});
