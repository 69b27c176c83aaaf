import { isClaim } from '../../model/events.js';
import { type HostRecord, statusOf } from '../../model/host.js';
import { undoingOf } from '../../model/undoing.js';
import type { JournalEntry } from '../../store/encoding.js';
import { removalsIn } from '../restore/removals.js';

/** Whether a restore has anything to take back, as far as the ledger shows. Only its dry run reads the systems. */
export function isRestorable(host: HostRecord, journal: JournalEntry[]): boolean {
  const losses = journal.filter((entry) => removalsIn(entry).length > 0);
  const undoing = undoingOf(host, losses, {});
  if (typeof undoing !== 'object') return false;
  // A restore that is still open needs no second one, but a retry at most.
  const restored = host.events
    .filter(isClaim)
    .filter((claim) => claim.restores && !['planned', 'skipped'].includes(statusOf(host, claim)))
    .flatMap(({ restores = [] }) => restores);
  return undoing.lives.length > 0 || undoing.claims.some(({ id }) => !restored.includes(id));
}
