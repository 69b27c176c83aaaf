import type { HostView, Identity, Machine, Work } from '../src/contracts/handler.js';
import { shareAny } from '../src/model/addresses.js';
import { areComparableIds } from '../src/model/ids.js';
import { allAddressesOf, areForeign, mayHaveHad } from '../src/model/ledger/machine.js';
import { SKEW } from '../src/model/ledger/order.js';
import { isReported } from '../src/model/work.js';
import type { KeyEntry, Salt } from '../src/systems/salt/index.js';

/** It was seen as someone else's, or the machine is known to have had another. */
export function isAnothersKey(
  accepted: string | undefined,
  { marks, otherMarks, isUnseen }: Identity,
): boolean {
  if (accepted === undefined) return false;
  return otherMarks.includes(accepted) || (!isUnseen && marks.length > 0 && !marks.includes(accepted));
}

/**
 * Whether the accepted key is shown to be another machine's. That it differs from the one that the machine was seen
 * with spares it, and shows nothing: a machine can be given a new key.
 */
export async function isShownAnothers(
  entry: KeyEntry,
  identity: Identity,
  host: HostView,
  salt: Salt,
): Promise<boolean> {
  if (isLaterMachines(entry.keys.accepted, identity, host) || isAcceptedAfterDeath(entry, host)) return true;
  // It decides the status only at a vacant name, and is not worth a call elsewhere.
  return host.holders.length === 0 && grainsShowAnother(entry.id, host, salt);
}

/** Another mark that has been quiet since before the death, at a name that nobody holds, may be a ghost all the same. */
export function isLaterMachines(mark: string | undefined, identity: Identity, { work }: HostView): boolean {
  const { otherMarks, isShared, activeAt = 0 } = identity;
  return otherMarks.includes(mark ?? '') && (isShared || work.kind === 'birth' || activeAt >= work.earliest);
}

/**
 * Whether a minion's cached grains show an id or address of the work's machines, and none that may be a holder's.
 * Reading them can cost a call a minion, so it is kept for when the name alone is not enough.
 */
export async function grainsTie(
  id: string,
  identity: Identity,
  host: HostView,
  salt: Salt,
): Promise<boolean> {
  const { work, holders, isOld } = host;
  // A drop flushes them, and its machine may live on. So that is the last chance to learn which key is its own.
  const isLastChance = (work.kind === 'drop' || work.kind === 'revocation') && !isReported(work);
  if (work.kind === 'birth' || !(identity.isShared || isOld || isLastChance)) return false;
  const ids = work.machines.flatMap(({ instanceIds }) => instanceIds);
  const addresses = work.machines.flatMap(allAddressesOf);
  if (ids.length + addresses.length === 0) return false;

  const grains = await salt.grains(id);
  if (!grains) return false;
  const { instanceId = '' } = grains;
  if (holders.some(({ instanceIds }) => instanceIds.includes(instanceId))) return false;

  return (
    ids.includes(instanceId) ||
    (shareAny(grains.addresses, addresses) && !mayBeHolders(grains.addresses, holders))
  );
}

/** Whether a minion's cached grains give another instance id than the work's machines have, from the same platform. */
export async function grainsShowAnother(id: string, { work }: HostView, salt: Salt): Promise<boolean> {
  const ids = work.kind === 'retirement' ? work.machines.flatMap(({ instanceIds }) => instanceIds) : [];
  const given = ids.length > 0 ? (await salt.grains(id))?.instanceId : undefined;
  return given !== undefined && !ids.includes(given) && ids.some((own) => areComparableIds(own, given));
}

/** An inventory may have the minion's machine under another name. Only a sweep pays for the call that tells. */
export async function instanceIdOf(id: string, { work }: HostView, salt: Salt): Promise<string | undefined> {
  return work.kind === 'retirement' && work.isUnlisted ? (await salt.grains(id))?.instanceId : undefined;
}

/** A key that was written after the death is not that machine's. */
export function isAcceptedAfterDeath({ acceptedAt = 0 }: KeyEntry, { work }: HostView): boolean {
  return acceptedAt > lastKeyOf(work);
}

/** The latest time at which a key of the work's machines can have been written. A sweep goes by its list's. */
export function lastKeyOf(work: Work): number {
  if (work.kind !== 'retirement') return Number.POSITIVE_INFINITY;
  return (work.isUnlisted ? work.earliest : work.time) + SKEW;
}

/** Whether a minion's mine data gives an address of the work's machines, and none that may be a holder's. */
export async function mineTie(
  { id, keys }: KeyEntry,
  { work, holders }: HostView,
  salt: Salt,
): Promise<boolean> {
  const machines = work.kind === 'birth' ? [] : work.machines;
  const addresses = machines.flatMap((machine) => [
    ...allAddressesOf(machine),
    ...(machine.seenAddresses ?? []),
  ]);
  if (addresses.length === 0) return false;
  const given = await salt.addressesInMine(id);
  if (!shareAny(given, addresses)) return false;
  if (holders.length > 0) return !mayBeHolders(given, holders);

  // Only its own grains tell where a successor is that nobody has announced, and only once it runs.
  const grains = await salt.grains(id);
  const isElsewhere = grains !== undefined && areForeign(grains, { addresses: given });
  return isElsewhere || !(await salt.answers(id, keys));
}

function mayBeHolders(addresses: string[], holders: Machine[]): boolean {
  return holders.some((holder) => mayHaveHad(holder, addresses));
}
