import { type Claim, REBUILD, WITNESS } from '../../model/events.js';
import { type HostRecord, owes, resultOf, unsettledClaimsOf } from '../../model/host.js';
import type { Life } from '../../model/ledger/machine.js';
import { FRESH_FOR } from '../../model/ledger/order.js';
import { isOpen, type Status } from '../../model/results.js';
import type { Task } from '../../model/tasks.js';

// The order among handlers, and among a host's events. A handler's leaders are those that it comes `after`.

/** From the death. It ends well before that would count as old news. */
const WAITS_FOR_OTHERS = FRESH_FOR / 2;

export type Wait = [status: Status, reason: string];

/** Why the task must wait, if a leader has not finished with its events or machines. */
export function waitForLeaders(host: HostRecord, task: Task, leaders: readonly string[]): Wait | undefined {
  // Every handler must show its plan for a doubtful claim before any is released.
  if (task.doubt !== undefined) return undefined;

  for (const leader of leaders) {
    const own = statusesOf(host, task.claims, leader);
    // A repeated death gives the leader another try at what it was stopped on.
    if (own.includes('pending')) return ['pending', `it comes after ${leader}`];

    // A late event can add a machine to a claim that the leader has already answered without it.
    const statuses = [...own, ...unsettledStatusesOf(host, task.lives, leader)];
    const stopped = statuses.find((status) => status === 'held' || status === 'failed');
    if (stopped) return ['held', `it comes after ${leader}, which is ${stopped}`];
    if (statuses.includes('pending')) return ['pending', `it comes after ${leader}`];
  }
  return undefined;
}

/** A leader may need its follower's entries, such as cached grains, to tell which of a name's machines owns a key. */
export function waitForOtherMachines(
  host: HostRecord,
  { work, ledger, doubt }: Task,
  leaders: readonly string[],
  now: number,
): Wait | undefined {
  if (work.kind !== 'retirement' || doubt !== undefined || now - work.time > WAITS_FOR_OTHERS)
    return undefined;
  const busy = leaders.find((leader) => unsettledStatusesOf(host, ledger.lives, leader).includes('pending'));
  if (busy === undefined) return undefined;
  return ['pending', `it comes after ${busy}, which is still at work on another machine of this name`];
}

/** What a death leaves to the holder is the dead machine's after all, if the holder turns out to be two machines. */
export function waitForSuspectedRebuild(host: HostRecord, { work, claims, ledger }: Task): Wait | undefined {
  if (work.kind !== 'retirement' || claims[0].source === REBUILD) return undefined;
  const statuses = [...ledger.interpretations.values()]
    .filter(({ kind, claim }) => kind === 'unconfirmed' && claim.signs?.holder && owes(host, claim, WITNESS))
    .map(({ claim }) => resultOf(host, claim, WITNESS).status);
  const open = statuses.find(isOpen);
  return open && [open === 'pending' ? open : 'held', `it comes after a suspected rebuild, which is ${open}`];
}

function unsettledStatusesOf(host: HostRecord, lives: readonly Life[], handler: string): Status[] {
  const claims = lives.flatMap((life) => unsettledClaimsOf(host, life, handler));
  return statusesOf(host, claims, handler);
}

function statusesOf(host: HostRecord, claims: Claim[], handler: string): Status[] {
  return claims
    .filter((claim) => claim.handlers.includes(handler))
    .map((claim) => resultOf(host, claim, handler).status);
}
