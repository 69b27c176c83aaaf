import type { Status } from '../../src/model/results.js';
import { MINUTE } from '../../src/model/time.js';
import type { CatalogNode } from '../../src/systems/consul/objects.js';

export type Meta = Record<string, string>;

export interface PinnedService {
  name: string;
  /** Empty means the host's own. */
  address: string;
  /** Zero means none. */
  port: number;
  tags: string[];
  meta: Meta;
}

/** What an outside owner has declared for a host. */
export interface Pinned {
  meta: Meta;
  /** By service id. */
  services: Record<string, PinnedService>;
}

/** A null unpins its key. */
export type Changes = { [Kind in keyof Pinned]?: Record<string, Pinned[Kind][string] | null> };

export interface PinReport extends Pinned {
  name: string;
  /** The node that they are bound to. An external node may have no id. */
  node: { name: string; id: string | null } | null;
  /** `done` means that Consul was just read, and has them. */
  status: Status;
  reason: string | null;
}

/**
 * Another process may have read a pin just before it was unpinned, and write it after. So what was unpinned is
 * removed again for this long, which is more than such a write can take.
 */
const LINGER = MINUTE;

/** All that is kept for one host. */
export interface Pin extends Pinned {
  /** What it is bound to, as that was when first pinned. */
  node: CatalogNode;
  since: number;
  /** When each was unpinned, for as long as it is still to be removed. */
  unpinned: Record<keyof Pinned, Record<string, number>>;
  missingSince?: number;
}

/** How the node that has the name now stands to a pin. */
type Binding = 'bound' | 'missing' | 'replaced';

/** Without an ID, only the very same registration is known to be the same machine. */
export function isSameNode(one: CatalogNode, other: CatalogNode): boolean {
  if (one.ID !== '' || other.ID !== '') return one.ID === other.ID;
  return one.Address === other.Address && one.CreateIndex === other.CreateIndex;
}

export function bindingOf(pin: Pin, node: CatalogNode | undefined): Binding {
  if (!node) return 'missing';
  if (isSameNode(pin.node, node)) return 'bound';
  // A careless write from outside blanks the ID, until the agent's next sync says whose the node is.
  return node.ID === '' && pin.node.ID !== '' ? 'missing' : 'replaced';
}

/** Of a predecessor's pin, a new node inherits only the work to remove its services. */
export function boundTo(node: CatalogNode, old: Pin | undefined, now: number): Pin {
  if (old && isSameNode(old.node, node)) return old;
  const services = old ? ended(old, now).unpinned.services : {};
  return { node, since: now, meta: {}, services: {}, unpinned: { meta: {}, services } };
}

export function changed(pin: Pin, changes: Changes, now: number): Pin {
  const meta = merge(pin.meta, pin.unpinned.meta, changes.meta, now);
  const services = merge(pin.services, pin.unpinned.services, changes.services, now);
  return {
    ...pin,
    meta: meta.pinned,
    services: services.pinned,
    unpinned: { meta: meta.unpinned, services: services.unpinned },
  };
}

/** By way of maps, since `__proto__` is a valid key. What was never pinned is not sexton's to remove. */
function merge<T>(
  oldPinned: Record<string, T>,
  oldUnpinned: Record<string, number>,
  changes: Record<string, T | null> = {},
  now: number,
): { pinned: Record<string, T>; unpinned: Record<string, number> } {
  const pinned = new Map(Object.entries(oldPinned));
  const unpinned = new Map(Object.entries(oldUnpinned));
  for (const [key, value] of Object.entries(changes)) {
    if (value !== null) {
      pinned.set(key, value);
      unpinned.delete(key);
    } else if (pinned.delete(key)) {
      unpinned.set(key, now);
    }
  }
  return { pinned: Object.fromEntries(pinned), unpinned: Object.fromEntries(unpinned) };
}

export function ended(pin: Pin, now: number): Pin {
  const nulls = (pinned: object) => Object.fromEntries(Object.keys(pinned).map((key) => [key, null]));
  return changed(pin, { meta: nulls(pin.meta), services: nulls(pin.services) }, now);
}

/** What time and the node's fate make of a pin with which Consul agrees. It is the same object if they change nothing. */
export function aged(pin: Pin, binding: Binding, now: number, grace: number): Pin | undefined {
  const { missingSince, unpinned } = pin;
  if (isEmpty(pin) && isEmpty(unpinned)) return undefined;
  if (!isEmpty(pin)) {
    if (binding === 'replaced') return ended(pin, now);
    if (binding === 'missing' && missingSince === undefined) return { ...pin, missingSince: now };
    if (binding === 'missing' && now - (missingSince ?? now) >= grace) return ended(pin, now);
  }
  if (binding === 'bound' && missingSince !== undefined) return { ...pin, missingSince: undefined };

  const isRecent = ([, time]: [string, number]): boolean => now - time < LINGER;
  const [meta, services] = [Object.entries(unpinned.meta), Object.entries(unpinned.services)];
  if (meta.every(isRecent) && services.every(isRecent)) return pin;
  return {
    ...pin,
    unpinned: {
      meta: Object.fromEntries(meta.filter(isRecent)),
      services: Object.fromEntries(services.filter(isRecent)),
    },
  };
}

/** Whether time alone will change it. */
export function isAging(pin: Pin): boolean {
  return pin.missingSince !== undefined || !isEmpty(pin.unpinned) || isEmpty(pin);
}

export function isEmpty({ meta, services }: Record<keyof Pinned, object>): boolean {
  return sizeOf(meta) + sizeOf(services) === 0;
}

export function sizeOf(entries: object): number {
  return Object.keys(entries).length;
}
