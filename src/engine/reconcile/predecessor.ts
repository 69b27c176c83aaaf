import type { Handler } from '../../contracts/handler.js';
import { type HostRecord, ledgerOf } from '../../model/host.js';
import { areComparableIds } from '../../model/ids.js';
import { unknownMachine } from '../../model/ledger/machine.js';
import type { NoOp } from '../../model/owed.js';
import { releaseOf, type Task } from '../../model/tasks.js';

/**
 * A new machine's creation leaves a handler nothing to do if nobody announced the machine before it. Yet an entry with
 * that one's id may keep the new machine out. The id may also have come with a copied disk, and no witness knows the
 * machine. So its removal is this one handler's work, and takes an operator's word.
 */
export async function taskForUnknownPredecessor(
  host: HostRecord,
  { claims, result }: NoOp,
  idsInTheWay: NonNullable<Handler['idsInTheWay']>,
): Promise<Task | undefined> {
  if (result.status !== 'skipped') return undefined;
  const ledger = ledgerOf(host);
  const { holders, lives } = ledger;
  const [holder] = holders;
  const creation = holder?.identifiedBy.find(
    ({ id, type }) => type === 'instance.created' && claims.some((claim) => claim.id === id),
  );
  if (!holder || holders.length > 1 || holder.suspect || creation?.instanceId === undefined) return undefined;

  const { instanceId, time } = creation;
  const known = lives.flatMap(({ instanceIds }) => instanceIds).map((id) => id.toLowerCase());
  const found = await idsInTheWay({
    name: host.name,
    instanceIds: holder.instanceIds,
    addresses: holder.addresses,
  });
  const otherId = found.find((id) => !known.includes(id.toLowerCase()) && areComparableIds(id, instanceId));
  if (otherId === undefined) return undefined;

  const machine = { ...unknownMachine(), instanceIds: [otherId], retired: time };
  return {
    claims,
    work: { kind: 'drop', isCommanded: true, machines: [machine], time, earliest: time },
    holders,
    lives: [],
    ledger,
    receipts: [],
    suspicion: `this looks like a rebuild: what has the id ${otherId} keeps a new machine out`,
    hasRivals: false,
    mayMeanHolder: false,
    contested: false,
    confirmedByCloud: false,
    ...releaseOf(host, claims),
  };
}
