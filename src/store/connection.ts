import { readFileSync } from 'node:fs';
import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from 'pino';
import { messageOf } from '../model/errors.js';
import { SECOND } from '../model/time.js';
import { type Texts, toEntries } from './encoding.js';
import { PREFIX } from './keys.js';

/** Redis cannot be used now. What was asked of it may or may not have happened. */
export class StoreUnavailableError extends Error {
  override name = 'StoreUnavailableError';
}

/** Redis answers, but must not be used as it is. */
export class UnfitStoreError extends StoreUnavailableError {
  override name = 'UnfitStoreError';
}

/** Lets a process see whether others share its Redis. */
export const CONNECTION_NAME = 'sexton-store';

const COMMAND_TIMEOUT = 10 * SECOND;

const SCRIPTS = [
  'append',
  'beat',
  'read',
  'revisions',
  'sighted',
  'names',
  'begin',
  'renew',
  'record',
  'overdue',
  'hasten',
  'losses',
  'decide',
  'tidy',
  'lock',
  'turn',
  'replace',
  'vitals',
  'notice',
  'outage',
  'look',
  'dismiss',
  'addresses',
  'audit',
  'backfill',
  'outlook',
] as const;

export type ScriptName = (typeof SCRIPTS)[number];

/** What stands between `common` and a script. */
const INCLUDES: Partial<Record<ScriptName, string[]>> = {
  append: ['brake', 'echoes'],
  record: ['brake', 'echoes', 'leftovers'],
  outlook: ['pretend', 'brake'],
  look: ['leftovers'],
  dismiss: ['leftovers'],
};

type ScriptCommands = Record<
  `sexton_${ScriptName}`,
  (prefix: string, input: Buffer, texts: Buffer) => Promise<unknown>
>;

/** A URL or the path of a unix socket; or a URL with what else it takes to get there. */
export type RedisAddress = string | { url: string; options: RedisOptions };

/** Opens a client that reconnects for ever. */
export function openRedis(address: RedisAddress, options: RedisOptions = {}): Redis {
  const target = typeof address === 'string' ? { url: address, options: {} } : address;
  const client = new Redis(target.url, {
    ...target.options,
    retryStrategy: (attempt) => Math.min(attempt * 50, 500),
    connectTimeout: 3 * SECOND,
    // Follows a failover that has made this server a replica.
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
    ...options,
  });
  // Every client fails alike in an outage, and `Connection` reports it once for all of them.
  client.on('error', () => {});
  return client;
}

/** A command fails at once while Redis is away, and is never sent twice: the caller decides what to repeat. */
const FAIL_FAST: RedisOptions = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  commandTimeout: COMMAND_TIMEOUT,
  socketTimeout: COMMAND_TIMEOUT,
};

/** The store's link to Redis. Nothing passes until `admit` has accepted the server, after each reconnection too. */
export class Connection {
  /** Changes with each reconnection, after which the server may be another. */
  generation = 0;
  private readonly client: Redis;
  private admission: Promise<void> | undefined;
  private lastError: string | undefined;

  constructor(
    readonly address: RedisAddress,
    private readonly admit: (client: Redis) => Promise<void>,
    log: Logger,
    connectionName = CONNECTION_NAME,
  ) {
    this.client = openRedis(address, { ...FAIL_FAST, connectionName });
    for (const name of SCRIPTS) {
      const lua = ['common', ...(INCLUDES[name] ?? []), name].map(readScript).join('\n');
      this.client.defineCommand(`sexton_${name}`, { numberOfKeys: 1, lua });
    }

    this.client.on('error', (error: Error) => {
      if (this.lastError === undefined) log.error({ error: messageOf(error) }, 'Redis is away');
      this.lastError = messageOf(error);
    });
    this.client.on('close', () => this.generation++);
    this.client.on('ready', () => {
      if (this.lastError !== undefined) log.info('Redis is back');
      this.lastError = undefined;
      this.admission = undefined;
    });
  }

  /** Resolves when the first attempt to connect has ended, either way. */
  firstAttempt(): Promise<void> {
    return new Promise((resolve) => {
      if (this.client.status === 'ready' || this.lastError !== undefined) resolve();
      this.client.once('ready', resolve).once('close', resolve);
    });
  }

  async use<T>(work: (client: Redis) => Promise<T>): Promise<T> {
    if (this.client.status !== 'ready') {
      throw new StoreUnavailableError(`Redis is away: ${this.lastError ?? 'not connected'}`);
    }
    try {
      this.admission ??= this.admit(this.client).catch((error: unknown) => {
        this.admission = undefined;
        throw error;
      });
      await this.admission;
      return await work(this.client);
    } catch (error) {
      if (error instanceof StoreUnavailableError) throw error;
      // The cause is left behind, as ioredis hangs the command's arguments on it.
      throw new StoreUnavailableError(`Redis failed: ${messageOf(error)}`);
    }
  }

  /** Each script's head says what it takes and gives. */
  run<Output>(script: ScriptName, input: object, texts?: Texts): Promise<Output> {
    return this.use((client) => {
      const commands = client as Redis & ScriptCommands;
      // ioredis keeps these until the answer comes. As text, a burst's batches would fill the heap.
      const payload = Buffer.from(JSON.stringify(input));
      const lines = Buffer.from(texts?.toString() ?? '');
      return commands[`sexton_${script}`](PREFIX, payload, lines) as Promise<Output>;
    });
  }

  /** The fields go as one array, since there may be more than a call takes arguments. */
  async valuesOf(hash: string, fields: string[]): Promise<(string | null)[]> {
    if (fields.length === 0) return [];
    return (await this.use((redis) => redis.call('HMGET', [hash, ...fields]))) as (string | null)[];
  }

  /** In pieces, so that a large hash does not hold Redis up. */
  async scanHash(hash: string): Promise<[string, string][]> {
    const entries: [string, string][] = [];
    for await (const page of this.pagesOfHash(hash)) entries.push(...page);
    return entries;
  }

  async *pagesOfHash(hash: string): AsyncGenerator<[string, string][]> {
    let cursor = '0';
    do {
      const [next, flat] = await this.use((redis) => redis.hscan(hash, cursor, 'COUNT', 1000));
      yield toEntries(flat);
      cursor = next;
    } while (cursor !== '0');
  }

  /** What follows `prefix` in each key that starts with it, in pieces. One may come twice. */
  async *keysAfter(prefix: string): AsyncGenerator<string[]> {
    let cursor = '0';
    do {
      const [next, found] = await this.use((redis) =>
        redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', 5000),
      );
      yield found.map((key) => key.slice(prefix.length));
      cursor = next;
    } while (cursor !== '0');
  }

  close(): void {
    this.client.disconnect();
  }
}

function readScript(name: string): string {
  return readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');
}
