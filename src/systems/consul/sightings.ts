import { setImmediate as nextTurn } from 'node:timers/promises';
import { backoff, pause } from '../../async/waiting.js';
import type { Surroundings } from '../../contracts/settings.js';
import type { Sink } from '../../contracts/source.js';
import { messageOf } from '../../model/errors.js';
import type { Announcement } from '../../model/events.js';
import { hostNameOf } from '../../model/names.js';
import { SECOND } from '../../model/time.js';
import { addressesOf, type CatalogNode, isPinHolder } from './objects.js';
import type { NodeWatch } from './watch.js';

const LONGEST_BACKOFF = 10 * SECOND;

/**
 * Teaches the ledger the ID and address of each node that is new or changed. It runs beside the watch, which so
 * never waits for Redis. The first listing is announced whole: the roster has no addresses to compare it with,
 * and equal sightings are one row.
 */
export async function announceNodes(
  watch: NodeWatch,
  sink: Sink,
  surroundings: Surroundings,
  signal: AbortSignal,
): Promise<void> {
  let announced = new Map<string, CatalogNode>();
  let latest: CatalogNode[] = [];
  let news = new AbortController();
  let failures = 0;
  const unsubscribe = watch.subscribe(({ nodes }) => {
    latest = nodes;
    news.abort();
  });

  while (!signal.aborted) {
    // What the other subscribers have to send goes first.
    await nextTurn();
    news = new AbortController();
    const nodes = latest;
    const changed = nodes.filter((node) => !isAsBefore(node, announced.get(node.Node)));
    try {
      await sink.announce(changed.flatMap((node) => sightingOf(node, surroundings)));
      announced = new Map(nodes.map((node) => [node.Node, node]));
      failures = 0;
      await pause(Number.POSITIVE_INFINITY, signal, news.signal);
    } catch (error) {
      surroundings.log.warn({ cause: messageOf(error) }, "Consul's nodes could not be noted yet");
      await pause(backoff(++failures, LONGEST_BACKOFF), signal);
    }
  }
  unsubscribe();
}

function isAsBefore(node: CatalogNode, before: CatalogNode | undefined): boolean {
  if (before?.ID !== node.ID) return false;
  return before.ModifyIndex === node.ModifyIndex || addressesOf(before).join() === addressesOf(node).join();
}

function sightingOf(node: CatalogNode, { name: system, domain }: Surroundings): Announcement[] {
  const name = hostNameOf(node.Node, domain);
  if (name === undefined || node.Node !== node.Node.trim() || isPinHolder(node)) return [];
  const report = { spelling: node.Node, mark: node.ID || undefined, complete: true } as const;
  return [{ type: 'node.seen', name, system, addresses: addressesOf(node), report }];
}
