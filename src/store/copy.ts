import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:fs';
import { cp, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../model/errors.js';
import { mendTail } from './append-only.js';
import { UnfitStoreError } from './connection.js';
import { hasLoaded, INSTALL_REDIS, lastLines, REDIS_SERVER, socketFor } from './private-redis.js';

/** Where Redis 7 and Redis 6 keep their data. */
const DATA_FILES = ['appendonlydir', 'appendonly.aof'];

/**
 * Runs the server beside a watcher, which ends it and removes the folder as soon as descriptor 3 closes. That happens
 * however this process ends, so not even `kill -9` leaves a copy of the ledger behind.
 */
const WATCHED = '(read -r _ <&3; kill -9 $$; rm -rf -- "$0") & exec "$@"';
const NOT_FOUND = 127;

interface ReadableRedis {
  socket: string;
  hasData: boolean;
  close(): Promise<void>;
}

/**
 * The private Redis's data, for a command that only reads. A server that has outlived its sexton is used as it is.
 * Otherwise one is started on a copy, so that `dataDir` is neither locked nor changed, and `serve` can start meanwhile.
 */
export async function readPrivateRedis(
  dataDir: string,
  log: Logger,
  env: NodeJS.ProcessEnv,
): Promise<ReadableRedis> {
  try {
    const files = await dataFilesIn(dataDir);
    const socket = files.length > 0 ? await socketFor(dataDir) : undefined;
    if (socket && (await hasLoaded(socket))) return { socket, hasData: true, close: async () => {} };
    return await startOnCopy(dataDir, files, log, env);
  } catch (error) {
    throw new UnfitStoreError(`the ledger in ${dataDir} cannot be read: ${messageOf(error)}`);
  }
}

/** A folder that may not be read must not pass for an empty one. */
async function dataFilesIn(dataDir: string): Promise<string[]> {
  const found = DATA_FILES.map((name) =>
    stat(join(dataDir, name)).then(
      () => [name],
      (error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? [] : Promise.reject(error)),
    ),
  );
  return (await Promise.all(found)).flat();
}

async function startOnCopy(
  dataDir: string,
  files: string[],
  log: Logger,
  env: NodeJS.ProcessEnv,
): Promise<ReadableRedis> {
  const folder = await mkdtemp(join(tmpdir(), 'sexton-copy-'));
  try {
    // A link would lead the server back to the original.
    const how = { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE };
    for (const name of files) await cp(join(dataDir, name), join(folder, name), how);
    await mendTail(folder, log);
    return { ...(await launchIn(folder, env)), hasData: files.length > 0 };
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}

async function launchIn(folder: string, env: NodeJS.ProcessEnv): Promise<Omit<ReadableRedis, 'hasData'>> {
  const socket = await socketFor(folder);
  const logfile = join(folder, 'redis.log');
  const settings = { port: '0', unixsocket: socket, dir: folder, logfile, appendonly: 'yes', save: '' };
  const options = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  // Detached, so that Ctrl-C does not reach the watcher.
  const server = spawn('/bin/sh', ['-c', WATCHED, folder, REDIS_SERVER, ...options], {
    detached: true,
    env,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  await once(server, 'spawn');
  const lifeline = server.stdio[3] as Duplex;
  const ended = once(server, 'close');
  const close = async (): Promise<void> => {
    lifeline.end().resume();
    await ended;
  };

  while (!(await hasLoaded(socket))) {
    if (server.exitCode !== null || server.signalCode !== null) {
      const cause = server.exitCode === NOT_FOUND ? INSTALL_REDIS : await lastLines(logfile);
      await close();
      throw new Error(`${REDIS_SERVER} did not start: ${cause}`);
    }
    await sleep(10);
  }
  return { socket, close };
}
