// A new machine's creation clears away only the predecessors that the ledger knows. An entry with the id of one that it
// does not know may keep the new machine out all the same. That id may also have come with a copied disk, and no witness
// can be asked about it. So its removal is the work of the one handler that found it, and takes an operator's word.

import type { Handler } from '../../contracts/handler.js';
import type { Claim } from '../../model/events.js';
import { type HostRecord, ledgerOf, resultOf } from '../../model/host.js';
import { areComparableIds } from '../../model/ids.js';
import { type Life, unknownMachine } from '../../model/ledger/machine.js';
import type { NoOp } from '../../model/owed.js';
import { isOpen } from '../../model/results.js';
import { releaseOf, type Task } from '../../model/tasks.js';

export type IdsInTheWay = NonNullable<Handler['idsInTheWay']>;

/** What is owed for a creation once its system has been asked for the ids in the new machine's way. */
export async function withUnknownPredecessors(
  host: HostRecord,
  owed: Task | NoOp,
  handler: string,
  idsInTheWay: IdsInTheWay,
): Promise<Task | NoOp> {
  const { claims } = owed;
  const [creation] = claims;
  const isConcerned = 'result' in owed ? owed.result.status === 'skipped' : owed.work.kind === 'retirement';
  if (creation.type !== 'instance.created' || !isConcerned) return owed;

  const ledger = 'work' in owed ? owed.ledger : ledgerOf(host);
  const { progress, foundOthers } = resultOf(host, creation, handler);
  const [holder, ...others] = ledger.holders;
  // What has been removed already no longer shows its id.
  let otherIds = progress?.journalled?.length ? (progress.otherIds ?? []) : [];
  if (
    otherIds.length === 0 &&
    holder &&
    others.length === 0 &&
    isFirstLook(host, creation, holder, handler)
  ) {
    const { instanceIds, addresses } = holder;
    const known = ledger.lives.flatMap((life) => life.instanceIds).map((id) => id.toLowerCase());
    const isUnknown = (id: string): boolean =>
      !known.includes(id.toLowerCase()) && instanceIds.some((own) => areComparableIds(id, own));
    const found = await idsInTheWay({ name: host.name, instanceIds, addresses }, creation.time);
    otherIds = [...new Set(found)].filter(isUnknown);
  }
  if (otherIds.length === 0)
    return 'result' in owed ? { claims, result: { ...owed.result, foundOthers } } : owed;

  const { time } = creation;
  const known = 'work' in owed && owed.work.kind === 'retirement' ? owed.work : undefined;
  const unknown = otherIds.map((id) => ({ ...unknownMachine(), instanceIds: [id], retired: time }));
  const machines = [...(known?.machines ?? []), ...unknown];
  const nothingElse = {
    claims,
    holders: ledger.holders,
    lives: [],
    ledger,
    receipts: [],
    ...releaseOf(host, claims),
  };
  return {
    hasRivals: false,
    mayMeanHolder: false,
    contested: false,
    confirmedByCloud: false,
    ...('work' in owed ? owed : nothingElse),
    work: { kind: 'retirement', time, earliest: time, ...known, machines },
    otherIds,
    suspicion: `this looks like a rebuild: what has the id ${otherIds.join(' or ')} keeps a new machine out`,
  };
}

/** It is the holder's creation, with an id. A restart needs no look, unless the last one was only a dry run. */
function isFirstLook(host: HostRecord, creation: Claim, { claims }: Life, handler: string): boolean {
  const identified = claims.filter(({ instanceId, handlers }) => instanceId && handlers.includes(handler));
  const statuses = identified.map((claim) => resultOf(host, claim, handler).status);
  return (
    identified.some(({ id }) => id === creation.id) &&
    statuses.every((each) => isOpen(each) || each === 'planned')
  );
}
