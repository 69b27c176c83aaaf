import { readFileSync, statSync } from 'node:fs';
import { messageOf } from '../model/errors.js';
import { decodeText } from '../model/text.js';

const LARGEST_KILOBYTES = 64;

/** A file's text, without the line ends that `echo` and editors add. No error repeats what it holds. */
export function readSecretFile(path: string): string {
  let secret: string;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > LARGEST_KILOBYTES * 1024) throw new Error(`it is larger than ${LARGEST_KILOBYTES} KB`);
    secret = decodeText(readFileSync(path)).replace(/[\r\n]+$/, '');
  } catch (error) {
    throw new Error(`${path} cannot be read: ${causeOf(error)}`);
  }
  if (secret.trim() === '') throw new Error(`${path} is empty`);
  return secret;
}

/**
 * Whether the original has been written since this process got its copy. A reload would otherwise seem to replace
 * a secret, and go on with the old one. Only the times are compared, as the original may be root's alone.
 */
export function isOutdatedCopy(copy: string, original: string): boolean {
  try {
    return statSync(original).ctimeMs > Math.max(statSync(copy).ctimeMs, performance.timeOrigin);
  } catch {
    return false;
  }
}

export function causeOf(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return 'there is no such file';
  return code === 'EACCES' ? 'this user may not read it' : messageOf(error);
}
