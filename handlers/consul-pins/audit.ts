import { isMapping } from '../../src/model/json.js';
import type { Consul } from '../../src/systems/consul/index.js';
import {
  type CatalogNode,
  isCatalogNode,
  isService,
  listOf,
  PINNED_FOR,
  type Service,
} from '../../src/systems/consul/objects.js';
import { isAmong } from './operations.js';
import type { Pin } from './pin.js';

const ONLY_HOLDERS = `filter=${encodeURIComponent(`"${PINNED_FOR}" in Node.Meta`)}`;

const areInstances = listOf(
  (value): value is { Node: CatalogNode; Service: Service } =>
    isMapping(value) && isCatalogNode(value.Node) && isService(value.Service),
);

/**
 * The hosts whose services are not as pinned. The watch on the nodes hears nothing of services, so they are asked
 * for: one request for each name, however many hosts have it.
 */
export async function hostsAmiss(pins: [host: string, pin: Pin][], consul: Consul): Promise<string[]> {
  const pinned = pins.flatMap(([, { services }]) => Object.values(services));
  const present = new Map<string | undefined, Service[]>();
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
