// What Chef adds to the registries' rule: a client is replaced before its node is, and any client can post a report.

import type { HostView, Identity } from '../../src/contracts/handler.js';
import { SKEW } from '../../src/model/ledger/order.js';
import { formatTime } from '../../src/model/time.js';
import { type Ending, isReported } from '../../src/model/work.js';
import { clientFingerprint } from '../../src/systems/chef/clients.js';
import type { ChefClient, ChefNodeFacts } from '../../src/systems/chef/index.js';
import { isYetToJoin } from '../../src/systems/chef/witness.js';
import { RUNS_WITHIN } from '../../src/systems/ownership.js';
import { meansAll } from '../plans.js';
import { MAY_BE_SUCCESSORS } from '../registry/handler.js';
import { ownerById } from '../registry/ownership.js';
import type { ItemPlan, ItemScope, Ownership } from '../registry/registry.js';
import type { ChefItem, Registration } from './items.js';

export function ownerInChef(item: ChefItem, scope: ItemScope, usual: Ownership): Ownership {
  const { host, identity } = scope;
  const { node } = item.raw.registration;
  if (!node) return ownerOfLoneClient(item, scope);

  if (ownerById(item.belongsWith ?? item, host)) return usual;
  // Any client can post a report that gives another's node this instance id, so the node itself must bear that out.
  if (identity.host !== host.name) return { owner: 'another', isShown: true };
  if (node.lastRun !== undefined) return usual;

  // Their node had run, so one that never has was made afresh, unless a restore made it with their guid.
  const { guid = '' } = node;
  const { marks, otherMarks } = identity;
  const isShown = !marks.includes(guid) || otherMarks.includes(guid);
  const isAfresh = usual.owner === 'another' || (guid === '' && marks.length > 0);
  return isAfresh ? { owner: 'another', isShown } : usual;
}

function ownerOfLoneClient({ key, summary }: ChefItem, { host, identity }: ItemScope): Ownership {
  const { work, journalled } = host;
  if (journalled.some((change) => change.key === key)) return { owner: 'theirs' };

  const isMakingWay = isReported(work) && work.machines.some((machine) => isYetToJoin(machine, identity));
  if (identity.isShared || isMakingWay) return { owner: 'unknown', doubt: inTheWay(summary) };
  // A node can give itself any instance id.
  const isElsewhere = identity.host !== host.name;
  return {
    owner: 'unknown',
    doubt: isElsewhere ? `no node shows that ${summary} is this machine's` : undefined,
  };
}

export function decideInChef(
  item: ChefItem,
  scope: ItemScope,
  usual: ItemPlan,
  ownership: Ownership,
): ItemPlan {
  const { host, identity } = scope;
  const { work } = host;
  const { registration } = item.raw;
  const { node } = registration;

  const refutation = refutationOf(registration, scope);
  if (refutation)
    return { action: 'leave', why: 'the report of its deletion is out of date', skip: refutation };
  if (meansAll(host, identity)) return { ...usual, alive: freshRun(node, scope, ownership) };

  // The poll misses a node that is replaced between two rounds, and a key that stays valid must not pass for revoked.
  const isOrderedRevocation = work.kind === 'revocation' && !work.reported;
  if (
    node &&
    ownership.owner === 'another' &&
    isOrderedRevocation &&
    !identity.isShared &&
    identity.host === host.name
  ) {
    const hold = `the node ${node.name} is not the machine that was last seen under that name`;
    return { action: 'remove', tied: false, hold };
  }

  if (usual.action !== 'remove') return usual;
  // Until a successor's first run ends, the node still describes the old machine, while the client is already new.
  if (identity.hasNewcomer) return { action: 'leave', why: MAY_BE_SUCCESSORS };
  const wasInEarlierPlan = !node && usual.tied;
  return usual.hold || wasInEarlierPlan ? usual : { ...usual, ...doubtAboutClient(registration, scope) };
}

/** Chef's report of a deletion is void while it still has what it reported. */
function refutationOf({ client, node }: Registration, { host: { work } }: ItemScope): string | undefined {
  if (!isReported(work)) return undefined;
  if (work.kind !== 'revocation') return node && `Chef still has the node ${node.name}`;
  const hasKey = client && Object.keys(client.publicKeys).length > 0;
  return hasKey ? `the client ${client.name} still has a key` : undefined;
}

/** A run shows life until the next is overdue, unless it may have been the dead machine's. */
function freshRun(
  node: ChefNodeFacts | undefined,
  { host, identity }: ItemScope,
  { isShown }: Ownership,
): string | undefined {
  const { spelling, activeAt = 0, vacantSince = host.work.time } = identity;
  const ranAt = Math.max(node?.lastRun ?? 0, activeAt);
  if (Date.now() - ranAt > RUNS_WITHIN) return undefined;
  const ran = `${spelling} ran Chef at ${formatTime(ranAt)}`;
  if (isShown) return `${ran}, as another machine`;
  return ranAt > vacantSince + SKEW ? `${ran}, after the death` : undefined;
}

/** A node says nothing of a client that has been replaced since its last run. */
function doubtAboutClient(
  { client, node, keySeenAt }: Registration,
  { host, identity }: ItemScope,
): { alive?: string; hold?: string } {
  if (!client || client.role) return {};
  const summary = `the client ${client.name}`;
  const owner = ownerOfClient(client, node, identity, host);
  // If it is a successor's, the end of its first run will show that, with no operator.
  if (owner === 'another') return { alive: `${summary} has another key than the machine was seen with` };
  const isInDoubt = owner === 'unknown' && identity.isShared && !predatesSuccessors(keySeenAt, node, host);
  return isInDoubt ? { hold: inTheWay(summary) } : {};
}

function inTheWay(summary: string): string {
  return `${summary} may keep the new machine out, or be its own`;
}

/**
 * Whose a client is, by its keys. A successor replaces the client before its first run saves the node, so a key may be
 * seen beside the old node. It counts as theirs if their node has run since, or if it is the first that they were seen
 * with, before their end and before any holder.
 */
function ownerOfClient(
  { publicKeys }: ChefClient,
  node: ChefNodeFacts | undefined,
  { credentials }: Identity,
  { work, holders }: HostView<Ending>,
): Ownership['owner'] {
  const present = Object.values(publicKeys).map(clientFingerprint);
  // Nobody can sign in with it.
  if (present.length === 0) return 'theirs';

  const end = Math.min(work.time, ...holders.map(({ born }) => born ?? work.time));
  const theirs = credentials.filter(
    ({ time }, place) => time <= (node?.lastRun ?? 0) || (place === 0 && time <= end),
  );
  if (theirs.some(({ fingerprint }) => present.includes(fingerprint))) return 'theirs';
  return credentials.some(({ fingerprint }) => !present.includes(fingerprint)) ? 'another' : 'unknown';
}

/**
 * Whether a key that was first seen at this time cannot be a successor's, given that the node is the dead machine's.
 * A successor may register before it is announced, so it is not enough that the key was there before its birth.
 */
function predatesSuccessors(
  keySeenAt: number | undefined,
  node: ChefNodeFacts | undefined,
  { holders, predatesHolders }: HostView<Ending>,
): boolean {
  if (keySeenAt === undefined || holders.some(({ born }) => born === null || born <= keySeenAt)) return false;
  return keySeenAt < predatesHolders || keySeenAt + SKEW < (node?.lastRun ?? 0);
}
