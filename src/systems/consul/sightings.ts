import { setImmediate as nextTurn } from 'node:timers/promises';
import { backoff, pause } from '../../async/waiting.js';
import type { PartContext } from '../../contracts/part-context.js';
import type { Sink } from '../../contracts/system.js';
import { messageOf } from '../../model/errors.js';
import type { IncomingEvent } from '../../model/events.js';
import { hostNameOf } from '../../model/names.js';
import { MINUTE, SECOND } from '../../model/time.js';
import { addressesOf, type CatalogNode, isPinHolder } from './objects.js';
import type { Rights } from './rights.js';
import type { NodeWatch } from './watch.js';
import { differenceOf } from './watch.js';

const LONGEST_BACKOFF = 10 * SECOND;

/** The roster can differ for reasons that no listing shows, such as a deletion that Consul refused. */
const COMPARE_WITH_ROSTER_EVERY = MINUTE;

/** It runs beside the watch, which so never waits for Redis. */
export async function reportNodes(
  watch: NodeWatch,
  reporter: NodeReporter,
  signal: AbortSignal,
): Promise<void> {
  let latest: CatalogNode[] | undefined;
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
    try {
      if (latest) await reporter.announce(latest);
      failures = 0;
      await pause(Number.POSITIVE_INFINITY, signal, news.signal);
    } catch (error) {
      reporter.partContext.log.warn({ cause: messageOf(error) }, "Consul's nodes could not be noted yet");
      await pause(backoff(++failures, LONGEST_BACKOFF), signal);
    }
  }
  unsubscribe();
}

/**
 * Teaches the ledger the ID and address of each node that is new or changed, and which nodes have left. The first
 * listing is announced whole: the roster has no addresses to compare it with, and equal sightings are one row.
 */
export class NodeReporter {
  private announced: CatalogNode[] = [];
  private comparedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly sink: Sink,
    private readonly rights: Rights,
    readonly partContext: PartContext,
  ) {}

  async announce(nodes: CatalogNode[]): Promise<void> {
    const { old, fresh } = differenceOf(this.announced, nodes);
    const before = this.machinesAmong(old);
    const after = this.machinesAmong(fresh);
    await this.tell(
      [...after.values()].filter((node) => !isAsBefore(node, before.get(node.Node))),
      [...before.keys()].filter((spelling) => !after.has(spelling)),
      // At the start every node is new, and the roster tells which of them have another ID than before.
      this.announced.length === 0
        ? await this.withOtherId()
        : (node) => node.ID !== before.get(node.Node)?.ID,
    );
    this.announced = nodes;

    const now = this.partContext.now();
    if (now - this.comparedAt < COMPARE_WITH_ROSTER_EVERY) return;
    await this.compareWithRoster(nodes);
    this.comparedAt = now;
  }

  private async compareWithRoster(nodes: CatalogNode[]): Promise<void> {
    const roster = await this.sink.roster(this.partContext.name);
    const listed = new Set(nodes.flatMap((node) => (isPinHolder(node) ? [] : node.Node)));
    await this.tell(
      [...this.machinesAmong(nodes.filter(({ Node }) => !roster.has(Node))).values()],
      [...roster.keys()].filter((spelling) => !listed.has(spelling)),
    );
  }

  /** By spelling. */
  private machinesAmong(nodes: CatalogNode[]): Map<string, CatalogNode> {
    const machines = nodes.filter((node) => !isPinHolder(node) && this.hostOf(node.Node) !== undefined);
    return new Map(machines.map((node) => [node.Node, node]));
  }

  private hostOf(spelling: string): string | undefined {
    return spelling === spelling.trim() ? hostNameOf(spelling, this.partContext.domain) : undefined;
  }

  private async withOtherId(): Promise<(node: CatalogNode) => boolean> {
    const roster = await this.sink.roster(this.partContext.name);
    return ({ Node, ID }) => (roster.get(Node)?.mark ?? ID) !== ID;
  }

  private async tell(
    seen: CatalogNode[],
    missing: string[],
    hasNewId?: (node: CatalogNode) => boolean,
  ): Promise<void> {
    await this.sink.announce(seen.map((node) => this.sightingOf(node, node.ID !== '' && hasNewId?.(node))));
    // A node that the token may no longer read is missing from the list too.
    const isGone = await Promise.all(
      missing.map((name) => this.rights.has({ resource: 'node', access: 'read', name })),
    );
    const gone = missing.filter((_, place) => isGone[place]);
    await this.sink.announce(gone.flatMap((spelling) => this.departureOf(spelling)));
  }

  private sightingOf(node: CatalogNode, hasNewId = false): IncomingEvent {
    return {
      ...(hasNewId && { mayShowRebuild: true }),
      type: 'node.seen',
      name: this.hostOf(node.Node),
      system: this.partContext.name,
      addresses: addressesOf(node),
      report: { spelling: node.Node, mark: node.ID || undefined, complete: true },
    };
  }

  /** A drop, which takes it off the roster and retires nobody. */
  private departureOf(spelling: string): IncomingEvent[] {
    const name = this.hostOf(spelling);
    if (name === undefined) return [];
    return [
      { type: 'node.deleted', name, system: this.partContext.name, addresses: [], report: { spelling } },
    ];
  }
}

function isAsBefore(node: CatalogNode, before: CatalogNode | undefined): boolean {
  return before?.ID === node.ID && addressesOf(before).join() === addressesOf(node).join();
}
