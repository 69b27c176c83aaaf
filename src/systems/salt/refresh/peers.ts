import { setTimeout as sleep } from 'node:timers/promises';
import { type Deferred, deferred } from '../../../async/waiting.js';
import type { Salt } from '../index.js';
import { type RefreshOutcome, refresh } from './refresh.js';
import { acceptedMinions, matching } from './targets.js';
import { type MinionValues, wordsIn } from './values.js';

/** A minion that its peers should forget, or whose mine data has come or gone. */
export interface Departure {
  /** In lower case. */
  spellings: string[];
  /** Otherwise it was only dropped, and may be running. */
  isDead: boolean;
  /** Nothing is said against it. While it has an accepted key, it is a peer like any other. */
  mayStay?: boolean;
}

interface Peers {
  targets: string[];
  /** The pillar keys under which no departed minion may remain. */
  keys: string[];
  timeout: number;
}

export interface PeersOutcome extends RefreshOutcome {
  /** For each peer, the departed spellings that its pillar still has, each with the key that it is under. */
  remnants: Map<string, Map<string, string>>;
}

/** One proven refresh of the peers, for any number of departures. */
export async function refreshPeers(salt: Salt, peers: Peers, all: Departure[]): Promise<PeersOutcome> {
  const { targets, keys, timeout } = peers;
  const accepted = await acceptedMinions(salt);

  const present = new Set(accepted.map((id) => id.toLowerCase()));
  const departures = all.filter(
    ({ mayStay, spellings }) => !mayStay || !spellings.some((id) => present.has(id)),
  );

  // A dropped minion that still runs must forget the others like any peer.
  const absent = spellingsIn(departures.filter(({ isDead }) => isDead || all.length === 1));
  const ids = matching(targets, accepted).filter((id) => !absent.has(id.toLowerCase()));

  // An id with an accepted key has every right to be in a pillar.
  const sought = spellingsIn(departures);
  for (const id of present) sought.delete(id);

  const remnants: PeersOutcome['remnants'] = new Map();
  function inspect(values: MinionValues, peer: string): string | undefined {
    const found = new Map<string, string>();
    for (const key of keys) {
      for (const word of wordsIn(values[key])) if (sought.has(word)) found.set(word, key);
    }
    remnants.set(peer, found);
    return found.size > 0 ? 'its pillar still has a minion that is gone' : undefined;
  }

  return { ...(await refresh(salt, { what: 'pillar', ids, keys, inspect, timeout })), remnants };
}

function spellingsIn(departures: Departure[]): Set<string> {
  return new Set(departures.flatMap(({ spellings }) => spellings));
}

/** A steady trickle would put a round off for ever, so it waits this many times `settle` at most. */
const MOST_SETTLES = 15;

/**
 * Lets callers share rounds of costly work. A round starts once arrivals have paused for `settle` milliseconds
 * and the last round has ended. Nobody joins one that has started, so all of its work is done after they asked.
 */
export class Rounds<Item, Result> {
  private next: { items: Item[]; result: Deferred<Result> } | undefined;
  private lastArrival = 0;
  private lastRound: Promise<void> = Promise.resolve();

  constructor(
    private readonly run: (items: Item[]) => Promise<Result>,
    private readonly settle: number,
  ) {}

  join(item: Item): Promise<Result> {
    this.lastArrival = performance.now();
    this.next ??= this.open();
    this.next.items.push(item);
    return this.next.result.promise;
  }

  private open(): { items: Item[]; result: Deferred<Result> } {
    const items: Item[] = [];
    const result = deferred<Result>();
    const latest = performance.now() + MOST_SETTLES * this.settle;
    this.lastRound = this.lastRound
      .then(() => this.untilSettled(latest))
      .then(() => {
        this.next = undefined;
        return this.run(items);
      })
      .then(result.resolve, result.reject);
    return { items, result };
  }

  private async untilSettled(latest: number): Promise<void> {
    for (;;) {
      const wait = Math.min(this.lastArrival + this.settle, latest) - performance.now();
      if (wait <= 0) return;
      await sleep(wait);
    }
  }
}
