import { randomBytes } from 'node:crypto';
import { PermanentError } from '../../../contracts/faults.js';
import { quote } from '../../../model/errors.js';
import { isWithin } from '../../../model/names.js';
import type { Edit, RecordType } from '../provider.js';
import { encodeRecord } from '../wire/message.js';
import { requirePlainName } from '../wire/names.js';
import { encodeValue, type ValueType } from '../wire/values.js';

const LONGEST_TTL = 2 ** 31 - 1;

/** Values that no machine has. */
const IMPROBABLE: Record<RecordType, string> = {
  A: '192.0.2.0',
  AAAA: '2001:db8::',
  PTR: 'sexton-check.invalid',
  SSHFP: `4 2 ${'0'.repeat(64)}`,
};

/** One name's share of an UPDATE message. It is encoded before it joins a batch, so bad input fails alone. */
export interface NameUpdate {
  name: string;
  prerequisites: Buffer[];
  updates: Buffer[];
}

export function requireNameInZone(name: string, zone: string): void {
  requirePlainName(zone);
  requirePlainName(name);
  if (!isWithin(name, zone)) throw new PermanentError(`${name} is not in the zone ${zone}`);
}

/** The prerequisite that exactly these values are stored at the name. With none: that the set is absent. */
export function holdsExactly(name: string, type: ValueType, values: string[]): Buffer[] {
  if (values.length === 0) return [encodeRecord(name, 'NONE', type)];
  return [...new Set(values)].map((value) => encodeRecord(name, 'IN', type, encodeValue(type, value)));
}

/** Deletes by value only: that can never take a record that a successor has written meanwhile. */
export function encodeEdits(zone: string, name: string, edits: Edit[]): NameUpdate {
  requireNameInZone(name, zone);
  if (name === zone) throw new PermanentError(`${name} is the apex of its zone, which is never edited`);
  if (new Set(edits.map(({ type }) => type)).size < edits.length) {
    throw new PermanentError(`${name} was given two edits of one type`);
  }

  const adding = edits.filter(({ add }) => add.length > 0);
  const prerequisites = adding.flatMap(({ type, before }) => holdsExactly(name, type, before));
  // Beside an alias, a server drops an addition and still answers NOERROR.
  if (adding.length > 0) prerequisites.push(...holdsExactly(name, 'CNAME', []));

  const updates = edits.flatMap((edit) => [...removals(name, edit), ...additions(name, edit)]);
  return { name, prerequisites, updates };
}

/** An update that must pass the server's policy for `type`, and changes nothing: it deletes what is not there. */
export function encodeRehearsal(zone: string, type: RecordType): NameUpdate {
  const name = `sexton-check-${randomBytes(8).toString('hex')}.${zone}`;
  const data = encodeValue(type, IMPROBABLE[type]);
  const updates = [encodeRecord(name, 'NONE', type, data)];
  // BIND lets any key delete an absent PTR. Adding it first does meet the policy, and the two cancel out.
  if (type === 'PTR') updates.unshift(encodeRecord(name, 'IN', type, data));
  return { name, prerequisites: [], updates };
}

function removals(name: string, { type, remove }: Edit): Buffer[] {
  return remove.map((value) => encodeRecord(name, 'NONE', type, encodeValue(type, value)));
}

function additions(name: string, { type, add, ttl }: Edit): Buffer[] {
  return add.map((value) => {
    if (!Number.isInteger(ttl) || ttl < 0 || ttl > LONGEST_TTL) {
      throw new PermanentError(`${quote(ttl)} is not a TTL: use whole seconds from 0 to ${LONGEST_TTL}`);
    }
    return encodeRecord(name, 'IN', type, encodeValue(type, value), ttl);
  });
}
