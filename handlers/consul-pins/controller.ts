import { slots } from '../../src/async/batch.js';
import { pause, repeat } from '../../src/async/waiting.js';
import type { Guards } from '../../src/contracts/handler.js';
import { messageOf } from '../../src/model/errors.js';
import { isMapping } from '../../src/model/json.js';
import { SECOND } from '../../src/model/time.js';
import { StoreUnavailableError } from '../../src/store/connection.js';
import type { Consul } from '../../src/systems/consul/index.js';
import {
  type CatalogNode,
  type CatalogService,
  isCatalogNode,
  isService,
  listOf,
  PINNED_FOR,
} from '../../src/systems/consul/objects.js';
import type { NodeListing } from '../../src/systems/consul/watch.js';
import { differenceOf } from '../../src/systems/consul/watch.js';
import { HostState, type Tools } from './host-state.js';
import { isAmong } from './operations.js';
import { type Pin, sizeOf } from './pin.js';
import { protectionOfNode } from './service.js';

/** While Consul is quiet, this is how soon a resume or a pin that could not be written is noticed. */
const TICK = SECOND;
const HOSTS_TENDED_AT_ONCE = 4;

interface ControllerDependencies extends Omit<Tools, 'inTurn' | 'signal'> {
  guards: Guards;
  /** How often the pinned services are asked for, in milliseconds. */
  servicePoll: number;
}

/** Keeps the pins whenever this process is the one that watches Consul. */
export function keepPins(dependencies: ControllerDependencies): void {
  let controller: PinController | undefined;
  dependencies.pinStore.consul.subscribe((listing) => {
    if (controller?.signal !== listing.watching) {
      controller = new PinController(dependencies, listing);
      void controller.run();
    } else {
      controller.hear(listing);
    }
  });
}

/** Holds a copy of all pins against each listing. It looks only at the hosts that are restless: changed, or not yet settled. */
class PinController {
  readonly signal: AbortSignal;
  private readonly tools: Tools;
  private readonly states = new Map<string, HostState>();
  private readonly restless = new Set<HostState>();
  private version: string | undefined;
  private isPaused = false;
  private unread: NodeListing | undefined;
  private listed: CatalogNode[] = [];
  /** The same, by name in lower case. */
  private readonly nodes = new Map<string, CatalogNode>();
  private receivedAt = 0;
  private news = new AbortController();

  constructor(
    private readonly dependencies: ControllerDependencies,
    first: NodeListing,
  ) {
    const signal = first.watching;
    this.signal = signal;
    this.unread = first;
    const inTurn = slots(HOSTS_TENDED_AT_ONCE);
    this.tools = {
      ...dependencies,
      signal,
      inTurn: (work) => inTurn(async () => (signal.aborted || this.isPaused ? undefined : work())),
    };
  }

  hear(listing: NodeListing): void {
    this.unread = listing;
    this.news.abort();
  }

  async run(): Promise<void> {
    const { signal } = this;
    const { servicePoll, log } = this.dependencies;
    const warn = (error: unknown): void => {
      if (signal.aborted || error instanceof StoreUnavailableError) return;
      log.warn({ cause: messageOf(error) }, 'pins could not be checked');
    };
    const auditing = repeat(servicePoll, () => this.audit(), warn);
    while (!signal.aborted) {
      this.news = new AbortController();
      await this.round().catch(warn);
      await pause(TICK, signal, this.news.signal);
    }
    void auditing.stop();
    this.states.clear();
    this.count();
  }

  /** The pins are read after the listing came. Otherwise an owner's change would look like a wipe, and be undone. */
  private async round(): Promise<void> {
    const listing = this.unread;
    const [isPaused] = await Promise.all([this.dependencies.guards.isPaused(), this.readPins()]);
    this.isPaused = isPaused;
    if (isPaused || this.signal.aborted) return;

    if (listing) this.take(listing);
    for (const state of this.restless) {
      if (!this.attend(state)) this.restless.delete(state);
    }
  }

