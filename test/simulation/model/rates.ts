import { expect } from 'vitest';
import type { Count, Tally } from './tally.js';
import type { Run } from './world.js';

/** The host's history up to the first of these, for finding its cause. */
function storyOf(count: Count, { seed, setup, sender }: Run, { stories }: Tally): string {
  const story = stories.find((each) => each.count === count);
  return [`seed ${seed}, ${setup}, ${sender}: ${story?.what}`, ...(story?.lines ?? [])].join('\n');
}

/** No living machine lost a value, and full events needed no operator. */
export function expectSound(run: Run, tally: Tally): void {
  const { deaths, lost, operator } = tally.counts;
  expect(deaths).toBe(run.deaths);
  expect(lost, storyOf('lost', run, tally)).toBe(0);
  if (run.sender === 'full') expect(operator, storyOf('operator', run, tally)).toBe(0);
}

/** It takes a few thousand deaths to tell one in a hundred from one in two hundred. */
export function expectUnattended(tallies: Tally[]): void {
  const sumOf = (count: Count) => tallies.reduce((sum, { counts }) => sum + counts[count], 0);
  expect(sumOf('operator') / sumOf('deaths')).toBeLessThan(0.01);
}

/** Wherever a death was `done`, nothing of its machine was left. */
export function expectDoneMeansClean(run: Run, tally: Tally): void {
  expect(tally.counts['done with a ghost'], storyOf('done with a ghost', run, tally)).toBe(0);
  const mistaken = tally.counts['like a rebuild'];
  expect(mistaken, storyOf('like a rebuild', run, tally)).toBeLessThanOrEqual(run.deaths / 500);
}

/** A table in Markdown. */
export function tableOf(rows: [Run, Tally][]): string {
  const cells = rows.map(([{ setup, sender }, { counts }]) => {
    const rateOf = (count: Count) => `${((100 * counts[count]) / counts.deaths).toFixed(2)}%`;
    return {
      Systems: setup,
      Sender: sender,
      Deaths: counts.deaths,
      Lost: counts.lost,
      Operator: rateOf('operator'),
      'False deaths': counts['false deaths'],
      'Seemed dead': counts['seemed dead'],
      Overtaken: counts.overtaken,
      'First trial': counts['first trial'],
      Unknown: counts.unknown,
      'Rebuilds held': counts['rebuilds held'],
      'Done with a ghost': counts['done with a ghost'],
      'Like a rebuild': counts['like a rebuild'],
      'Died twice': counts['died twice'],
      'Ghost after 2 h': rateOf('ghost after 2h'),
    };
  });
  const heads = Object.keys(cells[0]);
  const lines = [heads, ...cells.map((row) => Object.values(row).map(String))];
  const widths = heads.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const rule = widths.map((width) => '-'.repeat(width));
  return lines
    .toSpliced(1, 0, rule)
    .map((line) => `| ${line.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`)
    .join('\n');
}
