export type MinionStatus = 'refreshed' | 'silent' | 'error' | 'unproven' | 'stale' | 'not-attempted';

export interface MinionResult {
  id: string;
  status: MinionStatus;
  reason: string | null;
}

export interface RefreshReport {
  status: 'done' | 'failed';
  reason: string | null;
  minions: MinionResult[];
}

/** Why one minion's refresh went no further. It fails that minion alone. */
export class Setback {
  constructor(
    readonly status: Exclude<MinionStatus, 'refreshed' | 'not-attempted'>,
    readonly reason: string,
  ) {}
}

export const SILENCE = new Setback('silent', 'it did not answer');

/** Causes before their consequences. */
const WORST_FIRST: MinionStatus[] = ['error', 'unproven', 'stale', 'silent', 'not-attempted'];

/** The worst that befell any of these minions, in one line. Undefined if all were refreshed. */
export function causeIn(minions: MinionResult[]): string | undefined {
  for (const status of WORST_FIRST) {
    const [first, ...others] = minions.filter((minion) => minion.status === status);
    if (first)
      return `${first.id}: ${first.reason}${others.length > 0 ? ` (and ${others.length} more)` : ''}`;
  }
  return undefined;
}
