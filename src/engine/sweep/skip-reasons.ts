import { type Claim, isClaim, meaningOf, SWEEP } from '../../model/events.js';
import { type HostRecord, ledgerOf } from '../../model/host.js';
import { firstSightingOf } from '../../model/identities.js';
import { describeLocation } from '../../model/locations.js';
import { MINUTE } from '../../model/time.js';
import type { Hosts } from '../../store/hosts.js';
import type { RunningHandler } from '../handlers.js';
import type { GuardedPlan } from '../reconcile/guards.js';
import type { SweepAddresses } from './addresses.js';
import type { Fleet } from './fleet.js';

/** What a system shows this soon after its first entry was there before sexton, and may be of any age. */
const FIRST_LISTING = MINUTE;

/** Such a name moves between machines, and no inventory lists it. */
const FLOATING = /(^|[-_.])(vip|fip|vrrp|float(ing)?)\d*([-_.]|$)/;

/** What one handler would do if the host were dead. */
interface Proposal {
  running: RunningHandler;
  plan: GuardedPlan;
}

/** The time of the latest birth, restore or sign-in, or 0. Being in a system's list is just what ghosts do. */
export function lastHeardFrom({ events }: HostRecord): number {
  const timeOf = (claim: Claim): number => {
    const isNews = claim.source !== SWEEP && ['birth', 'restore'].includes(meaningOf(claim));
    return isNews ? Math.max(claim.arrived, claim.time) : (claim.activeAt ?? 0);
  };
  return Math.max(0, ...events.filter(isClaim).map(timeOf));
}

/** Whether a machine that nobody announced has come into a system since this time, while sexton was watching. */
export async function hasAppearedSince(time: number, host: HostRecord, hosts: Hosts): Promise<boolean> {
  const unannounced = ledgerOf(host).holders.filter(({ born }) => born === null);
  const first = firstSightingOf(unannounced);
  if (!first || first.time <= time) return false;
  if (first.system === undefined || first.report === undefined) return true;
  const [oldest] = await hosts.addedAfter(first.system, { time: 0, spelling: '' }, 1);
  return !oldest || oldest.time <= time || first.time > oldest.time + FIRST_LISTING;
}

export function objectionIn({ changes, alive, hold }: GuardedPlan): string | undefined {
  return changes.length > 0 ? (alive ?? hold) : undefined;
}

/** Why a name that is no row's own may be a living machine's all the same. */
export function skipReasonByName(name: string, ids: string[], fleet: Fleet): string | undefined {
  const mention = fleet.mentionOf(name) ?? ids.find((id) => fleet.hasId(id));
  if (mention) return `"${mention}" is, which may mean it`;
  const machine = machinesNamedIn(name).find((other) => fleet.byName.has(other));
  if (machine) return `it looks like another name of ${machine}`;
  return FLOATING.test(name.split('.', 1).join())
    ? 'it looks like the name of a floating address'
    : undefined;
}

/** Why the inventories may never have had a host's machine, going by what its cloud has said of it. */
export function skipReasonByLocation(host: HostRecord, fleet: Fleet): string | undefined {
  const elsewhere = ledgerOf(host)
    .holders.flatMap(({ claims }) => claims.flatMap(({ location }) => location ?? []))
    .find((location) => fleet.isBeyondClouds(location));
  return elsewhere && `it belongs to ${describeLocation(elsewhere)}, where no machine is listed`;
}

/** `web1-mgmt`, `ilo-web1` and `web1.mgmt` are names for a part of web1. `web1-2` is another machine. */
function machinesNamedIn(name: string): string[] {
  const [label = '', subdomain, ...rest] = name.split('.');
  const domain = name.slice(label.length);
  const [, beforeLast] = /^(.+)[-_][a-z][a-z0-9]*$/.exec(label) ?? [];
  const [, afterFirst] = /^[a-z][a-z0-9]*[-_](.+)$/.exec(label) ?? [];
  const labels = [beforeLast, afterFirst].flatMap((other) => (other ? `${other}${domain}` : []));
  return subdomain && rest.length > 0 ? [...labels, [label, ...rest].join('.')] : labels;
}

/**
 * Why a host that no inventory names may be alive all the same. What one system shows spares it in every system.
 * `known` is what the ledger and the surveys say of it.
 */
export function skipReasonOf(
  proposals: Proposal[],
  known: { ids: string[]; addresses: string[] },
  fleet: Fleet,
  index: SweepAddresses,
): string | undefined {
  const objection = proposals
    .map((each) => objectionIn(each.plan) ?? strangerIn(each, proposals))
    .find(Boolean);
  if (objection) return objection;

  const changes = proposals.flatMap(({ plan }) => plan.changes);
  const ownIds = changes.flatMap(({ instanceId }) => instanceId ?? []);
  const living = ownIds.find((id) => fleet.hasId(id));
  if (living) return `it calls itself ${living}, and that machine lives`;

  const addresses = [...known.addresses, ...changes.flatMap((change) => change.addresses)];
  if (addresses.length > 0)
    return addresses.map((address) => skipReasonByAddress(address, fleet, index)).find(Boolean);
  const unnamed = fleet.unnamedThatMayBe([...known.ids, ...ownIds]);
  return unnamed && `it may be ${unnamed}, which has no name there`;
}

/** An address spares its host, unless it has passed on: the name of each row that has it resolves to it. */
function skipReasonByAddress(address: string, fleet: Fleet, index: SweepAddresses): string | undefined {
  const rows = fleet.rowsWith(address);
  if (rows.includes(undefined))
    return `${fleet.withAddress(address)?.instanceId ?? 'a row'}, which has no name there, has its address`;
  const alias = rows.find((row) => row !== undefined && !index.resolves(row, address));
  if (alias) return `${alias} is listed with its address, and may be the same machine`;
  const living = index.livingWithSecond(address);
  return living && `its address is also one of ${living}'s`;
}

/** A system that tells machines apart keeps its entry as another's. Nothing has then asked whether that one lives. */
function strangerIn({ running, plan }: Proposal, all: Proposal[]): string | undefined {
  const isFollower = all.some((other) => running.after.includes(other.running.name));
  if (!running.needsIdentities || isFollower || plan.changes.length > 0) return undefined;
  return plan.skip ?? plan.left?.[0]?.summary;
}
