import type { LivingMachine } from '../../contracts/inventory.js';
import { suspicionOf } from '../../model/fleet.js';
import { formatDuration, MINUTE } from '../../model/time.js';
import type { ListingEntry, StoredListing } from '../../store/listings.js';

/** What a list loses in several polls within this time, it loses at once. */
const WINDOW = 10 * MINUTE;

/** How a poll differs from the listing before it. */
interface Difference {
  /** New, or not as they were. */
  changed: ListingEntry[];
  gone: ListingEntry[];
}

interface Turnover {
  /** Set if most of the fleet has left or moved. */
  suspicion: string | undefined;
  /** What to store for the next poll, and the keys to drop. */
  updated: ListingEntry[];
  forgotten: string[];
}

/** Weighs one poll against the list before it, and together with the polls just before against the fleet of that time. */
export function turnoverOf(
  system: string,
  { machines, departed }: StoredListing,
  { changed, gone }: Difference,
  time: number,
): Turnover {
  const isRecent = (at: number | undefined): boolean => at !== undefined && at > time - WINDOW;
  const moved = new Set(changed.filter(([key, now]) => hasMoved(now, machines.get(key))).map(([key]) => key));

  const updated = new Map(gone.map(([key, machine]): ListingEntry => [key, { ...machine, leftAt: time }]));
  for (const [key, machine] of changed) {
    const { joinedAt, movedAt } = machines.get(key) ?? departed.get(key) ?? { joinedAt: time };
    updated.set(key, { ...machine, joinedAt, movedAt: moved.has(key) ? time : movedAt });
  }
  const expired = [...departed].filter(([key, { leftAt }]) => !isRecent(leftAt) && !updated.has(key));

  const fleet = new Map([...machines, ...departed, ...updated]);
  for (const [key] of expired) fleet.delete(key);
  // Short-lived machines come and go all day, and say nothing against the list.
  const lost = [...fleet.values()].filter(
    ({ joinedAt, leftAt, movedAt }) => !isRecent(joinedAt) && (isRecent(leftAt) || isRecent(movedAt)),
  );

  const what = `machines that ${system} listed vanished or changed their name or addresses`;
  const suspicion =
    suspicionOf(gone.length + moved.size, machines.size, `${what} at once`) ??
    suspicionOf(lost.length, fleet.size, `${what} within ${formatDuration(WINDOW)}`);
  return { suspicion, updated: [...updated], forgotten: expired.map(([key]) => key) };
}

/** Losing all addresses is no move: a machine does so as it shuts down, and no record follows. */
function hasMoved({ name, addresses }: LivingMachine, before: LivingMachine | undefined): boolean {
  if (before?.name === undefined) return false;
  return name !== before.name || (addresses.length > 0 && addresses.join() !== before.addresses.join());
}
