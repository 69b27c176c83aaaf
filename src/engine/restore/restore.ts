import { hash } from 'node:crypto';
import { slots } from '../../async/batch.js';
import { messageOf, PlanChangedError } from '../../model/errors.js';
import { type Attribution, type Claim, OPERATOR } from '../../model/events.js';
import { type HostRecord, isWaitingRoom, openClaimsOf } from '../../model/host.js';
import { type Note, toNote } from '../../model/results.js';
import { type Selection, selectsHost } from '../../model/selection.js';
import { formatTime } from '../../model/time.js';
import { type Undoing, undoingOf, wasTakenForRebuilt } from '../../model/undoing.js';
import type { Hosts } from '../../store/hosts.js';
import { type AddressOwner, ownersOfAddresses } from '../address-owners.js';
import type { FleetDependencies } from '../dependencies.js';
import type { RunningHandler } from '../handlers.js';
import { draftClaim } from '../intake/claims.js';
import type { Acknowledgement } from '../intake/intake.js';
import type { Operator } from '../operator.js';
import { preview } from '../reconcile/handler-job.js';
import { otherNamesHeldBy, otherNamesOf } from '../renames.js';
import { removalsIn } from './removals.js';

const HOSTS_AT_ONCE = 512;

export interface RestoreOrder extends Attribution, Selection {
  /** Without it, every host that has lost something, or was retired, since `since`. */
  name?: string;
  since?: number;
  dryRun?: boolean;
  /** The fingerprint of a dry run, which this must still have. */
  expect?: string;
}

export interface RestorePlan {
  name: string;
  /** Why nothing is put back for this host. */
  refused: string | null;
  /** Those that would count as living again. */
  machines: { instanceIds: string[]; addresses: string[]; retired: string | null }[];
  /** The events that it undoes, oldest first. */
  takesBack: {
    id: string;
    type: string;
    source: string;
    time: string;
    instanceId: string | null;
    addresses: string[];
  }[];
  /** `error` is set where the system could not be read. The work is then tried, and retried, all the same. */
  handlers: { handler: string; changes: Note[]; left: Note[]; error: string | null }[];
}

export interface RestoreAnswer {
  hosts: RestorePlan[];
  /** One for each host that is being restored. */
  events: Acknowledgement[];
  /** It is the same for as long as the same would be restored. */
  fingerprint: string;
}

interface RestoreDependencies extends FleetDependencies {
  operator: Operator;
}

interface Case {
  plan: RestorePlan;
  restore?: {
    host: HostRecord;
    claim: Claim;
    addresses: string[];
    addressedAt: number;
    /** Those that the same death may have covered. */
    otherNames: string[];
    /** The names under which this very machine has its addresses. */
    ownNames: string[];
  };
}

/**
 * Restores hosts. Every system is read first, since a successor that only DNS shows must also keep the old Chef client
 * from coming back. What is then stored is an event like any other, and the workers do the rest.
 */
export async function restoreHosts(
  order: RestoreOrder,
  dependencies: RestoreDependencies,
): Promise<RestoreAnswer> {
  const { store, intake, log } = dependencies;
  const { hosts } = store;
  const names = order.name === undefined ? await candidates(hosts, order) : [order.name];
  const inTurn = slots(HOSTS_AT_ONCE);
  const found = await Promise.all(names.map((name) => inTurn(() => examine(name, order, dependencies))));
  const cases = found.filter((each) => each !== undefined);
  // Without a name, every host has been examined already.
  const named = order.name === undefined ? undefined : cases[0];
  if (named?.restore && named.plan.refused === null) {
    const { otherNames, claim } = named.restore;
    const others = await Promise.all(
      otherNames.map((name) => examine(name, order, dependencies, claim.restores)),
    );
    cases.push(...others.filter((each) => each !== undefined));
  }

  const owners = await ownersOfAddresses(
    new Set(cases.flatMap(({ restore }) => restore?.addresses ?? [])),
    hosts,
  );
  for (const each of cases) each.plan.refused ??= addressTaken(each, owners);

  const plans = cases.map(({ plan }) => plan);
  const fingerprint = fingerprintOf(plans);
  if (order.expect !== undefined && order.expect !== fingerprint)
    throw new PlanChangedError(
      'it would now restore something else than its dry run showed; look at a new one',
    );
  if (order.dryRun) return { hosts: plans, events: [], fingerprint };
  const granted = cases.flatMap(({ plan, restore }) => (restore && plan.refused === null ? [restore] : []));
  await Promise.all(granted.map(({ host, claim }) => inTurn(() => endOpenWork(host, claim, dependencies))));
  const events = await intake.fileAll(granted.map(({ host, claim }) => ({ name: host.name, claim })));
  const { source, match, reason, by } = order;
  log.info(
    { action: 'restore', source, match: match?.text, reason, by, events: events.length },
    'operator action',
  );
  return { hosts: plans, events, fingerprint };
}

