import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { InputError, messageOf } from '../model/errors.js';

/** A file, or standard input for `-`. */
export function readInput(file: string): Promise<Buffer> {
  if (file === '-') return buffer(process.stdin);
  return readFile(file).catch((error: unknown) => {
    throw new InputError(`cannot read ${file}: ${messageOf(error)}`);
  });
}
