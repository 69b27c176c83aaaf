import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { shared } from '../async/batch.js';
import type { Config } from '../config/load.js';
import { parseListen } from '../config/remote.js';
import { readKeyPair } from '../config/tls.js';
import { loginRecords } from '../http/failed-logins.js';
import { listen } from '../http/server.js';
import { type Clock, SECOND } from '../model/time.js';
import { Reloader } from './reloader.js';
import { Closers, type Role, type ServiceSetup, STOP_GRACE } from './setup.js';
import { openStore, reachRedis } from './storage.js';
import { wire } from './wiring.js';

export type { Role } from './setup.js';

interface ServiceOptions {
  log: Logger;
  role?: Role;
  now?: Clock;
  /** Reads the config afresh, for a reload. */
  readConfig?(): Config | Promise<Config>;
}

interface RunningService {
  url: string;
  /** Goes over to the config as it is now, or logs why not and keeps the old one. It never fails. */
  reload(): Promise<void>;
  /** Answers the requests and finishes the work under way, as far as a few seconds allow. Nothing is lost either way. */
  stop(): Promise<void>;
}

/** Opens what lasts as long as the process: Redis, the store and the port. All else is wired anew for each config. */
export async function startService(
  config: Config,
  { log, role = 'all', now = Date.now, readConfig = () => config }: ServiceOptions,
): Promise<RunningService> {
  const closers = new Closers();
  const setup: ServiceSetup = { config, log, role, now, metrics: new Registry(), onStop: closers.add };
  return closers.closingOnFailure(async () => {
    const store = await openStore(setup, await reachRedis(setup));
    const lasting = { store, logins: loginRecords(now) };
    const reloader = new Reloader(await wire(setup, lasting), setup, lasting);
    closers.add(() => reloader.close());

    const server = await listen(
      reloader.serve,
      parseListen(config.listen),
      config.tls && readKeyPair(config.tls),
    );
    closers.add(() => Promise.all([reloader.stopWork(), server.close(STOP_GRACE + SECOND)]));
    reloader.startWork();

    // One at a time, and the calls that come meanwhile share the next.
    const reload = shared(() => reloader.reload(readConfig, server));
    return { url: server.url, reload, stop: closers.close };
  });
}