/** It leaves out the events, as a sender that repeats a death changes nothing of what comes back. */
function fingerprintOf(plans: RestorePlan[]): string {
  const granted = plans
    .filter(({ refused }) => refused === null)
    .map(({ name, machines, handlers }) => [
      name,
      machines,
      handlers.map(({ handler, changes }) => [handler, changes.map(({ key }) => key).sort()]),
    ]);
  return hash('sha256', JSON.stringify(granted)).slice(0, 16);
}

function subjectsOf({ claims, lives }: Undoing): Pick<RestorePlan, 'machines' | 'takesBack'> {
  return {
    machines: lives.map(({ instanceIds, addresses, retired }) => ({
      instanceIds,
      addresses,
      retired: retired === null ? null : formatTime(retired),
    })),
    takesBack: claims
      .toSorted((a, b) => a.time - b.time)
      .map(({ id, type, source, time, instanceId = null, addresses }) => ({
        id,
        type,
        source,
        time: formatTime(time),
        instanceId,
        addresses,
      })),
  };
}

/** A death that removed nothing leaves no journal. */
async function candidates(hosts: Hosts, selection: Selection): Promise<string[]> {
  const names = new Set(await hosts.journalled());
  for await (const some of hosts.recent()) for (const name of some) names.add(name);
  return [...names].filter((name) => !isWaitingRoom(name) && selectsHost(selection, name)).sort();
}

/** With `only`, the host is passed over unless one of these events is what it lost to. */
async function examine(
  name: string,
  order: RestoreOrder,
  dependencies: RestoreDependencies,
  only?: string[],
): Promise<Case | undefined> {
  const { store, handlers } = dependencies;
  const { hosts } = store;
  const journal = await hosts.journal(name);
  const losses = journal.filter((entry) => entry.time >= (order.since ?? 0) && removalsIn(entry).length > 0);
  const host = await hosts.readWithArchive(name);
  const undoing = undoingOf(host, losses, order);
  if (undoing === undefined) return undefined;
  const events = typeof undoing === 'string' ? host.events : undoing.claims;
  if (only && !events.some(({ id }) => only.includes(id))) return undefined;
  if (typeof undoing === 'string')
    return { plan: { name, refused: undoing, machines: [], takesBack: [], handlers: [] } };

  const claim = restoreClaim(undoing, order, dependencies);
  const plan: RestorePlan = { name, refused: null, ...subjectsOf(undoing), handlers: [] };
  // After a rebuild that was none, the machine stays where its last creation put it.
  const addresses = undoing.lives.flatMap((life) => (wasTakenForRebuilt(life) ? [] : life.addresses));
  async function previewBy(running: RunningHandler): Promise<RestorePlan['handlers'][number]> {
    try {
      const { changes, left = [], hold } = await preview(host, claim, { running, ...dependencies });
      if (hold !== undefined) plan.refused ??= hold;
      addresses.push(...changes.flatMap((change) => change.addresses));
      return { handler: running.name, changes: changes.map(toNote), left, error: null };
    } catch (error) {
      return { handler: running.name, changes: [], left: [], error: messageOf(error) };
    }
  }
  plan.handlers = await Promise.all(
    handlers.filter((each) => claim.handlers.includes(each.name)).map(previewBy),
  );

  const had = undoing.lives.flatMap(({ addressedAt }) => addressedAt ?? []);
  const addressedAt = Math.min(...had, ...undoing.claims.map(({ time }) => time));
  const otherNames = otherNamesOf(undoing.lives);
  const ownNames = [name, ...(await otherNamesHeldBy(undoing.lives, hosts))];
  return { plan, restore: { host, claim, addresses, addressedAt, otherNames, ownNames } };
}

function restoreClaim(
  { claims, lives }: Undoing,
  { reason, by }: RestoreOrder,
  dependencies: RestoreDependencies,
): Claim {
  const handlers = dependencies.handlers.filter(({ name }) =>
    claims.some((claim) => claim.handlers.includes(name)),
  );
  const life = lives.at(-1);
  const { claim } = draftClaim(
    { name: OPERATOR, uniqueNames: true, by },
    {
      type: 'machine.restored',
      name: '',
      instanceId: life?.instanceIds[0],
      addresses: life?.addresses ?? [],
    },
    { arrived: dependencies.now(), handlers },
  );
  return { ...claim, restores: claims.map(({ id }) => id), revives: life && true, reason };
}

function addressTaken({ restore }: Case, owners: Map<string, AddressOwner[]>): string | null {
  for (const address of restore?.addresses ?? []) {
    const successor = owners
      .get(address)
      ?.filter(({ host, retired }) => !restore?.ownNames.includes(host) && retired === null)
      .find(({ addressedAt }) => (addressedAt ?? 0) > (restore?.addressedAt ?? 0));
    if (successor) return `a successor holds the address ${address}: ${successor.host}`;
  }
  return null;
}

/** A handler that is held, or has failed, for an event that is taken back would otherwise stay so. */
async function endOpenWork(
  host: HostRecord,
  restore: Claim,
  { operator }: RestoreDependencies,
): Promise<void> {
  for (const { id } of openClaimsOf(host).filter((claim) => restore.restores?.includes(claim.id)))
    await operator.carryOut({
      action: 'discard',
      scope: { event: id },
      pending: true,
      reason: 'it is restored',
      by: restore.by,
    });
}
