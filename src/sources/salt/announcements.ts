import { PermanentError } from '../../contracts/faults.js';
import { InputError } from '../../model/errors.js';
import type { Announcement, Report } from '../../model/events.js';
import { parseHostName } from '../../model/names.js';
import { exact } from '../../systems/salt/calls.js';
import type { Reading } from './settings.js';

export interface Minion {
  /** As Salt spells it. */
  id: string;
  /** As the ledger does. */
  name: string;
}

type Details = Omit<Report, 'spelling'>;

/** Salt takes ids that are globs, paths or no host's name. Those are nobody to sexton. */
export function minionOf(id: unknown, { domain }: Reading): Minion | undefined {
  if (typeof id !== 'string') return undefined;
  try {
    return { id: exact(id), name: parseHostName(id, domain) };
  } catch (error) {
    if (error instanceof PermanentError || error instanceof InputError) return undefined;
    throw error;
  }
}

/** What every announcement starts from. The scope makes one event of what comes by both bus and reactor. */
export function about({ name }: Minion, { system }: Reading): Omit<Announcement, 'type'> {
  return { name, addresses: [], senderScope: `salt ${system}` };
}

export function sighting(minion: Minion, reading: Reading, details: Details = {}): Announcement {
  return { type: 'node.seen', ...reported(minion, reading, details) };
}

export function revocation(minion: Minion, reading: Reading, details: Details = {}): Announcement {
  const report = reported(minion, reading, details);
  return reading.authoritative
    ? { type: 'instance.destroyed', ...report, confirmWith: [reading.system] }
    : { type: 'key.revoked', ...report };
}

function reported(minion: Minion, reading: Reading, details: Details): Omit<Announcement, 'type'> {
  return { ...about(minion, reading), system: reading.system, report: { spelling: minion.id, ...details } };
}
