import { readFileSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { messageOf } from '../model/errors.js';
import { type RedisAddress, UnfitStoreError } from './connection.js';
import { type SentinelSettings, Sentinels } from './sentinels.js';

/** Paths of PEM files. */
interface TlsFiles {
  ca?: string;
  cert?: string;
  key?: string;
}

export interface Directions {
  waitForReplicas?: number;
  sentinel?: SentinelSettings;
  redisTls?: TlsFiles;
}

export interface Location {
  address: RedisAddress;
  sentinels: Sentinels | undefined;
}

/** Without `redis` these would be passed over, and the private Redis taken for a replicated one. */
export function assertFitsPrivateRedis(directions: Directions): void {
  const key = (['sentinel', 'redisTls', 'waitForReplicas'] as const).find((name) => directions[name]);
  if (key) throw new UnfitStoreError(`${key} is set, and needs a URL in "redis"`);
}

/** How to reach an operator's Redis. With sentinels, which the caller must close, the URL's host is the master's name. */
export async function locateRedis(
  url: string,
  { sentinel, redisTls }: Directions,
  log: Logger,
): Promise<Location> {
  const { protocol, hostname } = new URL(url);
  const isSecure = protocol === 'rediss:';
  if (redisTls && !isSecure)
    throw new UnfitStoreError(
      'redisTls is set, and "redis" is no rediss:// URL, so nothing would be encrypted',
    );

  const tls = isSecure ? readTls(redisTls ?? {}) : undefined;
  const sentinels = sentinel && (await Sentinels.follow(sentinel, hostname, tls, log));
  return { address: { url, options: { tls, Connector: sentinels?.connector() } }, sentinels };
}

function readTls(files: TlsFiles): ConnectionOptions {
  try {
    if ((files.cert === undefined) !== (files.key === undefined)) throw new Error('cert and key go together');
    const [ca, cert, key] = [files.ca, files.cert, files.key].map((path) => path && readFileSync(path));
    return { secureContext: createSecureContext({ ca, cert, key }) };
  } catch (error) {
    throw new UnfitStoreError(`redisTls cannot be used: ${messageOf(error)}`);
  }
}
