import type { ResourceRecordSet } from '@aws-sdk/client-route-53';
import { batched } from '../../../async/batch.js';
import { LARGEST_PAGE, type Page, type Route53Api } from './api.js';
import { inListingOrder, liesBetween, readName } from './names.js';

/** Enough for one name. */
const SMALL_PAGE = 20;

/** The sets that are stored at each name that was asked about. */
export type Stored = Map<string, ResourceRecordSet[]>;

export type Read = (names: string[]) => Promise<Stored>;

/**
 * Reads names from one hosted zone. Route 53 can only list from a position, so it starts a page at the first name,
 * answers every name that the page spans, and jumps to the next that is left. That takes no more requests than there
 * are names, and about as many as the zone has pages at worst.
 */
export function zoneReader(api: Route53Api, zoneId: string): Read {
  async function readAll(names: string[]): Promise<Stored> {
    const stored: Stored = new Map();
    let wanted = inListingOrder(names);
    for (let [start] = wanted; start !== undefined; [start] = wanted) {
      const { sets, next } = await readPast(start, wanted.length > 1 ? LARGEST_PAGE : SMALL_PAGE);
      const listed = byName(sets);
      for (const name of wanted) {
        const isSpanned = name === start || listed.has(name) || liesBetween(name, start, next);
        if (isSpanned && name !== next) stored.set(name, listed.get(name) ?? []);
      }
      wanted = wanted.filter((name) => !stored.has(name));
    }
    return stored;
  }

  /** One page, or as many as the sets of `start` fill. */
  async function readPast(start: string, pageSize: number): Promise<Page> {
    const whole: Page = { sets: [], next: undefined };
    for await (const { sets, next } of api.pages(zoneId, start, pageSize)) {
      whole.sets.push(...sets);
      whole.next = next;
      if (next !== start) break;
    }
    return whole;
  }

  return batched<string[], Stored>(async (asks) => Array(asks.length).fill(await readAll(asks.flat())), {
    size: Number.POSITIVE_INFINITY,
    concurrency: 1,
  });
}

function byName(sets: ResourceRecordSet[]): Stored {
  const stored: Stored = new Map();
  for (const set of sets) {
    const name = readName(set.Name ?? '');
    stored.set(name, [...(stored.get(name) ?? []), set]);
  }
  return stored;
}
