import type { SaltApi } from './api.js';
import { exact, finger } from './calls.js';
import type { Fingerprints, KeyState } from './fingerprints.js';
import type { Queues } from './queues.js';
import { asMapping, asWheelResult, unexpected } from './values.js';

const STATE_OF_FOLDER = new Map<string, KeyState>([
  ['minions', 'accepted'],
  ['minions_pre', 'pending'],
  ['minions_rejected', 'rejected'],
  ['minions_denied', 'denied'],
]);

const FINGERPRINT = /^[0-9a-f]{2}(:[0-9a-f]{2})+$/;

/** The master tries every id as a glob on every key, and older Pythons keep only 256 globs compiled. */
const LIMITS = { size: 200, concurrency: 2 };

/** The master's minion keys. */
export class Keys {
  readonly #read: (id: string) => Promise<Fingerprints>;

  constructor(api: SaltApi, queues: Queues) {
    this.#read = queues.add(async (ids: string[]) => {
      const [value] = await api.run([finger([...new Set(ids)])]);
      const found = readFingerprints(value);
      return ids.map((id) => ({ ...found.get(id) }));
    }, LIMITS);
  }

  async of(id: string): Promise<Fingerprints> {
    return this.#read(exact(id));
  }
}

export function readFingerprints(value: unknown): Map<string, Fingerprints> {
  const found = new Map<string, Fingerprints>();
  for (const [folder, keys] of Object.entries(asWheelResult(value, 'key.finger'))) {
    // The master's own key pair, which an id such as master.pub matches.
    if (folder === 'local') continue;
    const state = STATE_OF_FOLDER.get(folder);
    if (!state) throw new Error('Salt answered key.finger with a key state that is not known');

    for (const [id, fingerprint] of Object.entries(asMapping(keys, 'key.finger'))) {
      if (typeof fingerprint !== 'string' || !FINGERPRINT.test(fingerprint)) {
        throw unexpected(fingerprint, 'key.finger', 'a fingerprint');
      }
      found.set(id, { ...found.get(id), [state]: fingerprint });
    }
  }
  return found;
}
