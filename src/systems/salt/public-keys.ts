import { exact } from './calls.js';
import type { KeyEntry } from './entries.js';
import { fingerprintOf } from './fingerprints.js';
import type { Runner } from './runner/runner.js';

/** A few bursts, and some 5 MB. */
const MOST_REMEMBERED = 10_000;

/**
 * The public keys behind fingerprints, which the journal needs before a deletion.
 *
 * The wheel's `key.print` is quicker than a runner, but needs another right, and for a burst it would have to send
 * every key on the master. So the runner reads them while the minions are being pinged, which takes ten times as long,
 * and they are remembered until the plan. That is safe, because a fingerprint's key never changes.
 */
export class PublicKeys {
  readonly #runner: Runner;
  readonly #remembered = new Map<string, string>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  async of({ id, keys }: KeyEntry): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    for (const fingerprint of Object.values(keys)) {
      const pem = this.#remembered.get(fingerprint);
      if (pem === undefined) return this.#read(id);
      found.set(fingerprint, pem);
    }
    return found;
  }

  async #read(id: string): Promise<Map<string, string>> {
    const seen = await this.#runner.lookAtPublicKeys([exact(id)]);
    const pems = seen?.find((each) => each.id === id)?.publicKeys ?? [];
    const found = new Map(pems.map((pem) => [fingerprintOf(pem), pem]));
    if (this.#remembered.size >= MOST_REMEMBERED) this.#remembered.clear();
    for (const [fingerprint, pem] of found) this.#remembered.set(fingerprint, pem);
    return found;
  }
}
