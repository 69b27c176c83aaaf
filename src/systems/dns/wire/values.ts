import { isIPv4, isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';
import { PermanentError } from '../../../contracts/faults.js';
import { quote } from '../../../model/errors.js';
import type { RecordType } from '../provider.js';
import type { Reply, ResourceRecord } from './message.js';
import { encodeName, readName } from './names.js';

export type ValueType = RecordType | 'CNAME';

const FINGERPRINT = /^(\d{1,3}) (\d{1,3})(?: ((?:[0-9a-f]{2}){1,1024}))?$/;

export function encodeValue(type: ValueType, value: string): Buffer {
  if (type === 'PTR' || type === 'CNAME') return encodeName(value);
  const data = type === 'SSHFP' ? encodeFingerprint(value) : encodeAddress(type, value);
  if (!data) throw new PermanentError(`${quote(value)} is not a value for a record of type ${type}`);
  return data;
}

function encodeAddress(type: 'A' | 'AAAA', value: string): Buffer | undefined {
  if (type === 'A') return isIPv4(value) ? Buffer.from(value.split('.').map(Number)) : undefined;
  // A scope or a dotted tail is never in a value's one spelling, and ipaddr.js would reinterpret it.
  return isIPv6(value) && !/[%.]/.test(value) ? Buffer.from(ipaddr.parse(value).toByteArray()) : undefined;
}

function encodeFingerprint(value: string): Buffer | undefined {
  const [, algorithm, hashType, hex = ''] = FINGERPRINT.exec(value) ?? [];
  const head = [Number(algorithm), Number(hashType)];
  return head.every((byte) => byte <= 255) ? Buffer.from([...head, ...Buffer.from(hex, 'hex')]) : undefined;
}

/** The answers of one type that belong to `name` itself, and not to where its alias leads. */
export function answersAt(reply: Reply, name: string, type: ValueType): { value: string; ttl: number }[] {
  return reply.answers
    .filter((record) => record.name === name && record.type === type)
    .map((record) => ({ value: readValue(reply.bytes, record), ttl: record.ttl }));
}

export function readValue(message: Buffer, { name, type, dataStart, end }: ResourceRecord): string {
  const data = message.subarray(dataStart, end);
  if (type === 'A' && data.length === 4) return data.join('.');
  // Not `parseAddress`: it would spell ::ffff:192.0.2.1 as the A record's value.
  if (type === 'AAAA' && data.length === 16) return new ipaddr.IPv6([...data]).toRFC5952String();
  if (type === 'SSHFP' && data.length >= 2) return `${data[0]} ${data[1]} ${data.toString('hex', 2)}`.trim();
  if (type === 'PTR' || type === 'CNAME' || type === 'NS' || type === 'DNAME') {
    try {
      const target = readName(message, dataStart);
      if (target.end === end) return target.name;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
  throw new Error(`the ${type} record of ${name} is malformed`);
}
