import type { Result } from '../model/results.js';

const MOST = 1024;
const FEWEST = 16;
const STEP = 4;

/**
 * How many overdue hosts to wake in one round. While a system is down, trying each of a large backlog on time would take
 * the processor from the systems that are up. A few tries tell just as well when it is back.
 */
export class Pace {
  private hosts = MOST;
  /** Since the last round: the attempts that met no fault, less those that did. */
  private balance = 0;

  note({ status, derived, progress }: Result): void {
    // Neither has asked the system.
    if (derived || status === 'skipped') return;
    this.balance += status === 'pending' && progress?.metFault ? -1 : 1;
  }

  nextRound(): number {
    if (this.balance > 0) this.hosts = Math.min(this.hosts * STEP, MOST);
    if (this.balance < 0) this.hosts = Math.max(this.hosts / STEP, FEWEST);
    this.balance = 0;
    return this.hosts;
  }
}
