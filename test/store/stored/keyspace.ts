import type { Redis } from 'ioredis';

/** A key as commands read it, so that no Redis version's file format is involved. */
interface StoredKey {
  type: string;
  value: unknown;
  /** What was left of its life, in milliseconds. It starts afresh when the key is loaded. */
  ttl?: number;
}

export type Keyspace = Record<string, StoredKey>;

const TYPES = {
  string: {
    read: (redis: Redis, key: string) => redis.get(key),
    write: (redis: Redis, key: string, value: string) => redis.set(key, value),
  },
  hash: {
    read: (redis: Redis, key: string) => redis.hgetall(key),
    write: (redis: Redis, key: string, fields: object) => redis.hset(key, fields),
  },
  list: {
    read: (redis: Redis, key: string) => redis.lrange(key, 0, -1),
    write: (redis: Redis, key: string, items: string[]) => redis.rpush(key, ...items),
  },
  set: {
    read: (redis: Redis, key: string) => redis.smembers(key),
    write: (redis: Redis, key: string, members: string[]) => redis.sadd(key, members),
  },
  zset: {
    read: async (redis: Redis, key: string) => (await redis.zrange(key, 0, -1, 'WITHSCORES')).flat(),
    // Members come before their scores, and must be given after them.
    write: (redis: Redis, key: string, flat: string[]) => redis.zadd(key, ...flat.toReversed()),
  },
  stream: {
    read: (redis: Redis, key: string) => redis.xrange(key, '-', '+'),
    write: (redis: Redis, key: string, entries: [string, string[]][]) =>
      Promise.all(entries.map(([id, fields]) => redis.xadd(key, id, ...fields))),
  },
};

export async function readKeyspace(redis: Redis): Promise<Keyspace> {
  const keyspace: Keyspace = {};
  for (const key of (await redis.keys('*')).sort()) {
    const [type, ttl] = await Promise.all([redis.type(key), redis.pttl(key)]);
    keyspace[key] = { type, ttl: ttl > 0 ? ttl : undefined, value: await TYPES[type].read(redis, key) };
  }
  return keyspace;
}

export async function loadKeyspace(redis: Redis, keyspace: Keyspace) {
  const loading = Object.entries(keyspace).map(async ([key, { type, value, ttl }]) => {
    await TYPES[type].write(redis, key, value);
    if (ttl) await redis.pexpire(key, ttl);
  });
  await Promise.all(loading);
}
