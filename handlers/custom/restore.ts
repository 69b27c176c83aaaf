import type { Entry, Host } from '../../src/contracts/custom.js';
import type { Plan, Removal } from '../../src/contracts/handler.js';
import { restoration } from '../plans.js';
import { readEntries } from './entries.js';
import { areSame, marksOf } from './ownership.js';
import { type EntryChange, titleOf } from './plan.js';

export function entriesIn(removals: Removal[]): Entry[] {
  return removals.flatMap(({ old }) => readEntries([old]));
}

/** What was removed and is not `present` comes back, unless the name has passed to another machine. */
export function planRestore(removed: Entry[], present: Entry[], host: Host): Plan<EntryChange> {
  const changes = removed
    .filter(({ key }) => !present.some((entry) => entry.key === key))
    .map((entry) => ({
      ...restoration({ key: entry.key, summary: `put back ${titleOf(entry)}` }),
      addresses: entry.addresses ?? [],
      entry,
      host,
    }));
  const successor = present.find((entry) => areSame(marksOf(entry), host) === false);
  return { changes, hold: successor && `a successor has the name: ${titleOf(successor)}` };
}
