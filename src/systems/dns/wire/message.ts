import { encodeName, readName } from './names.js';

const TYPES = {
  A: 1,
  NS: 2,
  CNAME: 5,
  SOA: 6,
  PTR: 12,
  HINFO: 13,
  MX: 15,
  TXT: 16,
  RP: 17,
  AFSDB: 18,
  AAAA: 28,
  LOC: 29,
  SRV: 33,
  NAPTR: 35,
  KX: 36,
  CERT: 37,
  DNAME: 39,
  SSHFP: 44,
  RRSIG: 46,
  NSEC: 47,
  DHCID: 49,
  TLSA: 52,
  SVCB: 64,
  HTTPS: 65,
  SPF: 99,
  TSIG: 250,
  AXFR: 252,
  ANY: 255,
  URI: 256,
  CAA: 257,
} as const;
const CLASSES = { IN: 1, NONE: 254, ANY: 255 } as const;
const OPCODES = { QUERY: 0, UPDATE: 5 } as const;
const FLAGS = { reply: 0x8000, authoritative: 0x0400, truncated: 0x0200, recursionDesired: 0x0100 } as const;
const RCODES = [
  'NOERROR',
  'FORMERR',
  'SERVFAIL',
  'NXDOMAIN',
  'NOTIMP',
  'REFUSED',
  'YXDOMAIN',
  'YXRRSET',
  'NXRRSET',
  'NOTAUTH',
  'NOTZONE',
] as const;
const HEADER_LENGTH = 12;
/** A record's type, class, TTL and length of data. */
const FIELDS_LENGTH = 10;
const NO_DATA = Buffer.alloc(0);

export type WireType = keyof typeof TYPES;
export type Rcode = (typeof RCODES)[number] | `RCODE${number}`;

const TYPE_NAMES = new Map<number, WireType>(
  Object.entries(TYPES).map(([name, code]) => [code, name as WireType]),
);

export interface Request {
  opcode: keyof typeof OPCODES;
  /** The question. An update asks for its zone's SOA. */
  name: string;
  type: WireType;
  recursionDesired?: boolean;
  prerequisites?: OutgoingRecord[];
  updates?: OutgoingRecord[];
}

/** In an update, the class says what the record is for: `IN` requires or adds a value, and `NONE` forbids or removes one. */
export interface OutgoingRecord {
  /** As `encodeName` gives it. */
  owner: Buffer;
  recordClass: keyof typeof CLASSES;
  type: WireType;
  data: Buffer;
  ttl: number;
}

export interface ResourceRecord {
  name: string;
  /** Undefined for a type that sexton has no use for. */
  type: WireType | undefined;
  ttl: number;
  /** Offsets into the message. The data stays there, as names in it may point to earlier ones. */
  start: number;
  dataStart: number;
  end: number;
}

export interface Reply {
  bytes: Buffer;
  rcode: Rcode;
  authoritative: boolean;
  /** If so, no records were read. */
  truncated: boolean;
  answers: ResourceRecord[];
  authorities: ResourceRecord[];
  additionals: ResourceRecord[];
}

export function uint16(...numbers: number[]): Buffer {
  const bytes = Buffer.allocUnsafe(2 * numbers.length);
  let offset = 0;
  for (const number of numbers) offset = bytes.writeUInt16BE(number, offset);
  return bytes;
}

export function recordOf(
  owner: Buffer,
  recordClass: keyof typeof CLASSES,
  type: WireType,
  data: Buffer = NO_DATA,
  ttl = 0,
): OutgoingRecord {
  return { owner, recordClass, type, data, ttl };
}

/** In bytes. */
export function sizeOf(records: OutgoingRecord[]): number {
  let size = 0;
  for (const { owner, data } of records) size += owner.length + FIELDS_LENGTH + data.length;
  return size;
}

/** Gives the offset after them. */
export function writeRecords(bytes: Buffer, start: number, records: OutgoingRecord[]): number {
  let offset = start;
  for (const { owner, recordClass, type, data, ttl } of records) {
    bytes.set(owner, offset);
    offset = bytes.writeUInt16BE(TYPES[type], offset + owner.length);
    offset = bytes.writeUInt16BE(CLASSES[recordClass], offset);
    offset = bytes.writeUInt32BE(ttl, offset);
    offset = bytes.writeUInt16BE(data.length, offset);
    if (data.length > 0) bytes.set(data, offset);
    offset += data.length;
  }
  return offset;
}

