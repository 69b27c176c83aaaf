import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratchFolder } from '../support/config.js';

/** A deliberate bug: one piece of one built file, and what to put in its place. */
export interface Sabotage {
  file: string;
  find: string;
  replace: string;
}

/** Copies the built code, so that it can be broken, and a rebuild cannot change a run. Gives the copy's command. */
export function copyOfBuild(sabotage: Sabotage[]): string {
  const root = scratchFolder();
  for (const part of ['dist/src', 'dist/handlers', 'package.json']) {
    cpSync(part, join(root, part), { recursive: true });
  }
  symlinkSync(resolve('node_modules'), join(root, 'node_modules'));

  for (const { file, find, replace } of sabotage) {
    const path = join(root, 'dist', file);
    const pieces = readFileSync(path, 'utf8').split(find);
    if (pieces.length !== 2)
      throw new Error(`dist/${file} has "${find}" ${pieces.length - 1} times, not once`);
    writeFileSync(path, pieces.join(replace));
  }
  return join(root, 'dist/src/cli/main.js');
}
