import type { Change, HostView, Identity, Left, Note, Plan, Restorer } from '../src/contracts/handler.js';

/** A system may have one machine under several names, and what stops the work on one stops it on all. */
export function mergePlans<C extends Change>(plans: Plan<C>[]): Plan<C> {
  return {
    changes: plans.flatMap(({ changes }) => changes),
    left: plans.flatMap(({ left = [] }) => left),
    hold: plans.find(({ hold }) => hold)?.hold,
    mayClear: plans.some(({ mayClear }) => mayClear) || undefined,
    alive: plans.find(({ alive }) => alive)?.alive,
    later: plans.find(({ later }) => later)?.later,
    skip: plans.find(({ skip }) => skip)?.skip,
  };
}

/** For what a living machine puts back by itself. */
export function restoresNothing(why: string): Restorer {
  return {
    plan: async (removals) => ({
      changes: [],
      left: [...new Set(removals.map(({ key }) => key))].map((key) => ({
        key,
        summary: `the ${key}: ${why}`,
      })),
    }),
    apply: async () => {},
  };
}

/** What every change that puts something back has in common. */
export function restoration({ key, summary }: Note): Change {
  return { key, summary, destructive: false, addresses: [], old: null };
}

/**
 * Whether all that is under the name is to go, whichever machine left it, unless it shows life.
 * That is never so under another host's name, where the machine was only found by its instance id.
 */
export function meansAll({ name, work }: Pick<HostView, 'name' | 'work'>, identity?: Identity): boolean {
  return work.kind === 'retirement' && work.meansAll === true && (identity?.host ?? name) === name;
}

/** For what makes the work `partial` even beside a holder. */
export function unlikeHolders(note: Left, isUnlike = true): Left {
  return isUnlike ? { ...note, isUnlikeHolders: true } : note;
}

/** For what is shown to be another machine's, or is no machine's at all. Whatever else stays makes the work `partial`. */
export function noGhost(note: Note, isShown = true): Left {
  return isShown ? { ...note, isNoGhost: true } : note;
}
