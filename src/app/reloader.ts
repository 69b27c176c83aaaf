import { X509Certificate } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../config/file.js';
import type { Config } from '../config/load.js';
import { parseListen } from '../config/remote.js';
import { readKeyPair } from '../config/tls.js';
import { reloadMeters } from '../engine/monitoring/meters.js';
import type { Listening } from '../http/server.js';
import { messageOf } from '../model/errors.js';
import { readPemFile } from '../systems/http.js';
import type { ServiceSetup } from './setup.js';
import { intakeRulesOf } from './storage.js';
import { type Lasting, type Wiring, wire } from './wiring.js';

/** The settings behind what lasts as long as the process: its port, its Redis and its log. */
function fixedSettingsOf(config: Config): Record<string, unknown> {
  const { dataDir, redis, redisTls, sentinel, waitForReplicas, allowEviction, allowNoPersistence } = config;
  return {
    listen: parseListen(config.listen),
    tls: config.tls !== undefined,
    'log.format': config.log.format,
    ...{ dataDir, redis, redisTls, sentinel, waitForReplicas, allowEviction, allowNoPersistence },
  };
}

function assertNeedsNoRestart(running: Config, next: Config): void {
  const [before, after] = [fixedSettingsOf(running), fixedSettingsOf(next)];
  const changed = Object.keys(before).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  // The values are left out, as some are secrets.
  if (changed.length > 0) throw new ConfigError(changed.map((key) => `${key}: this change needs a restart`));
}

/**
 * Has the wiring that is in use, and replaces it in one step. The old one finishes what it has begun, beside the new
 * one. To the store they are two processes, which leases and locks keep apart.
 */
export class Reloader {
  private readonly finishing = new Set<Wiring>();
  private readonly meters: ReturnType<typeof reloadMeters>;
  private reloads = 0;
  private isStopping = false;

  constructor(
    private current: Wiring,
    private readonly setup: ServiceSetup,
    private readonly lasting: Lasting,
  ) {
    this.meters = reloadMeters(setup.metrics, setup.now);
  }

  readonly serve: RequestListener = (request, response) => this.current.serve(request, response);

  startWork(previous?: Wiring): void {
    this.current.startWork(previous?.work);
    const { dryRun, handlers } = this.current.config;
    const rehearsing = handlers.filter(({ settings }) => dryRun || settings.dryRun).map(({ name }) => name);
    if (rehearsing.length > 0) this.setup.log.warn({ handlers: rehearsing }, 'dry run: nothing is changed');
  }

  async reload(readConfig: () => Config | Promise<Config>, server: Listening): Promise<void> {
    if (this.isStopping) return;
    const { log } = this.setup;
    const { level } = log;
    try {
      const config = await readConfig();
      assertNeedsNoRestart(this.current.config, config);
      await assertPemFilesUsable(config);
      const keyPair = config.tls && readKeyPair(config.tls);
      // The parts' logs take the level as they are made.
      if (config.log.level !== this.current.config.log.level) log.level = config.log.level;
      const next = await wire({ ...this.setup, config, reloads: ++this.reloads }, this.lasting);
      if (this.isStopping) return await next.close();

      if (keyPair) server.useKeyPair(keyPair);
      this.goOverTo(next);
      this.meters.noteReload('done');
      log.info('reloaded');
    } catch (error) {
      log.level = level;
      const problems = error instanceof ConfigError ? error.problems : [messageOf(error)];
      this.meters.noteReload('refused');
      log.error({ problems }, 'the reload was refused, and the old config goes on');
    }
  }

  async stopWork(): Promise<void> {
    this.isStopping = true;
    await Promise.all([this.current, ...this.finishing].map((wiring) => wiring.stopWork()));
  }

  async close(): Promise<void> {
    await Promise.all([this.current, ...this.finishing].map((wiring) => wiring.close()));
  }

  /** With no `await` in it, so that each request and each step of work meets one config or the other. */
  private goOverTo(next: Wiring): void {
    const old = this.current;
    this.current = next;
    this.lasting.store.useRules(intakeRulesOf(next.config));
    this.startWork(old);
    void this.retire(old);
  }

  private async retire(old: Wiring): Promise<void> {
    const { log } = this.setup;
    this.finishing.add(old);
    try {
      await old.finish();
      if (this.isStopping) return;
      await old.close();
      log.debug('the old config has finished its work');
    } catch (error) {
      log.error({ err: error }, 'the old config did not close');
    }
    this.finishing.delete(old);
  }
}

/** Clients read these files only as they connect. A reload must not put one that cannot in place of one that works. */
async function assertPemFilesUsable({ systems, sources, notify }: Config): Promise<void> {
  const problems: string[] = [];
  const check = (path: string, checking: Promise<unknown> | undefined) =>
    checking?.catch((error: unknown) => problems.push(`${path}: ${messageOf(error)}`));

  for (const { name, kind, settings } of systems) {
    await check(`systems.${name}`, checkAuthorities(settings));
    await check(`systems.${name}`, kind.checkKeyFile?.(settings));
  }
  for (const { name, settings } of sources) await check(`sources.${name}`, checkAuthorities(settings));
  await check('notify', checkAuthorities(notify ?? {}));
  if (problems.length > 0) throw new ConfigError(problems);
}

async function checkAuthorities(settings: object): Promise<void> {
  if (!('ca' in settings) || typeof settings.ca !== 'string') return;
  const pem = await readPemFile('ca', settings.ca);
  try {
    new X509Certificate(pem);
  } catch {
    throw new Error(`${settings.ca} holds no certificate in PEM form`);
  }
}
