import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Finding } from '../contracts/finding.js';
import { messageOf } from '../model/errors.js';
import { SECOND } from '../model/time.js';
import { openRedis } from './connection.js';
import { inspectRedis, type Tolerance } from './inspection.js';
import { INSTALL_REDIS, REDIS_SERVER } from './private-redis.js';

export async function checkRedisAt(url: string, tolerance: Tolerance): Promise<Finding[]> {
  const { host } = new URL(url);
  // By default, ioredis keeps the process alive for 2 s after it closes a connection that never opened.
  const client = openRedis(url, {
    retryStrategy: () => null,
    commandTimeout: 3 * SECOND,
    disconnectTimeout: 0,
  });
  let cause: unknown;
  client.on('error', (error) => {
    cause ??= error;
  });
  try {
    await client.eval('return 1', 0);
    return [
      { level: 'ok', message: `${host} answers, and runs scripts` },
      ...(await inspectRedis(client, tolerance)),
    ];
  } catch (error) {
    const fix = 'check the host, port and password in "redis", and that the account may run scripts';
    return [{ level: 'error', message: `${host} cannot be used: ${messageOf(cause ?? error)}`, fix }];
  } finally {
    client.disconnect();
  }
}

export async function checkPrivateRedis(dataDir: string): Promise<Finding[]> {
  return [await checkProgram(), checkFolder(dataDir)];
}

async function checkProgram(): Promise<Finding> {
  try {
    const { stdout } = await promisify(execFile)(REDIS_SERVER, ['--version'], { timeout: 5 * SECOND });
    return { level: 'ok', message: `${REDIS_SERVER} ${/v=(\S+)/.exec(stdout)?.[1] ?? ''} is installed` };
  } catch (error) {
    return {
      level: 'error',
      message: `${REDIS_SERVER} cannot be run: ${messageOf(error)}`,
      fix: INSTALL_REDIS,
    };
  }
}

function checkFolder(dataDir: string): Finding {
  let nearest = dataDir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder`);
    accessSync(nearest, constants.W_OK);
    return { level: 'ok', message: `its data can be kept in ${dataDir}` };
  } catch (error) {
    const fix = 'set dataDir to a folder that this user may write to';
    return { level: 'error', message: `dataDir cannot be written to: ${messageOf(error)}`, fix };
  }
}
