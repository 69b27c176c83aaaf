// What Salt adds to the registries' rule: one name has several keys, anyone can offer one, and a minion can be asked.

import type { HostView, Identity } from '../../src/contracts/handler.js';
import { shareAny } from '../../src/model/addresses.js';
import { isOwnMark, wasDropped } from '../../src/model/identities.js';
import type { Machine } from '../../src/model/ledger/machine.js';
import { STARTS_WITHIN } from '../../src/model/ledger/order.js';
import { SECOND } from '../../src/model/time.js';
import type { Ending } from '../../src/model/work.js';
import type { KeyEntry, Salt } from '../../src/systems/salt/index.js';
import { meansAll } from '../plans.js';
import type { ItemScope, Ownership } from '../registry/registry.js';
import {
  grainsTie,
  isAcceptedAfterDeath,
  isAnothersKey,
  isLaterMachines,
  isShownAnothers,
} from '../salt-evidence.js';
import { changeKeyOf, type SaltKey } from './keys.js';

/** One key, and all the keys of its minion. */
export interface MinionKey {
  key: SaltKey;
  entry: KeyEntry;
}

/** `usual` goes by the key's fingerprint alone. */
export async function ownerOfKey(
  found: MinionKey,
  scope: ItemScope,
  usual: Ownership,
  salt: Salt,
): Promise<Ownership> {
  const { key, entry } = found;
  const { host, identity } = scope;
  const isAccepted = key.state === 'accepted';
  if (meansAll(host, identity)) return isAccepted ? ownerWhereAllIsMeant(found, scope, salt) : usual;

  if (identity.otherMarks.includes(key.fingerprint)) {
    const isLater = isLaterMachines(key.fingerprint, identity, host);
    const isShown = isAccepted
      ? isLater || (await salt.answers(key.id, entry.keys))
      : isLater && wasLetInWithAnother(found, scope);
    return { owner: 'another', isShown };
  }
  if (isAccepted) return ownerOfAccepted(found, scope, salt);
  if (key.state === 'rejected' && host.work.kind !== 'retirement')
    return { owner: 'another', why: 'it keeps the machine out' };
  if (usual.owner === 'theirs') return usual;
  if (wasDropped(key.fingerprint, identity)) return ownerOfDropped(found, scope);
  return ownerOfUntied(found, scope);
}

/** A key that is not accepted, and that nothing ties to a machine. Of two different keys, one is not the holder's. */
function ownerOfUntied({ key, entry }: MinionKey, { host, identity }: ItemScope): Ownership {
  const isUnlikeHolders = Object.values(entry.keys).some((other) => other && other !== key.fingerprint);
  const isBesideAnothers = isAnothersKey(entry.keys.accepted, identity) || isAcceptedAfterDeath(entry, host);
  return { owner: isBesideAnothers ? 'another' : 'unknown', isUnlikeHolders };
}

/** A key that was dropped and is offered again. While it is pending, it denies every other. */
function ownerOfDropped({ key, entry }: MinionKey, { identity }: ItemScope): Ownership {
  if (isAnotherDenied(key, entry) || isOwnMark(key.fingerprint, identity)) return { owner: 'theirs' };
  return mayDeny(key);
}

function mayDeny({ state, id }: SaltKey): Ownership {
  const doubt = `the ${state} key of ${id} may deny the new machine, or be its own`;
  return { owner: 'unknown', doubt, mayClear: true };
}

function isAnotherDenied({ fingerprint }: SaltKey, { keys }: KeyEntry): boolean {
  return keys.denied !== undefined && keys.denied !== fingerprint;
}

/** An offered key may be the dead machine's own, unless that machine had an accepted one to its end. */
function wasLetInWithAnother({ key, entry }: MinionKey, { host, identity }: ItemScope): boolean {
  const anyAccepted = changeKeyOf({ id: key.id, state: 'accepted', fingerprint: '' });
  const wasRemoved = host.journalled.some((change) => change.key.startsWith(anyAccepted));
  return entry.keys.accepted !== undefined || identity.wasKnown || wasRemoved;
}

