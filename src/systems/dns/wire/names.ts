import { PermanentError, quote } from '../../../model/errors.js';

// Wider than a host name: classless reverse zones (RFC 2317) have labels such as "64/26".
const PLAIN_NAME = /^[a-z0-9_/-]{1,63}(?:\.[a-z0-9_/-]{1,63})*$/;
const ESCAPE = /\\([01]\d\d|2[0-4]\d|25[0-5])/g;
const WILDCARD_AS_READ = /(?<=^|\.)\\042(?=\.|$)/g;
const WILDCARD = /(?<=^|\.)\*(?=\.|$)/g;
const LONGEST_NAME = 253;
const POINTER = 0xc0;
const DOT = 0x2e;

export const ROOT_NAME = '.';

export function requirePlainName(name: string): void {
  if (name.length <= LONGEST_NAME && PLAIN_NAME.test(name)) return;
  throw new PermanentError(
    `${quote(name)} is not a DNS name: use up to ${LONGEST_NAME} characters, in labels of 1 to 63 ` +
      'lower-case letters, digits, "-", "_" or "/"',
  );
}

/** Spells a label that is one `*` as a zone file does. `readName` escapes it. */
export function withWildcards(name: string): string {
  return name.includes('\\') ? name.replace(WILDCARD_AS_READ, '*') : name;
}

/** The other way. */
export function withoutWildcards(name: string): string {
  return name.includes('*') ? name.replace(WILDCARD, '\\042') : name;
}

/** Takes a plain name, or whatever `readName` gave. */
export function encodeName(name: string): Buffer {
  if (name === ROOT_NAME) return Buffer.alloc(1);
  if (name.includes('\\')) return encodeOddName(name);
  requirePlainName(name);

  // Each label's length goes where the dot before it was.
  const bytes = Buffer.allocUnsafe(name.length + 2);
  let start = 0;
  for (let at = 0; at <= name.length; at++) {
    const code = at < name.length ? name.charCodeAt(at) : DOT;
    bytes[at + 1] = code;
    if (code !== DOT) continue;
    bytes[start] = at - start;
    start = at + 1;
  }
  bytes[start] = 0;
  return bytes;
}

function encodeOddName(name: string): Buffer {
  requirePlainName(name.replace(ESCAPE, '_'));
  const labels = name.split('.').map(unescaped);
  const text = labels.map((label) => String.fromCharCode(label.length) + label).join('');
  return Buffer.from(`${text}\0`, 'latin1');
}

/**
 * Reads a name in lower case. A label may hold any byte, even a dot. Those that are not plain become `\DDD`,
 * as in a zone file, so that an odd name is never taken for another one and can be written back.
 */
export function readName(message: Buffer, start: number): { name: string; end: number } {
  let written = 0;
  let offset = start;
  let earliest = start;
  let size = 0;
  let end: number | undefined;

  for (let length = message.readUInt8(offset); length > 0; length = message.readUInt8(offset)) {
    if (length >= POINTER) {
      end ??= offset + 2;
      offset = message.readUInt16BE(offset) & 0x3fff;
      if (offset >= earliest) throw new RangeError('a compressed name does not point backwards');
      earliest = offset;
    } else {
      size += 1 + length;
      if (length > 63 || size > 1 + LONGEST_NAME) throw new RangeError('a name is too long');
      if (written > 0) spelling[written++] = DOT;
      written = spellLabel(message, offset + 1, length, written);
      offset += 1 + length;
    }
  }
  return { name: spelling.toString('latin1', 0, written) || ROOT_NAME, end: end ?? offset + 1 };
}

/** How each byte is spelt in a label. */
const SPELLINGS = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return /[\w/-]/.test(character) ? character.toLowerCase() : `\\${String(byte).padStart(3, '0')}`;
});

/** The name that is being read. To add to a string a character at a time would make garbage for each. */
const spelling = Buffer.alloc(4 * (LONGEST_NAME + 1));

/** Gives how much of `spelling` is written after it. */
function spellLabel(message: Buffer, start: number, length: number, before: number): number {
  let written = before;
  for (let at = start; at < start + length; at++) {
    const text = SPELLINGS[message[at] ?? 0] ?? '';
    for (let index = 0; index < text.length; index++) spelling[written++] = text.charCodeAt(index);
  }
  return written;
}

function unescaped(label: string): string {
  return label.replace(ESCAPE, (_, code) => String.fromCharCode(Number(code)));
}
