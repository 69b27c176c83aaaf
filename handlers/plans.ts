import type { Change, Plan } from '../src/contracts/handler.js';

/** A system may have one machine under several names, and what stops the work on one stops it on all. */
export function mergePlans<C extends Change>(plans: Plan<C>[]): Plan<C> {
  return {
    changes: plans.flatMap(({ changes }) => changes),
    left: plans.flatMap(({ left = [] }) => left),
    hold: plans.find(({ hold }) => hold)?.hold,
    alive: plans.find(({ alive }) => alive)?.alive,
    skip: plans.find(({ skip }) => skip)?.skip,
  };
}