/** The verdict has asked for the dead machine. Another's key stays only while its minion answers, or may yet start. */
async function ownerWhereAllIsMeant(found: MinionKey, scope: ItemScope, salt: Salt): Promise<Ownership> {
  const { key, entry } = found;
  const isNew = isAcceptedAfterDeath(entry, scope.host);
  if (!isNew && !isAnothersKey(key.fingerprint, scope.identity)) return ownerOfAccepted(found, scope, salt);
  if (await salt.answers(key.id, entry.keys)) {
    const sign = 'its minion answers';
    return { owner: 'another', alive: sign, why: sign };
  }

  const mayYetStart = isNew && Date.now() < (entry.acceptedAt ?? 0) + STARTS_WITHIN;
  const alive = mayYetStart ? `the key of ${key.id} is new, and its minion may have yet to start` : undefined;
  return { owner: 'unknown', alive };
}

/** The one key that a living minion depends on, and the one that can deny a successor. */
async function ownerOfAccepted({ key, entry }: MinionKey, scope: ItemScope, salt: Salt): Promise<Ownership> {
  const { host, identity } = scope;
  if (isAcceptedAfterDeath(entry, host))
    return { owner: 'another', isShown: true, why: 'it was written after the death' };
  const isAnothers = isAnothersKey(key.fingerprint, identity);
  if (isAnothers && !identity.isShared)
    return { owner: 'another', isShown: await isShownAnothers(entry, identity, host, salt) };

  const tie = isAnothers ? 'none' : await tieOf(key, entry, scope, salt);
  const deniesAnother = isAnotherDenied(key, entry);
  const tied = tie === 'sure' || (tie === 'likely' && (deniesAnother || !identity.isShared));
  const owner = tied ? 'theirs' : 'unknown';
  if (!identity.isShared || host.work.kind !== 'retirement') return { owner };

  const mayYetDeny = !isAnothers && isStartingAtSameAddress(host.work.machines, host);
  if (tie === 'none' && !deniesAnother && !mayYetDeny) return { owner };

  // The verdict has found no life in the dead machine, so whatever answers is the holder.
  const mayBeHolders = !(tie === 'sure' && identity.marks.includes(key.fingerprint));
  if (mayBeHolders && (await salt.answers(key.id, entry.keys))) return { owner: 'another', isShown: true };
  return tied ? { owner } : mayDeny(key);
}

async function tieOf(
  key: SaltKey,
  entry: KeyEntry,
  { host, identity }: ItemScope,
  salt: Salt,
): Promise<'sure' | 'likely' | 'none'> {
  const { work, holders, predatesHolders } = host;
  if (identity.marks.includes(key.fingerprint)) {
    return work.kind === 'retirement' && work.isPresumed ? 'likely' : 'sure';
  }
  const { acceptedAt = Number.POSITIVE_INFINITY } = entry;
  if (holders.length > 0 && acceptedAt < predatesHolders) return 'sure';
  if (!(await grainsTie(key.id, identity, host, salt))) {
    // The grains that tied it may have been flushed since, for a drop or for the new machine's sake.
    const wasToGo =
      isOwnMark(key.fingerprint, identity) ||
      host.journalled.some((change) => change.key === changeKeyOf(key));
    return wasToGo || deniesSuccessor(entry, identity, host) ? 'likely' : 'none';
  }

  // salt-cloud leaves the old machine's grains, and has the new one's key accepted before it boots.
  const caches = Number.isFinite(acceptedAt) ? await salt.cached([identity.spelling]) : [];
  const { data = 0, grains = 0 } = caches.find(({ id }) => id === key.id)?.written ?? {};
  return Math.max(data, grains) + SECOND > acceptedAt ? 'sure' : 'likely';
}

/** Then no grains tell the two apart, and only the holder's start will show whose a silent key is. */
function isStartingAtSameAddress(retired: Machine[], { holders }: HostView): boolean {
  return holders.some(
    ({ born, addresses }) =>
      (born ?? 0) + STARTS_WITHIN > Date.now() && retired.some((each) => shareAny(each.addresses, addresses)),
  );
}

/** Another machine's key is denied, and if the silent key were a holder's, that holder would have started by now. */
function deniesSuccessor(
  { keys }: KeyEntry,
  { otherMarks }: Identity,
  { work, holders }: HostView<Ending>,
): boolean {
  const haveStarted = holders.every(({ born }) => (born ?? 0) + STARTS_WITHIN < Date.now());
  return work.kind === 'retirement' && haveStarted && otherMarks.includes(keys.denied ?? '');
}
