/** The promises that a run can find broken. */
export type Check = 'an acknowledged event was lost' | 'a ghost remains' | 'a living machine was touched';

export interface Violation {
  check: Check;
  host: string;
  what: string;
}

/** What a run saw: a timeline for whoever must explain a failure, counts of what happened, and the violations. */
export class Chronicle {
  readonly lines: string[] = [];
  readonly counts: Record<string, number> = {};
  readonly violations: Violation[] = [];
  /** What must not happen either, and ends the run: a crash, or work that fails. */
  readonly mishaps: string[] = [];

  note(who: string, what: string): void {
    this.lines.push(`${new Date().toISOString().slice(11, 23)} ${who.padEnd(8)} ${what}`);
  }

  count(what: string, times = 1): void {
    this.counts[what] = this.countOf(what) + times;
  }

  countOf(what: string): number {
    return this.counts[what] ?? 0;
  }

  violate(check: Check, host: string, what: string): void {
    this.note('CHECK', `${check}: ${what}`);
    this.violations.push({ check, host, what });
  }
}
