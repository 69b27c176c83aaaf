import { hash } from 'node:crypto';

export type KeyState = 'accepted' | 'pending' | 'rejected' | 'denied';

/** The SHA-256 fingerprint of each key that the master holds under one id. */
export type Fingerprints = Partial<Record<KeyState, string>>;

/** As `salt-key -f` shows it: SHA-256 over the lines between BEGIN and END, each with its newline. */
export function fingerprintOf(pem: string): string {
  const lines = pem.split(/\r?\n/).filter((line) => line.trim() !== '');
  const body = lines.slice(1, -1).map((line) => `${line}\n`);
  return hash('sha256', body.join('')).replace(/..(?!$)/g, '$&:');
}
