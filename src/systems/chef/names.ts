import { PermanentError } from '../../contracts/faults.js';
import { quote } from '../../model/errors.js';

export type Kind = 'node' | 'client';

/** Chef signs paths as they are written, so a name is never encoded: it must be safe as it stands. */
export function isChefName(name: string): boolean {
  return /^[\w.:-]{1,255}$/.test(name) && name !== '.' && name !== '..';
}

export function checkName(name: string): string {
  if (isChefName(name)) return name;
  throw new PermanentError(
    `${quote(name)} is not a name in Chef: use letters, digits, "_", ".", ":" and "-"`,
  );
}

export function pathOf(kind: Kind, name: string): string {
  return `${kind}s/${checkName(name)}`;
}
