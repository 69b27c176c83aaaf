import type { Logger } from 'pino';
import { type Repeating, repeat } from '../../async/repeat.js';
import { messageOf } from '../../model/errors.js';
import { countHosts } from '../../model/ghosts.js';
import { SECOND } from '../../model/time.js';
import { StoreUnavailableError } from '../../store/connection.js';
import type { Locks } from '../../store/locks.js';
import type { Sweeper } from './sweeper.js';

export interface SweepSchedule {
  every: number;
  /** Set if it is to remove, and not just report. */
  grace: number | undefined;
}

/** Sweeps on one worker each `every`. */
export function startSweeps(
  sweeper: Sweeper,
  { every, grace }: SweepSchedule,
  locks: Locks,
  log: Logger,
): Repeating {
  async function round(): Promise<void> {
    if (!(await locks.takeTurn('sweep', every))) return;
    const { entries, ghosts } = await sweeper.onSchedule(grace);
    log.info({ entries, hosts: countHosts(ghosts) }, 'swept');
  }
  return repeat(Math.min(every, SECOND), round, (error) => {
    const level = error instanceof StoreUnavailableError ? 'debug' : 'warn';
    log[level]({ error: messageOf(error) }, 'the sweep failed, and removes nothing');
  });
}
