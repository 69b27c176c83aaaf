import { randomBytes } from 'node:crypto';

const PROCESS = randomBytes(5).toString('hex');
let latest = 0;
let sequence = 0;

/** A new event id. Ids sort in the order in which one process made them, which orders undated events of one instant. */
export function newEventId(now: number): string {
  if (now > latest) {
    latest = now;
    sequence = 0;
  }
  return `${latest.toString(36).padStart(9, '0')}${(sequence++).toString(36).padStart(5, '0')}${PROCESS}`;
}
