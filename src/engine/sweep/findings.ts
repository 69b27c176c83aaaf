import type { Claim } from '../../model/events.js';
import { isMostOf } from '../../model/fleet.js';
import { countHosts, type Ghost, markOf, marksOf, type SweepPlan } from '../../model/ghosts.js';
import { type Note, toNote } from '../../model/results.js';
import type { NewClaim } from '../../store/filer.js';
import type { RunningHandler } from '../handlers.js';
import type { SweepItem } from './snapshot.js';

/** Ghosts of one host, with the one event that would deal with them. Reports have none. */
export interface SweepFinding {
  ghosts: Ghost[];
  claim?: Claim;
  /** For a death: when the ledger last had news of the host. */
  heardAt?: number;
  /** For a repair: it removes something, and does not only add. */
  overwrites?: boolean;
}

export function ghostOf(
  host: string,
  running: RunningHandler,
  action: Ghost['action'],
  changes: Note[],
  evidence: string,
): Ghost {
  return {
    host,
    handler: running.name,
    system: running.system,
    action,
    changes: changes.map(toNote),
    evidence,
  };
}

export function report(host: string, items: SweepItem[], evidence: string): SweepFinding {
  return { ghosts: items.map(({ running, entry }) => ghostOf(host, running, 'report', [entry], evidence)) };
}

/** Leaves only the changes that pass, and only the findings that still have any. */
export function narrowed(
  findings: SweepFinding[],
  passes: (ghost: Ghost, change: Note) => boolean,
): SweepFinding[] {
  return findings.flatMap((finding) => {
    const remaining = finding.ghosts
      .filter(({ action }) => action !== 'report')
      .map((ghost) => ({ ...ghost, changes: ghost.changes.filter((change) => passes(ghost, change)) }))
      .filter(({ changes }) => changes.length > 0);
    return finding.claim && remaining.length > 0 ? [{ ...finding, ghosts: remaining }] : [];
  });
}

/** The event to store. Whatever its handlers find by then, they may remove only what the ghosts list. */
export function toClaim({ claim, ghosts }: SweepFinding, approved?: true): NewClaim[] {
  if (!claim || !ghosts[0]) return [];
  const allowed = Object.fromEntries(
    ghosts.map(({ handler, changes }) => [handler, changes.map(({ key }) => key)]),
  );
  return [{ name: ghosts[0].host, claim: { ...claim, allowed, approved, reason: ghosts[0].evidence } }];
}

/** Why the inventories are likelier at fault than the systems, if they are. */
export function excessOf(findings: SweepFinding[], inScope: number, inventories: string): string | undefined {
  const hostsOf = (some: SweepFinding[]) => countHosts(some.flatMap(({ ghosts }) => ghosts));

  const doomed = hostsOf(findings.filter(({ claim }) => claim?.type === 'instance.destroyed')).remove;
  // An inventory that has no host of the scope may be about something else, however small the scope.
  const leavesNone = doomed > 0 && doomed >= inScope;
  if (leavesNone || isMostOf(doomed, inScope))
    return `the plan would remove ${doomed} of the ${inScope} hosts in scope, so ${inventories} may be cut short`;

  const moved = hostsOf(findings.filter(({ overwrites }) => overwrites)).repair;
  if (isMostOf(moved, inScope))
    return `the plan would overwrite ${moved} of the ${inScope} hosts in scope, so ${inventories} may have the wrong addresses`;
  return undefined;
}

/**
 * Tells the hosts that have had a new machine since a plan was saved. Nothing of theirs may go, since some entries,
 * such as a cache, read just as the old machine's did.
 */
export function reuseSince(saved: SweepPlan, handlers: RunningHandler[]): (finding: SweepFinding) => boolean {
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

/** When each removal was first found, by its mark. */
type Suspects = Map<string, number>;

/** Stands among them for when they were last looked for. */
const LAST_SWEEP = 'last sweep';

/**
 * Parts what has been a ghost for `grace` from what must wait. A host ripens as a whole, and starts afresh at any
 * news of it, since a new machine's entries may read just as the old one's did.
 */
export function ripen(
  findings: SweepFinding[],
  before: Suspects,
  began: number,
  grace: number,
  listedAt: number,
): { ripe: SweepFinding[]; suspects: Suspects } {
  const ripe: SweepFinding[] = [];
  // What ripens is left out, so that a dry run or a discard is not asked again at every sweep.
  const suspects: Suspects = new Map([[LAST_SWEEP, began]]);
  const isSameList = (before.get(LAST_SWEEP) ?? 0) > listedAt;
  for (const finding of narrowed(findings, ({ action }) => action === 'remove')) {
    const marks = marksOf(finding.ghosts);
    // What has turned up since the list was written may be a new machine, and waits for the next list.
    const isUnlisted = finding.claim?.type === 'instance.destroyed';
    if (isUnlisted && isSameList && marks.some((mark) => !before.has(mark))) continue;
    const found = Math.max(...marks.map((mark) => before.get(mark) ?? began));
    const since = (finding.heardAt ?? 0) >= found ? began : found;
    if (since < began && began - since >= grace) ripe.push(finding);
    else for (const mark of marks) suspects.set(mark, since);
  }
  return { ripe, suspects };
}
