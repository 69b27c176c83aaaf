import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import type { Role } from '../app/service.js';
import { deferred } from '../async/waiting.js';
import { ConfigError } from '../config/file.js';
import type { Config } from '../config/load.js';
import { Session } from './session.js';

export function serve(program: Command): void {
  const role = new Option('--role <role>', 'take events, work on them, or both').choices([
    'all',
    'intake',
    'worker',
  ]);
  program
    .command('serve')
    .description('run the service; SIGHUP reloads its config')
    .addOption(role.default('all'))
    .action((options: { role: Role }, command: Command) => run(new Session(command), options.role));
}

async function run(session: Session, role: Role): Promise<void> {
  // Listening from the first moment, so that a signal during start-up still ends in an orderly stop.
  const stopSignal = new Promise<NodeJS.Signals>((resolve) =>
    process.on('SIGTERM', resolve).on('SIGINT', resolve),
  );

  // The config may have been read already, so a SIGHUP during start-up is acted on afterwards.
  const reloader = deferred<() => Promise<void>>();
  process.on('SIGHUP', () => void reloader.promise.then((reload) => reload()));

  // On a machine with much memory, V8 lets the heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=60');
  // A host's objects outlive a young collection or two, and V8 would then make all of their kind in the old space.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // V8 would collect between two turns of the event loop, when the young space is only four fifths full.
  setFlagsFromString('--no-minor-gc-task');
  // A burst lasts seconds, and the compiler shares the cores with it. With all inlined, the planners take long to
  // optimise, and an empty list then undoes that.
  setFlagsFromString('--max-inlined-bytecode-size=50');
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=100');
  setFlagsFromString('--no-turbo-inline-array-builtins');
  // This leaves out anonymous functions. V8 drops their code at each full collection, and would compile it all again.
  setFlagsFromString('--turbo-filter=-');

  // Loaded here, as the service's libraries would slow every other command down.
  const { startService } = await import('../app/service.js');
  const { loadConfigWithItsTypes } = await import('../app/load-types.js');
  const { createLogger } = await import('../config/logger.js');
  const { UnfitStoreError } = await import('../store/connection.js');

  async function load(): Promise<Config> {
    const config = await loadConfigWithItsTypes(session.configPath);
    if (session.isJson) config.log.format = 'json';
    return config;
  }
  async function readConfig(): Promise<Config> {
    const next = await load();
    log.maskAlso(next.secrets);
    return next;
  }

  const config = await load();
  const log = createLogger(config);
  const service = await startService(config, { log, role, readConfig }).catch((error: unknown) => {
    throw error instanceof UnfitStoreError ? new ConfigError([`sexton: ${error.message}`]) : error;
  });

  // Start-up code runs once. An event's is worth caching from its first call, or a quiet service would never warm up.
  setFlagsFromString('--no-lazy-feedback-allocation');

  log.info({ url: service.url, role }, 'listening');
  reloader.resolve(service.reload);

  log.info({ signal: await stopSignal }, 'stopping');
  await service.stop();
  log.info('stopped');
  // The exit would cut off a write that a slow reader has yet to take.
  await new Promise((flushed) => log.flush(flushed));
}
