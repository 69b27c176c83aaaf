import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { backoff, pause } from '../../async/waiting.js';
import { messageOf, PermanentError } from '../../model/errors.js';
import { MINUTE, SECOND } from '../../model/time.js';
import type { ConsulApi, ConsulCall } from './api.js';
import { nodesIn } from './catalog.js';
import type { CatalogNode } from './objects.js';

/** Also how long a connection that died in silence goes unnoticed. Consul adds up to a sixteenth. */
const WAIT = MINUTE;
const LONGEST_BACKOFF = 10 * SECOND;

/** The token bucket: this many queries at once, and then one for each interval. */
const BURST = 10;
const QUERY_INTERVAL = 50;

export interface NodeListing {
  /** All that the token sees. Before taking a missing node for gone, ask `catalog.node`. */
  nodes: CatalogNode[];
  /** By `performance.now()`. */
  receivedAt: number;
  /** It aborts when this process stops watching, and is the same object until then. */
  watching: AbortSignal;
}

/** It must not wait for anything, nor change the listing. */
export type NodeSubscriber = (listing: NodeListing) => void;

/** One blocking query on all nodes. Only the process that runs it has listings to hand out. */
export class NodeWatch {
  private readonly subscribers = new Set<NodeSubscriber>();

  constructor(
    private readonly api: ConsulApi,
    private readonly log: Logger,
  ) {}

  /** A listing comes at the start, at each change, and about once a minute. Returns the way to unsubscribe. */
  subscribe(subscriber: NodeSubscriber): () => void {
    this.subscribers.add(subscriber);
    return () => void this.subscribers.delete(subscriber);
  }

  /** `noteOutcome` hears of each query, with its error if it failed. */
  async run(signal: AbortSignal, noteOutcome?: (error?: unknown) => void): Promise<void> {
    const takeToken = tokenBucket(signal);
    let index = 0;
    let failures = 0;
    while (!signal.aborted) {
      try {
        await takeToken();
        index = await this.awaitChange(index, signal);
        failures = 0;
        noteOutcome?.();
        // Until then the connection still counts as busy, and the next query would open a second.
        await nextTurn();
      } catch (error) {
        if (signal.aborted) return;
        noteOutcome?.(error);
        const level = error instanceof PermanentError ? 'error' : 'warn';
        this.log[level]({ cause: messageOf(error) }, "Consul's nodes cannot be watched");
        // What answers next may be another cluster, or one that was restored.
        index = 0;
        await pause(backoff(++failures, LONGEST_BACKOFF), signal);
      }
    }
  }

  /** Gives the index to wait on next. */
  private async awaitChange(index: number, signal: AbortSignal): Promise<number> {
    const path = `/v1/catalog/nodes?index=${index}&wait=${WAIT / SECOND}s`;
    const call: ConsulCall = { method: 'GET', path, wait: WAIT + WAIT / 16, signal };
    const reply = await this.api.send(call);
    const receivedAt = performance.now();
    const nodes = nodesIn(call, reply);
    const next = Number(reply.headers['x-consul-index']);
    if (!Number.isSafeInteger(next)) throw new Error('the list of nodes came without an X-Consul-Index');

    this.publish({ nodes, receivedAt, watching: signal });
    return next < index ? 0 : Math.max(next, 1);
  }

  private publish(listing: NodeListing): void {
    for (const subscriber of this.subscribers) {
      try {
        subscriber(listing);
      } catch (error) {
        this.log.error({ err: error }, "a reader of Consul's nodes failed");
      }
    }
  }
}

/** What differs between two listings. A node that has changed is in both parts, as it was and as it is. */
export function differenceOf(
  before: CatalogNode[],
  after: CatalogNode[],
): { old: CatalogNode[]; fresh: CatalogNode[] } {
  const old = new Map(before.map((node) => [node.Node, node]));
  const fresh: CatalogNode[] = [];
  for (const node of after) {
    if (isUnchanged(old.get(node.Node), node)) old.delete(node.Node);
    else fresh.push(node);
  }
  return { old: [...old.values()], fresh };
}

/** The index alone will not do, since a cluster that was restored or made anew counts the same numbers again. */
function isUnchanged(before: CatalogNode | undefined, after: CatalogNode): boolean {
  return before?.ModifyIndex === after.ModifyIndex && isDeepStrictEqual(before, after);
}

/** A rare change is seen at once, and a catalog that never rests does not make the watch spin. */
function tokenBucket(signal: AbortSignal): () => Promise<void> {
  let fullAt = 0;
  return () => {
    const now = performance.now();
    fullAt = Math.max(fullAt, now) + QUERY_INTERVAL;
    return pause(fullAt - now - BURST * QUERY_INTERVAL, signal);
  };
}
