import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { type FileHandle, mkdir, open, readFile, stat } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type Repeating, repeat } from '../async/waiting.js';
import { messageOf } from '../model/errors.js';
import { SECOND } from '../model/time.js';
import { mendTail, requireRoom, whatToDoAboutDamage } from './append-only.js';
import { CONNECTION_NAME, openRedis, UnfitStoreError } from './connection.js';

export const REDIS_SERVER = 'redis-server';
export const INSTALL_REDIS =
  'install it (apt-get install redis-server), or set "redis" to the URL of a server';
export const INSTALL_FLOCK =
  'install it (util-linux has it; on macOS, brew install flock) beside redis-server, or set "redis" to the URL of a server';

/** A unix socket's path must fit in about a hundred bytes. */
const LONGEST_SOCKET_PATH = 100;
const START_TIMEOUT = 15 * SECOND;
const ASK_AGAIN_AFTER = 100;
const OUT_OF_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];
const ABOUT_ITS_FILES = /append.only|\b(AOF|RDB)\b/i;

/**
 * A redis-server of sexton's own, under `dataDir`. It outlives a sexton that is killed, and the next one
 * takes it over. If it is killed itself, or exits on a full disk, it is started again as soon as it can be.
 */
export class PrivateRedis {
  private watch: Repeating | undefined;
  private lastObstacle: string | undefined;

  private constructor(
    readonly socket: string,
    private readonly dataDir: string,
    private readonly log: Logger,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  static async start(dataDir: string, log: Logger, env: NodeJS.ProcessEnv): Promise<PrivateRedis> {
    await mkdir(dataDir, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      throw new UnfitStoreError(`dataDir cannot be created: ${messageOf(error)}`);
    });
    const redis = new PrivateRedis(await socketFor(dataDir), dataDir, log, env);
    await redis.ensureRunning().catch((error: unknown) => {
      // Room may come back by itself, and until then senders are told to try again.
      if (isOutOfRoom(error)) return redis.report(error);
      throw error instanceof UnfitStoreError
        ? error
        : new UnfitStoreError(`dataDir cannot be used: ${messageOf(error)}`);
    });
    redis.watch = repeat(
      SECOND / 2,
      () => redis.ensureRunning(),
      (error) => redis.report(error),
    );
    return redis;
  }

