import type { Guards } from '../../src/contracts/handler.js';
import type { PartContext } from '../../src/contracts/part-context.js';
import {
  InputError,
  LimitError,
  messageOf,
  NotFoundError,
  PermanentError,
  UnavailableError,
} from '../../src/model/errors.js';
import { hostNameOf, spellingsOf } from '../../src/model/names.js';
import type { Status } from '../../src/model/results.js';
import { addressesOf, type CatalogNode, idOf, isPinHolder } from '../../src/systems/consul/objects.js';
import { MOST_PAIRS, MOST_SERVICES, parseChanges } from './input.js';
import { holderNameOf, type Observation, wantedMeta } from './operations.js';
import {
  bindingOf,
  boundTo,
  changed,
  isEmpty,
  isSameNode,
  type Pin,
  type Pinned,
  type PinReport,
  sizeOf,
} from './pin.js';
import { isSettled, type PinStore } from './store.js';

const PAUSED = 'sexton is paused, and writes to Consul once it is resumed';

export function protectionOfNode(
  host: string,
  node: CatalogNode,
  { protection }: Guards,
): string | undefined {
  return protection([host], [node.Address, ...addressesOf(node)]);
}

/** Takes owners' requests: checks, binds, stores, writes, and reads back. */
export class PinService {
  constructor(
    private readonly pinStore: PinStore,
    private readonly guards: Guards,
    private readonly partContext: PartContext,
  ) {}

  async read(host: string): Promise<PinReport> {
    const pin = await this.pinStore.keyValues.get(host);
    if (!pin) return report(host, undefined, 'done');
    try {
      const observation = await this.pinStore.look(host, pin);
      if (isSettled(observation)) return reportOn(observation);
      const reason = (await this.restraintOn(host, pin)) ?? 'Consul does not show it yet';
      return report(
        host,
        bindingOf(pin, observation.node) === 'replaced' ? undefined : pin,
        'pending',
        reason,
      );
    } catch (error) {
      return reportFault(host, pin, error);
    }
  }

  /** Merges `input`, as the owner sent it, into the host's pins of one kind. A null unpins its key. */
  async change(
    host: string,
    kind: keyof Pinned,
    input: Record<string, unknown>,
    onStored: (before: Pinned | undefined, after: Pinned | undefined) => Promise<void>,
  ): Promise<PinReport> {
    const { keyValues } = this.pinStore;
    const { now, log } = this.partContext;
    const changes = parseChanges(kind, input);
    const isAdding = Object.values(input).some((value) => value !== null);
    if (isAdding && kind === 'services' && hostNameOf(holderNameOf(host), undefined) === undefined)
      throw new InputError('this name is too long to have services: with ".pinned" it is no host name');

    // Unpinning needs no node, and so works while Consul is away.
    const before = await keyValues.get(host);
    const node = isAdding ? await this.nodeOf(host, before) : before?.node;
    if (!node) return report(host, undefined, 'done');
    const protection = protectionOfNode(host, node, this.guards);
    if (protection !== undefined) return report(host, before, 'skipped', protection);

    const edit = (old: Pin | undefined): Pin | undefined => {
      if (!isAdding) return old && changed(old, changes, now());
      if (old && ![node, before?.node].some((known) => known && isSameNode(known, old.node)))
        throw new UnavailableError(`another node has just taken the name ${host}`);
      return withinLimits(changed(boundTo(node, old, now()), changes, now()), kind, node);
    };
    if (this.guards.dryRun) return report(host, edit(before), 'planned', 'dry run');

    let replaced: Pin | undefined;
    const pin = await keyValues.change(host, (old) => {
      replaced = old;
      return edit(old);
    });
    await onStored(replaced, pin);
    log.info({ host, [kind]: Object.keys(input) }, 'pins changed');
    try {
      if (await this.guards.isPaused()) return report(host, pin, 'pending', PAUSED);
      const observation = await this.pinStore.settle(host);
      if (observation && isAdding && bindingOf(observation.pin, observation.node) === 'replaced')
        return report(host, undefined, 'failed', `another node has just taken the name ${host}`);
      return observation ? reportOn(observation) : report(host, undefined, 'done');
    } catch (error) {
      return reportFault(host, pin, error);
    }
  }

  /** Under the host's full name or its short one. If both are there, the one that is pinned already. */
  private async nodeOf(host: string, pin: Pin | undefined): Promise<CatalogNode> {
    const names = spellingsOf(host, this.partContext.domain);
    const nodes = await Promise.all(names.map((name) => this.nodeNamed(name))).catch((error: unknown) => {
      throw new UnavailableError(`nothing is pinned, as the node cannot be read: ${messageOf(error)}`);
    });
    const node = nodes.find((each) => each && pin && isSameNode(each, pin.node)) ?? nodes.find(Boolean);
    if (node) return node;
    throw new NotFoundError(`Consul has no node named ${names.join(' or ')}, and a pin never creates one`);
  }

  private async nodeNamed(name: string): Promise<CatalogNode | undefined> {
    const { consul } = this.pinStore;
    const node = await consul.catalog.node(name);
    if (!node || isPinHolder(node)) return undefined;
    if (node.ID !== '') return node;
    // It may be an agent's, whose ID a write from outside has blanked.
    const [member] = (await consul.members()).get(name) ?? [];
    return { ...node, ID: idOf({ node, member }) ?? '' };
  }

  private async restraintOn(host: string, pin: Pin): Promise<string | undefined> {
    if (this.guards.dryRun) return 'dry run';
    return (
      protectionOfNode(host, pin.node, this.guards) ?? ((await this.guards.isPaused()) ? PAUSED : undefined)
    );
  }
}

function withinLimits(pin: Pin, kind: keyof Pinned, node: CatalogNode): Pin {
  if (sizeOf(pin.services) > MOST_SERVICES)
    throw new LimitError(`the host would have more services than the limit of ${MOST_SERVICES}`);
  if (kind === 'meta' && sizeOf(wantedMeta(pin, node)) > MOST_PAIRS)
    throw new LimitError(
      `with its own, the node would have more meta keys than Consul's limit of ${MOST_PAIRS}`,
    );
  return pin;
}

function reportOn({ host, pin, node }: Observation): PinReport {
  const binding = bindingOf(pin, node);
  if (binding === 'replaced' || isEmpty(pin)) return report(host, undefined, 'done');
  if (binding === 'bound') return report(host, pin, 'done');
  return report(
    host,
    pin,
    'pending',
    "the catalog does not show the node's ID; the pins end unless it returns",
  );
}

/** The pin is stored either way, and the watcher goes on trying. */
function reportFault(host: string, pin: Pin | undefined, error: unknown): PinReport {
  return report(host, pin, error instanceof PermanentError ? 'failed' : 'pending', messageOf(error));
}

function report(name: string, pin: Pin | undefined, status: Status, reason?: string): PinReport {
  return {
    name,
    status,
    reason: reason ?? null,
    node: pin && !isEmpty(pin) ? { name: pin.node.Node, id: pin.node.ID || null } : null,
    meta: pin?.meta ?? {},
    services: pin?.services ?? {},
  };
}
