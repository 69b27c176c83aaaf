import { type Ghost, markOf, type SweepPlan } from '../../model/ghosts.js';
import type { RunningHandler } from '../handlers.js';
import type { Finding } from './findings.js';

/**
 * Tells the hosts that have had a new machine since a plan was saved. Nothing of theirs may go, since some entries,
 * such as a cache, read just as the old machine's did.
 */
export function reuseSince(saved: SweepPlan, handlers: RunningHandler[]): (finding: Finding) => boolean {
  const placeOf = ({ host, handler, action }: Ghost): string => `${action} ${host} ${handler}`;
  const marksOf = (ghost: Ghost): string[] => ghost.changes.map((change) => markOf(ghost, change));
  const savedMarks = new Map(saved.ghosts.map((ghost) => [placeOf(ghost), marksOf(ghost)]));
  const leaders = new Set(handlers.flatMap(({ after }) => after));

  /** A new entry has taken an old one's place, or is a key or a node, which other entries follow. */
  function showsNewMachine(ghost: Ghost): boolean {
    const [before, now] = [savedMarks.get(placeOf(ghost)) ?? [], marksOf(ghost)];
    if (ghost.action !== 'remove' || now.every((mark) => before.includes(mark))) return false;
    return leaders.has(ghost.handler) || before.some((mark) => !now.includes(mark));
  }

  return ({ ghosts }) => ghosts.some(showsNewMachine);
}