  /** A listing has every node, and most of them are as they were. */
  private take(listing: NodeListing): void {
    const { old, fresh } = differenceOf(this.listed, listing.nodes);
    for (const node of old) this.nodes.delete(node.Node.toLowerCase());
    for (const node of fresh) this.nodes.set(node.Node.toLowerCase(), node);
    this.listed = listing.nodes;
    this.receivedAt = listing.receivedAt;
    if (this.unread === listing) this.unread = undefined;

    const changed = new Set([...old, ...fresh].map(({ Node }) => Node.toLowerCase()));
    for (const state of this.states.values()) {
      if (changed.has(state.pin.node.Node.toLowerCase()) || changed.has(state.holderName))
        this.restless.add(state);
    }
  }

  private attend(state: HostState): boolean {
    const { host, pin } = state;
    const node = this.nodes.get(pin.node.Node.toLowerCase());
    // A node that has moved since it was pinned may have moved to a protected address.
    if (node && node.Address !== pin.node.Address && this.isProtected(host, node)) return false;
    const holder = this.nodes.get(state.holderName);
    return state.attend({ host, pin, node, holder }, this.receivedAt);
  }

  private async readPins(): Promise<void> {
    const { version, isWhole, entries } = await this.dependencies.pinStore.keyValues.since(this.version);
    this.version = version;
    const hosts = new Set([...entries.keys(), ...(isWhole ? this.states.keys() : [])]);
    for (const host of hosts) this.note(host, entries.get(host));
    if (hosts.size > 0) this.count();
  }

  private note(host: string, pin: Pin | undefined): void {
    const known = this.states.get(host);
    if (!pin || this.isProtected(host, pin.node)) {
      this.states.delete(host);
      if (known) this.restless.delete(known);
      return;
    }
    const state = known ?? new HostState(host, pin, this.tools);
    state.pin = pin;
    this.states.set(host, state);
    this.restless.add(state);
  }

  private isProtected(host: string, node: CatalogNode): boolean {
    return protectionOfNode(host, node, this.dependencies.guards) !== undefined;
  }

  private async audit(): Promise<void> {
    const pins = [...this.states.values()]
      .filter(({ pin }) => sizeOf(pin.services) > 0 && pin.missingSince === undefined)
      .map(({ host, pin }): [string, Pin] => [host, pin]);
    for (const host of await hostsAmiss(pins, this.dependencies.pinStore.consul)) {
      const state = this.states.get(host);
      state?.noteServicesAmiss();
      if (state) this.restless.add(state);
      this.news.abort();
    }
  }

  private count(): void {
    for (const kind of ['meta', 'services'] as const) {
      let count = 0;
      for (const { pin } of this.states.values()) count += sizeOf(pin[kind]);
      this.dependencies.metrics.setKept(kind, count);
    }
  }
}

const ONLY_HOLDERS = `filter=${encodeURIComponent(`"${PINNED_FOR}" in Node.Meta`)}`;

const areInstances = listOf(
  (value): value is { Node: CatalogNode; Service: CatalogService } =>
    isMapping(value) && isCatalogNode(value.Node) && isService(value.Service),
);

/**
 * The hosts whose services are not as pinned. The watch on the nodes hears nothing of services, so they are asked
 * for: one request for each name, however many hosts have it.
 */
async function hostsAmiss(pins: [host: string, pin: Pin][], consul: Consul): Promise<string[]> {
  const pinned = pins.flatMap(([, { services }]) => Object.values(services));
  const present = new Map<string | undefined, CatalogService[]>();
  for (const name of new Set(pinned.map((service) => service.name))) {
    const path = `/v1/health/service/${encodeURIComponent(name)}?${ONLY_HOLDERS}`;
    for (const { Node, Service } of await consul.api.ask({ method: 'GET', path }, areInstances)) {
      const host = Node.Meta?.[PINNED_FOR];
      present.set(host, [...(present.get(host) ?? []), Service]);
    }
  }

  const isAmiss = ([host, { services, unpinned }]: [string, Pin]): boolean =>
    // A late write may have put one of these back, under a name that was not asked for.
    Object.keys(unpinned.services).length > 0 ||
    Object.entries(services).some(([id, service]) => !isAmong(present.get(host) ?? [], id, service));
  return pins.filter(isAmiss).map(([host]) => host);
}