export function encodeRequest(id: number, request: Request): Buffer {
  const { opcode, name, type, recursionDesired, prerequisites = [], updates = [] } = request;
  const flags = (OPCODES[opcode] << 11) | (recursionDesired ? FLAGS.recursionDesired : 0);
  const question = encodeName(name);
  const recordsStart = HEADER_LENGTH + question.length + 4;
  const bytes = Buffer.allocUnsafe(recordsStart + sizeOf(prerequisites) + sizeOf(updates));

  let offset = 0;
  for (const field of [id, flags, 1, prerequisites.length, updates.length, 0])
    offset = bytes.writeUInt16BE(field, offset);
  bytes.set(question, offset);
  offset = bytes.writeUInt16BE(TYPES[type], offset + question.length);
  offset = bytes.writeUInt16BE(CLASSES.IN, offset);
  offset = writeRecords(bytes, offset, prerequisites);
  writeRecords(bytes, offset, updates);
  return bytes;
}

/** Undefined unless `bytes` are a well-formed reply to this very request. */
export function readReply(bytes: Buffer, id: number, request: Request): Reply | undefined {
  try {
    return read(bytes, id, request);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

function read(bytes: Buffer, id: number, request: Request): Reply | undefined {
  const flags = bytes.readUInt16BE(2);
  const opcode = (flags >> 11) & 0xf;
  if (bytes.readUInt16BE(0) !== id || !(flags & FLAGS.reply) || opcode !== OPCODES[request.opcode]) {
    return undefined;
  }
  const rcode = RCODES[flags & 0xf] ?? `RCODE${flags & 0xf}`;
  const truncated = Boolean(flags & FLAGS.truncated);

  let offset = HEADER_LENGTH;
  const questions = bytes.readUInt16BE(4);
  if (questions === 1) {
    const { name, end } = readName(bytes, offset);
    const typeAndClass = (TYPES[request.type] << 16) | CLASSES.IN;
    if (name !== request.name || bytes.readUInt32BE(end) !== typeAndClass) return undefined;
    offset = end + 4;
  } else {
    // Only a reply that carries no data may leave the question out, or a part of a transfer.
    const carriesData = request.opcode === 'QUERY' && !truncated && isAnswer(rcode);
    if (questions > 1 || (carriesData && request.type !== 'AXFR')) return undefined;
  }

  function readSection(countOffset: number): ResourceRecord[] {
    const records: ResourceRecord[] = [];
    const count = truncated ? 0 : bytes.readUInt16BE(countOffset);
    while (records.length < count) {
      const record = readRecord(bytes, offset);
      records.push(record);
      offset = record.end;
    }
    return records;
  }

  const answers = readSection(6);
  const authorities = readSection(8);
  const additionals = readSection(10);
  if (!truncated && offset !== bytes.length) return undefined;
  const authoritative = Boolean(flags & FLAGS.authoritative);
  return { bytes, rcode, authoritative, truncated, answers, authorities, additionals };
}

/** As RFC 3597 names a type that has no name here. */
export function unknownTypeOf(bytes: Buffer, { dataStart }: ResourceRecord): string {
  return `TYPE${bytes.readUInt16BE(dataStart - FIELDS_LENGTH)}`;
}

function readRecord(bytes: Buffer, start: number): ResourceRecord {
  const { name, end: fields } = readName(bytes, start);
  const dataStart = fields + FIELDS_LENGTH;
  return {
    name,
    type: TYPE_NAMES.get(bytes.readUInt16BE(fields)),
    ttl: bytes.readUInt32BE(fields + 4),
    start,
    dataStart,
    end: dataStart + bytes.readUInt16BE(fields + 8),
  };
}

/** Whether a query with this rcode was answered, if only with "there is nothing". */
export function isAnswer(rcode: Rcode): boolean {
  return rcode === 'NOERROR' || rcode === 'NXDOMAIN';
}
