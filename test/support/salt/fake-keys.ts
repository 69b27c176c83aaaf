import { randomBytes } from 'node:crypto';
import type { KeyOptions } from '../../../scripts/lab/salt/master.js';
import { type Fingerprints, fingerprintOf, type KeyState } from '../../../src/systems/salt/index.js';
import type { FakeBus } from './fake-bus.js';

export interface FakeKeyOptions extends KeyOptions {
  fingerprint?: string;
}

export interface FakeKey {
  fingerprint: string;
  writtenAt: number;
}

/** The master's key folders. */
export class FakeKeys {
  /** How often the session key was rotated, which is once for each call that deletes. */
  rotations = 0;
  readonly byId = new Map<string, Map<KeyState, FakeKey>>();

  constructor(readonly bus: FakeBus) {}

  add(id: string, state: KeyState, { pub, fingerprint, writtenAt = Date.now() }: FakeKeyOptions = {}): void {
    const key = { fingerprint: fingerprint ?? (pub ? fingerprintOf(pub) : randomFingerprint()), writtenAt };
    this.byId.set(id, (this.byId.get(id) ?? new Map()).set(state, key));
  }

  of(id: string): Fingerprints {
    return Object.fromEntries([...(this.byId.get(id) ?? [])].map(([state, key]) => [state, key.fingerprint]));
  }

  accepted(): string[] {
    return [...this.byId].filter(([, keys]) => keys.has('accepted')).map(([id]) => id);
  }

  /** Fires one event for the file, if there was one. */
  delete(id: string, state: KeyState): void {
    const keys = this.byId.get(id);
    if (!keys?.delete(state)) return;
    if (keys.size === 0) this.byId.delete(id);
    this.bus.fire('salt/key', { result: true, act: 'delete', id });
  }

  rotate(): void {
    this.rotations++;
    this.bus.fire('key', { rotate_aes_key: true });
  }
}

export function randomFingerprint(): string {
  return randomBytes(32)
    .toString('hex')
    .replace(/..(?!$)/g, '$&:');
}
