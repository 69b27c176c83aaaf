import type { Note } from '../../src/contracts/handler.js';
import type { KeyEntry, KeyState } from '../../src/systems/salt/index.js';

export interface Key {
  id: string;
  state: KeyState;
  fingerprint: string;
}

export function keysOf({ id, keys }: KeyEntry): Key[] {
  return Object.entries(keys).map(([state, fingerprint]) => ({ id, state: state as KeyState, fingerprint }));
}

export function leftover(key: Key, why: string): Note {
  return { key: keyOf(key), summary: `${describe(key)}: ${why}` };
}

export function keyOf({ id, state, fingerprint }: Key): string {
  return `key ${id} ${state} ${fingerprint}`;
}

export function describe({ id, state, fingerprint }: Key): string {
  return `the ${state} key of ${id} (${fingerprint.slice(0, 11)})`;
}
