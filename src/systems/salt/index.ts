import Type, { type Static } from 'typebox';
import type { Finding } from '../../contracts/finding.js';
import { Parsed, Path, Secret, Section, type Surroundings } from '../../contracts/settings.js';
import type { System, SystemType } from '../../contracts/system.js';
import { InputError, quote } from '../../model/errors.js';
import { parseDuration } from '../../model/time.js';
import { BaseUrl } from '../http.js';
import { SaltApi } from './api.js';
import { Cache, type CacheEntry } from './cache.js';
import { checkMaster } from './check.js';
import type { Fingerprints } from './fingerprints.js';
import { Keys } from './keys.js';
import { Pings } from './pings.js';
import { Queues } from './queues.js';

export type { CacheEntry } from './cache.js';
export { type Fingerprints, fingerprintOf, type KeyState } from './fingerprints.js';

const DEFAULT_EAUTH = 'pam';
const DEFAULT_TIMEOUT = '30s';
const DEFAULT_POLL = '5m';

const PositiveDuration = Parsed('positive-time-span', (text) => {
  if (parseDuration(text) === 0) throw new InputError(`${quote(text)} must be above zero`);
});

const schema = Section({
  url: BaseUrl({ description: "Where salt-api's rest_cherrypy listens." }),
  username: Type.String({ minLength: 1, description: "An account under the master's external_auth." }),
  password: Secret({ description: "That account's password." }),
  eauth: Type.Optional(
    Type.String({ minLength: 1, default: DEFAULT_EAUTH, description: 'The backend that knows the account.' }),
  ),
  ca: Type.Optional(Path({ description: "A PEM file of the authority behind salt-api's certificate." })),
  timeout: Type.Optional(
    PositiveDuration({
      default: DEFAULT_TIMEOUT,
      description: 'How long one request may take. A ping has 3 s more, which it spends waiting for minions.',
    }),
  ),
  poll: Type.Optional(
    PositiveDuration({
      default: DEFAULT_POLL,
      description: "How often to compare the master's keys with the ledger, and to look for stale cache.",
    }),
  ),
});

export type SaltSettings = Static<typeof schema>;

/**
 * One Salt master, through salt-api's stock calls. Each method thinks of one minion, and concurrent calls share
 * requests. "Nothing" and "silent" are only ever what the master said in so many words: all else throws.
 */
export class Salt implements System {
  readonly api: SaltApi;
  readonly poll: number;
  readonly exclusively: Surroundings['exclusively'];
  readonly #cache: Cache;
  readonly #keys: Keys;
  readonly #pings: Pings;

  constructor(
    { eauth = DEFAULT_EAUTH, timeout = DEFAULT_TIMEOUT, poll = DEFAULT_POLL, ...settings }: SaltSettings,
    surroundings?: Pick<Surroundings, 'exclusively'>,
  ) {
    this.poll = parseDuration(poll);
    this.exclusively = (lock, work) => (surroundings ? surroundings.exclusively(lock, work) : work());
    const queues = new Queues();
    this.api = new SaltApi({ ...settings, eauth, timeout: parseDuration(timeout) });
    this.#cache = new Cache(this.api, queues);
    this.#keys = new Keys(this.api, queues);
    this.#pings = new Pings(this.api, queues);
  }

  /** What is cached for minions whose id is one of these spellings, in any case, with or without a key. */
  cached(spellings: string[]): Promise<CacheEntry[]> {
    return this.#cache.find(spellings);
  }

  /** Asks the master to forget what it cached for this minion. Only `cached` can tell that it did. */
  flush(entry: CacheEntry): Promise<void> {
    return this.#cache.flush(entry);
  }

  /** The addresses in the cached grains. Undefined if there are no grains, or the account may not read them. */
  cachedAddresses(entry: CacheEntry): Promise<string[] | undefined> {
    return this.#cache.addresses(entry);
  }

  /** The keys under exactly this id. */
  keys(id: string): Promise<Fingerprints> {
    return this.#keys.of(id);
  }

  /** Whether the minion answers a ping. One without an accepted key cannot, and is not asked. */
  async answers(id: string): Promise<boolean> {
    const { accepted } = await this.keys(id);
    return accepted !== undefined && this.#pings.answers(id);
  }

  check(): Promise<Finding[]> {
    return checkMaster(this.api);
  }

  close(): Promise<void> {
    return this.api.close();
  }
}

export const salt: SystemType<typeof schema> = {
  type: 'salt',
  schema,
  holdsKeys: true,
  create: (settings, surroundings) => new Salt(settings, surroundings),
};