  /** Shuts the server down, unless another sexton process is still using it. Close the store first. */
  async stop(): Promise<void> {
    await this.watch?.stop();
    const client = openRedis(this.socket, { retryStrategy: () => null, commandTimeout: 2 * SECOND });
    try {
      const clients = String(await client.client('LIST'));
      if (clients.includes(` name=${CONNECTION_NAME} `)) return;
      // The answer to SHUTDOWN is a closed connection.
      await client.shutdown().catch(() => {});
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, 'the private Redis could not be asked to stop');
    } finally {
      client.disconnect();
    }
  }

  /** Once for each cause, as the log may be on the disk that is full. */
  private report(error: unknown): void {
    const obstacle = isOutOfRoom(error)
      ? `there is no room in ${this.dataDir}: ${messageOf(error)}`
      : messageOf(error);
    if (obstacle !== this.lastObstacle)
      this.log.error({ error: obstacle }, 'the private Redis cannot be restarted');
    this.lastObstacle = obstacle;
  }

  /** Two servers on one append-only file would ruin it. So a server inherits the lock, and has it for as long as it lives. */
  private async ensureRunning(): Promise<void> {
    if (await isListening(this.socket)) return;
    const lock = await open(join(this.dataDir, 'redis.lock'), 'a', 0o600);
    try {
      if (await this.isOursToStart(lock)) await this.launch(lock);
    } finally {
      await lock.close();
    }
  }

  /** Waits until it has the lock, or another's server listens. */
  private async isOursToStart(lock: FileHandle): Promise<boolean> {
    const deadline = performance.now() + START_TIMEOUT;
    while (performance.now() < deadline) {
      const isLocked = await tryLock(lock, this.env).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOENT') throw error;
        throw new UnfitStoreError(`${FLOCK} cannot be run (${messageOf(error)}): ${INSTALL_FLOCK}`);
      });
      if (await isListening(this.socket)) return false;
      if (isLocked) return true;
      await sleep(ASK_AGAIN_AFTER);
    }
    throw new UnfitStoreError(
      `another process has locked ${this.dataDir}, and no Redis listens on ${this.socket}: end the one that redis.pid names`,
    );
  }

  private async launch(lock: FileHandle): Promise<void> {
    await requireRoom(this.dataDir);
    await mendTail(this.dataDir, this.log);

    const logFile = join(this.dataDir, 'redis.log');
    const settings = {
      port: '0',
      unixsocket: this.socket,
      unixsocketperm: '600',
      dir: this.dataDir,
      pidfile: join(this.dataDir, 'redis.pid'),
      logfile: logFile,
      appendonly: 'yes',
      appendfsync: 'always',
      save: '',
      // By default Redis would fork to rewrite its file in the middle of a burst of 15,000.
      'auto-aof-rewrite-min-size': '128mb',
      'maxmemory-policy': 'noeviction',
      // These keep a host's few events, and its journal, in Redis's compact encoding.
      'hash-max-ziplist-value': '1024',
      'zset-max-ziplist-value': '2048',
    };
    const options = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
    // Detached, so that Ctrl-C reaches sexton alone and work in flight can still be recorded.
    const server = spawn(REDIS_SERVER, options, {
      detached: true,
      env: this.env,
      stdio: ['ignore', 'ignore', 'ignore', lock.fd],
    });
    await once(server, 'spawn').catch((error: unknown) => {
      throw new UnfitStoreError(`${REDIS_SERVER} cannot be run (${messageOf(error)}): ${INSTALL_REDIS}`);
    });
    server.unref();

    const deadline = performance.now() + START_TIMEOUT;
    // It listens before it reads its files, and only then finds out that it cannot.
    while (!(await hasLoaded(this.socket))) {
      const hasEnded = server.exitCode !== null || server.signalCode !== null;
      const isLate = performance.now() > deadline;
      if (isLate && (await isListening(this.socket))) break;
      if (hasEnded || isLate) {
        const cause = await lastLines(logFile);
        const advice =
          server.exitCode && ABOUT_ITS_FILES.test(cause) ? `. ${whatToDoAboutDamage(this.dataDir)}` : '';
        throw new UnfitStoreError(`${REDIS_SERVER} did not start in ${this.dataDir}: ${cause}${advice}`);
      }
      await sleep(10);
    }
    this.lastObstacle = undefined;
    this.log.info({ dataDir: this.dataDir, redisPid: server.pid }, 'started the private Redis');
  }
}

export async function socketFor(dataDir: string): Promise<string> {
  const beside = join(dataDir, 'redis.sock');
  if (Buffer.byteLength(beside) <= LONGEST_SOCKET_PATH) return beside;

  const folder = join(tmpdir(), `sexton-${createHash('sha256').update(dataDir).digest('hex').slice(0, 16)}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if ((await stat(folder)).uid !== process.getuid?.()) {
    throw new UnfitStoreError(`${folder} belongs to another user: remove it, or use a shorter dataDir`);
  }
  return join(folder, 'redis.sock');
}

/** A server that is loading, busy or suspended still listens, and must not get a twin. */
function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path);
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
    socket.once('error', (error: NodeJS.ErrnoException) => {
      resolve(error.code !== 'ENOENT' && error.code !== 'ECONNREFUSED');
    });
  });
}

export function hasLoaded(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path).setTimeout(SECOND, () => socket.destroy());
    socket.once('data', (reply) => {
      resolve(reply.toString().startsWith('+PONG'));
      socket.destroy();
    });
    socket.on('error', () => {}).once('close', () => resolve(false));
    socket.write('PING\r\n');
  });
}

function isOutOfRoom(error: unknown): boolean {
  return OUT_OF_ROOM.includes((error as NodeJS.ErrnoException).code ?? '');
}

export async function lastLines(file: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch(() => 'it wrote no log');
  return text.trim().split('\n').slice(-2).join(' ');
}

/** Node has no call for flock(2), and an addon would not load on every platform that Redis runs on. */
export const FLOCK = 'flock';

/**
 * Locks an open file, unless someone else has it locked. The lock belongs to the open file: it passes to a child
 * that inherits it, and the kernel releases it when the last of them closes it or dies.
 */
async function tryLock(file: FileHandle, env: NodeJS.ProcessEnv): Promise<boolean> {
  const flock = spawn(FLOCK, ['-n', '3'], { env, stdio: ['ignore', 'ignore', 'pipe', file.fd] });
  const [[code], complaint] = await Promise.all([once(flock, 'close'), flock.stderr && text(flock.stderr)]);
  if (code !== 0 && complaint) throw new Error(complaint.trim());
  return code === 0;
}
