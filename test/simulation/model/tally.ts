import { formatTime } from '../../../src/model/time.js';
import type { Timeline } from './timeline.js';

export const COUNTS = [
  'deaths',
  /** Machines that lost a value though they were announced, or Salt could see them alive. */
  'lost',
  /** Events that an operator had to release or discard, apart from false deaths. */
  'operator',
  'false deaths',
  'false deaths held',
  /** Machines that lost a value to a false death which Salt bore out. */
  'seemed dead',
  /** Machines that lost cache which they wrote after a stock flush was sent. */
  'overtaken',
  /** Machines that lost a record to a late death at their own address, which sexton took for a first trial's. */
  'first trial',
  /** Machines that lost a value before they were announced, and before Salt could see them. */
  'unknown',
  /** Rebuilds that an operator had to release, as nobody had announced the new machine, or the one before it. */
  'rebuilds held',
  'done with a ghost',
  /**
   * Deaths that left only the address in the machine's own creation, which had no id and no time. A successor at the
   * same address sends the very same events, and must keep its records.
   */
  'like a rebuild',
  /** Machines whose real death left something or was held, after Salt had borne out a false one. */
  'died twice',
  'ghost after 2h',
] as const;

export type Count = (typeof COUNTS)[number];

const LINES_A_HOST = 150;
const REPEATS_WITHIN = 4;
const STORIES_A_COUNT = 40;

/** What was counted, with the host's latest history for the first few of each kind. */
export class Tally {
  readonly counts = Object.fromEntries(COUNTS.map((count) => [count, 0])) as Record<Count, number>;
  readonly stories: { count: Count; what: string; lines: string[] }[] = [];
  private readonly counted = Object.fromEntries(COUNTS.map((count) => [count, new WeakSet()]));
  private readonly lines = new Map<string, [time: number, line: string][]>();

  constructor(private readonly timeline: Timeline) {}

  note(host: string, line: string): void {
    const lines = this.lines.get(host) ?? [];
    // Several pieces of work may each say the same at every try.
    if (lines.slice(-REPEATS_WITHIN).some(([, earlier]) => earlier === line)) return;
    lines.push([this.timeline.now, line]);
    this.lines.set(host, lines.length > 2 * LINES_A_HOST ? lines.slice(-LINES_A_HOST) : lines);
  }

  /** Each subject counts once. */
  count(count: Count, subject: object, story?: { host: string; what: string }): void {
    if (this.counted[count].has(subject)) return;
    this.counted[count].add(subject);
    if (++this.counts[count] > STORIES_A_COUNT || !story) return;
    const lines = this.lines
      .get(story.host)
      .map(([time, line]) => `${formatTime(time).slice(8, 21)} ${line}`);
    this.stories.push({ count, what: `${story.host}: ${story.what}`, lines: lines.slice(-LINES_A_HOST) });
  }
}
