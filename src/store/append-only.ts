import { type FileHandle, open, readFile, rm, stat, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { UnfitStoreError } from './connection.js';

const CHUNK = 2 ** 20;
const [CR, LF, ZERO, NINE, STAR, DOLLAR] = [0x0d, 0x0a, 0x30, 0x39, 0x2a, 0x24];
const NEXT_COMMAND = /\r\n\*\d+\r\n\$\d+\r\n[A-Za-z]+\r\n/;

/** What is read in place of an offset. */
const CUT_SHORT = -1;
const MALFORMED = -2;

export function whatToDoAboutDamage(dataDir: string): string {
  return (
    `Nothing was changed. Copy ${dataDir} aside, and then restore it from a backup, or run ` +
    '"redis-check-aof --fix" on the damaged file, which drops every event after the damage'
  );
}

/** The file that Redis appends to, if it has one yet. Since Redis 7, a manifest names it. */
async function currentFile(dataDir: string): Promise<{ path: string; size: number }> {
  const folder = join(dataDir, 'appendonlydir');
  const manifest = await readFile(join(folder, 'appendonly.aof.manifest'), 'utf8').catch(() => '');
  const name = [...manifest.matchAll(/^file (\S+) .*\btype i\b/gm)].at(-1)?.[1];
  const path = name === undefined ? join(dataDir, 'appendonly.aof') : join(folder, name);
  return { path, size: (await stat(path).catch(() => undefined))?.size ?? 0 };
}

/** Throws the system's own error if the file could not grow. Redis would start, and exit at its first write. */
export async function requireRoom(dataDir: string): Promise<void> {
  const { size } = await currentFile(dataDir);
  const path = join(dataDir, 'redis.room');
  const trial = await open(path, 'w');
  try {
    // At the same offset, to meet a limit on file size too. A full disk first shows as a short write.
    for (let written = 0; written < CHUNK; ) {
      written += (await trial.write(Buffer.alloc(CHUNK - written), 0, CHUNK - written, size + written))
        .bytesWritten;
    }
  } finally {
    await trial.close().finally(() => rm(path, { force: true }));
  }
}

/**
 * Cuts off a write that never ended, and so was never acknowledged, and refuses any other damage. Left to itself,
 * Redis will not start on the zeros of a power cut, and takes a wrong length in the middle of the file for its end,
 * cutting off all that follows. It does roll back a transaction that has lost its end.
 */
export async function mendTail(dataDir: string, log: Logger): Promise<void> {
  const { path, size } = await currentFile(dataDir);
  if (size === 0) return;
  const file = await open(path);
  const whole = await wholeLength(file, size).finally(() => file.close());
  if (whole === size) return;
  if (typeof whole !== 'number') {
    throw new UnfitStoreError(
      `${path} is damaged after byte ${whole.damagedAfter} of ${size}. ${whatToDoAboutDamage(dataDir)}`,
    );
  }
  await truncate(path, whole);
  log.warn({ file: path, bytes: size - whole }, 'cut an unfinished write off the append-only file');
}

/** How much of the file is whole commands, if no more than the start of one and zeros come after them. */
async function wholeLength(file: FileHandle, size: number): Promise<number | { damagedAfter: number }> {
  // Redis 6 starts the file with a snapshot, and only Redis can tell where that ends.
  if ((await readAt(file, 0, 5)).toString() === 'REDIS') return size;

  const written = await lengthWithoutZeros(file, size);
  let whole = 0;
  for (let span = CHUNK; ; ) {
    const isLast = whole + span >= written;
    const bytes = await readAt(file, whole, Math.min(span, written - whole));
    let offset = 0;
    let end = endOfCommand(bytes, 0);
    for (; end > 0; end = endOfCommand(bytes, offset)) offset = end;
    whole += offset;

    const hasSwallowedOthers = isLast && NEXT_COMMAND.test(bytes.toString('latin1', offset));
    if (end === MALFORMED || hasSwallowedOthers) return { damagedAfter: whole };
    if (isLast) return whole;
    if (offset === 0) span *= 2;
  }
}

async function lengthWithoutZeros(file: FileHandle, size: number): Promise<number> {
  for (let end = size; end > 0; end -= CHUNK) {
    const start = Math.max(end - CHUNK, 0);
    const last = (await readAt(file, start, end - start)).findLastIndex((byte) => byte !== 0);
    if (last >= 0) return start + last + 1;
  }
  return 0;
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** A command is the line `*COUNT`, and for each word the line `$LENGTH` and a line of that length. */
function endOfCommand(bytes: Buffer, start: number): number {
  let at = start;
  let isMalformed = false;

  function take(byte: number): void {
    if (at < bytes.length && bytes[at] !== byte) isMalformed = true;
    at++;
  }

  function takeNumber(sign: number): number {
    take(sign);
    let number = 0;
    for (let digit = bytes[at] ?? 0; digit >= ZERO && digit <= NINE; digit = bytes[++at] ?? 0) {
      number = number * 10 + digit - ZERO;
    }
    take(CR);
    take(LF);
    return number;
  }

  for (let words = takeNumber(STAR); words > 0 && !isMalformed && at <= bytes.length; words--) {
    const length = takeNumber(DOLLAR);
    at += length;
    take(CR);
    take(LF);
  }
  if (isMalformed) return MALFORMED;
  return at > bytes.length ? CUT_SHORT : at;
}
