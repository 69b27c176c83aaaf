import type { Removal } from '../../contracts/handler.js';
import type { JournalEntry } from '../../store/encoding.js';

export function removalsIn({ changes }: JournalEntry): Removal[] {
  return changes.filter(({ old }) => old !== null);
}

/** Of several removals with one key, the latest. */
export function removalsFor(events: string[], handler: string, journal: JournalEntry[]): Removal[] {
  const removals = journal
    .filter((entry) => entry.handler === handler && entry.events.some((id) => events.includes(id)))
    .toReversed()
    .flatMap(removalsIn);
  return [...new Map(removals.map((removal) => [removal.key, removal])).values()];
}
