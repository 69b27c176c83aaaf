import { randomBytes } from 'node:crypto';
import { PermanentError, quote } from '../../../model/errors.js';
import { distinct, flatMap } from '../../../model/lists.js';
import { isWithin } from '../../../model/names.js';
import type { CheckedType, Edit, RecordType } from '../provider.js';
import { isOpaque, SAMPLES } from '../record-types.js';
import { type OutgoingRecord, recordOf } from '../wire/message.js';
import { encodeName, requirePlainName, withoutWildcards } from '../wire/names.js';
import { encodeValue } from '../wire/values.js';

const LONGEST_TTL = 2 ** 31 - 1;

/** One name's share of an UPDATE message. It is encoded before it joins a batch, so bad input fails alone. */
export interface NameUpdate {
  name: string;
  prerequisites: OutgoingRecord[];
  updates: OutgoingRecord[];
}

export function requireNameInZone(name: string, zone: string): void {
  requirePlainName(zone);
  requirePlainName(name.startsWith('*.') ? name.slice(2) : name);
  if (!isWithin(name, zone)) throw new PermanentError(`${name} is not in the zone ${zone}`);
}

/** The prerequisite that exactly these values are stored at the name. With none: that the set is absent. */
export function holdsExactly(owner: Buffer, type: RecordType, values: string[]): OutgoingRecord[] {
  if (values.length === 0) return [recordOf(owner, 'NONE', type)];
  return distinct(values).map((value) => recordOf(owner, 'IN', type, encodeValue(type, value)));
}

/** Deletes by value only: that can never take a record that a successor has written meanwhile. */
export function encodeEdits(zone: string, name: string, edits: Edit[]): NameUpdate {
  requireNameInZone(name, zone);
  if (name === zone && !edits.every(isSafeAtApex)) {
    throw new PermanentError(`${name} is the apex of its zone, which is never edited as a host's name is`);
  }
  if (distinct(edits.map(({ type }) => type)).length < edits.length) {
    throw new PermanentError(`${name} was given two edits of one type`);
  }

  const spelling = withoutWildcards(name);
  const owner = encodeName(spelling);
  const adding = edits.filter(({ add }) => add.length > 0);
  const prerequisites = flatMap(edits.filter(needsGuard), ({ type, before }) =>
    holdsExactly(owner, type, before),
  );
  // A server drops an addition beside an alias, or an alias beside anything, and still answers NOERROR.
  if (adding.length > 0) {
    const isAlias = adding.some(({ type }) => type === 'CNAME');
    prerequisites.push(recordOf(owner, 'NONE', isAlias ? 'ANY' : 'CNAME'));
  }

  const updates = flatMap(edits, (edit) => removals(owner, edit).concat(additions(owner, edit)));
  return { name: spelling, prerequisites, updates };
}

/** For providers with an API: what is no valid DNS update is none there either. False if there is nothing to do. */
export function checkEdits(zone: string, name: string, edits: Edit[]): boolean {
  const blank = { before: [], remove: [], add: [] };
  encodeEdits(
    zone,
    name,
    edits.map((edit) => (isOpaque(edit.type) ? { ...edit, ...blank } : edit)),
  );
  return edits.some(({ remove, add }) => remove.length > 0 || add.length > 0);
}

/** Whether the edit may be made only while its set is as it was read. */
export function needsGuard({ add, isGuarded = false }: Edit): boolean {
  return isGuarded || add.length > 0;
}

/** Only a leftover goes from an apex or comes back to it, and those edits are guarded. */
function isSafeAtApex({ type, isGuarded = false }: Edit): boolean {
  return isGuarded && type !== 'CNAME';
}

/** An update that must pass the server's policy for `type`, and changes nothing: it deletes what is not there. */
export function encodeTrialUpdate(zone: string, type: CheckedType): NameUpdate {
  const name = `sexton-check-${randomBytes(8).toString('hex')}.${zone}`;
  const data = encodeValue(type, SAMPLES[type]);
  const owner = encodeName(name);
  const updates = [recordOf(owner, 'NONE', type, data)];
  // BIND lets any key delete an absent PTR or SRV. Adding it first does meet the policy, and the two cancel out.
  if (type === 'PTR' || type === 'SRV') updates.unshift(recordOf(owner, 'IN', type, data));
  return { name, prerequisites: [], updates };
}

function removals(owner: Buffer, { type, remove }: Edit): OutgoingRecord[] {
  return remove.map((value) => recordOf(owner, 'NONE', type, encodeValue(type, value)));
}

function additions(owner: Buffer, { type, add, ttl }: Edit): OutgoingRecord[] {
  return add.map((value) => {
    if (!Number.isInteger(ttl) || ttl < 0 || ttl > LONGEST_TTL) {
      throw new PermanentError(`${quote(ttl)} is not a TTL: use whole seconds from 0 to ${LONGEST_TTL}`);
    }
    return recordOf(owner, 'IN', type, encodeValue(type, value), ttl);
  });
}
