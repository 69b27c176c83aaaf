import type { Machine, Step } from './story.js';

/** A living machine, as the simulation knows it to be. */
export interface Holder extends Machine {
  /** By `performance.now()`: when sexton first acknowledged that it has these addresses. */
  acknowledgedAt?: number;
}

/** The truth, against which the systems are checked. */
export class Fleet {
  readonly living = new Map<string, Holder>();
  private lastTime = 0;

  /** Makes the step true, and gives the machine and the time that its event will state. */
  enact({ act, machine, after }: Step): { holder: Holder; time: string } {
    const holder = { ...machine };
    if (act === 'destroy') this.living.delete(machine.name);
    else this.living.set(machine.name, holder);
    if (after > 0) this.lastTime = Math.max(Date.now(), this.lastTime + 1);
    return { holder, time: new Date(this.lastTime).toISOString() };
  }
}
