import type { Listed, Sink } from '../../contracts/system.js';
import type { IncomingEvent } from '../../model/events.js';
import { sightingId } from '../../model/ids.js';
import { chunksOf } from '../../model/lists.js';
import { type Clock, DAY } from '../../model/time.js';
import type { Chef } from '../../systems/chef/index.js';
import type { ChefNodeFacts } from '../../systems/chef/nodes.js';
import { isOutdated, vanishedFrom } from '../roster.js';
import { type ChefSourceOptions, deletion, type NodeName, nodeNameOf, nodeSighting } from './events.js';

const AWAIT_FIRST_RUN_FOR = DAY;

/** The pause between two readings of a node that has not run, as a share of how long it has been awaited. */
const PAUSE_SHARE = 0.1;

/** Each node's key takes a request. A round that fails keeps what it has learned, in pieces of this size. */
const NODES_AT_ONCE = 2000;

/** The last reading of a node that has no mark. */
interface LastRead {
  time: number;
  sightingId: string;
  hasRun: boolean;
}

/** Announces how Chef's node list differs from the ledger's roster. A quiet fleet costs one request a round. */
export class NodeComparison {
  /** It only spares requests. The roster's empty marks say what is awaited, and they outlast a restart. */
  private readonly lastReads = new Map<string, LastRead>();

  constructor(
    private readonly chef: Pick<Chef, 'nodeNames' | 'describe' | 'fingerprints'>,
    private readonly options: ChefSourceOptions,
    private readonly sink: Sink,
    private readonly now: Clock = Date.now,
    /** A node that was last read before this was read without its client's key. */
    private readonly keysReadSince = 0,
  ) {}

  async run(): Promise<void> {
    const { chef, options, sink } = this;
    const roster = await sink.roster(options.system);
    const names = await chef.nodeNames();

    const deletions = vanishedFrom(roster, new Set(names), `nodes on ${options.system}`).flatMap(
      ({ suspicion, ...report }) => {
        const node = nodeNameOf(report.spelling, options);
        return node ? [{ suspicion, ...deletion(node, options, report) }] : [];
      },
    );
    if (deletions.length > 0) await sink.announce(deletions);

    const now = this.now();
    for (const spelling of this.lastReads.keys()) {
      if (!isAwaited(roster.get(spelling), now)) this.lastReads.delete(spelling);
    }
    const unread = names
      .filter((spelling) => this.needsReading(spelling, roster.get(spelling), now))
      .flatMap((spelling) => nodeNameOf(spelling, options) ?? []);
    if (unread.length === 0) return;
    const described = await chef.describe(unread.map(({ spelling }) => spelling));
    const factsByName = new Map(described.map((facts) => [facts.name, facts]));
    for (const nodes of chunksOf(unread, NODES_AT_ONCE)) await this.learn(nodes, factsByName, roster, now);
  }

  private needsReading(spelling: string, listed: Listed | undefined, now: number): boolean {
    if (!listed || isOutdated(listed, now)) return true;
    if (!isAwaited(listed, now)) return listed.time < this.keysReadSince;
    const last = this.lastReads.get(spelling);
    return !last || (!last.hasRun && now - last.time >= (last.time - listed.time) * PAUSE_SHARE);
  }

  private async learn(
    nodes: NodeName[],
    factsByName: Map<string, ChefNodeFacts>,
    roster: Map<string, Listed>,
    now: number,
  ): Promise<void> {
    // Only a run shows that the client of its name is the node's.
    const ran = nodes
      .map(({ spelling }) => spelling)
      .filter((name) => factsByName.get(name)?.lastRun !== undefined);
    const keys = ran.length > 0 ? await this.chef.fingerprints(ran) : undefined;
    const sightings = nodes.map((node) => {
      const facts = factsByName.get(node.spelling);
      return { node, facts, seen: this.sighting(node, facts, keys?.get(node.spelling)) };
    });

    const news = sightings.filter(
      ({ node, seen }) => !isAwaited(roster.get(node.spelling), now) || this.hasChanged(node, seen),
    );
    if (news.length > 0) await this.sink.announce(news.map(({ seen }) => seen));

    for (const { node, facts, seen } of sightings.filter(({ facts }) => facts?.guid === undefined)) {
      const hasRun = facts?.lastRun !== undefined;
      this.lastReads.set(node.spelling, { time: now, sightingId: sightingId(seen), hasRun });
    }
  }

  /** To announce it again unchanged would start its day afresh. A bare name is never news of a listed node. */
  private hasChanged(node: NodeName, seen: IncomingEvent): boolean {
    const known = [sightingId(this.sighting(node)), this.lastReads.get(node.spelling)?.sightingId];
    return !known.includes(sightingId(seen));
  }

  private sighting(node: NodeName, facts?: ChefNodeFacts, credential?: string): IncomingEvent {
    return nodeSighting(node, this.options, facts ?? {}, { credential, complete: true });
  }
}

/** A node is created before its first run, which gives it its mark, and search may lag behind both. */
function isAwaited(listed: Listed | undefined, now: number): boolean {
  return listed?.mark === '' && now - listed.time < AWAIT_FIRST_RUN_FOR;
}
