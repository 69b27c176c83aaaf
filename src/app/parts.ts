import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { Fence } from '../async/fence.js';
import { ConfigError } from '../config/file.js';
import type { Config, TypeCatalog } from '../config/load.js';
import type { HandlerType } from '../contracts/handler.js';
import type { KeyValueStore, PartContext } from '../contracts/part-context.js';
import type { System, SystemType } from '../contracts/system.js';
import type { RunningHandler } from '../engine/handlers.js';
import type { ConfiguredSource, RoutedType } from '../http/backend.js';
import { allowsDeaths, parseAllowed } from '../model/allowed.js';
import { messageOf } from '../model/errors.js';
import { parseProtection } from '../model/protection.js';
import { type Clock, parseDuration } from '../model/time.js';
import { generic } from '../sources/generic/index.js';

/** What a config names, created. None of it has connected to anything yet. */
export interface Parts {
  systems: Map<string, System>;
  handlers: RunningHandler[];
  sources: Map<string, ConfiguredSource>;
  defaultSource: ConfiguredSource;
  close(): Promise<unknown>;
}

/** What a running service lends its parts. */
interface Facilities {
  keyValues<Value>(name: string): KeyValueStore<Value>;
  isPaused(): Promise<boolean>;
  metrics: Registry;
  now: Clock;
  reloads?: number;
}

type Locking = <T>(lock: string, work: (signal: AbortSignal) => Promise<T>, fence?: Fence) => Promise<T>;

/** For commands, which have no store to keep a lock in. */
export const withoutLocks: Locking = (_lock, work) => work(new AbortController().signal);

/** For commands that create the parts only to look at them. */
function withoutService(): Facilities {
  const refuse = (): Promise<never> => Promise.reject(new Error('only a running service has a store'));
  const entries = () => ({ [Symbol.asyncIterator]: () => ({ next: refuse }) });
  return {
    keyValues: () => ({ get: refuse, change: refuse, entries, since: refuse }),
    isPaused: refuse,
    metrics: new Registry(),
    now: Date.now,
  };
}

export function createParts(
  config: Config,
  log: Logger,
  exclusively: Locking,
  { keyValues, isPaused, metrics, now, reloads }: Facilities = withoutService(),
): Parts {
  const around = (role: string, name: string, fence?: Fence): PartContext => ({
    name,
    domain: config.domain,
    log: log.child({ [role]: name }),
    environment: config.programEnvironment,
    exclusively: (lock, work) => exclusively(`${role} ${name} ${lock}`, work, fence),
    fence,
    keyValues: () => keyValues(`${role}:${name}`),
    metrics,
    now,
    reloads,
  });
  const protection = parseProtection(config.protect, config.domain);

  const fences = new Map(config.systems.map(({ name }) => [name, new Fence()]));
  const systems = new Map(
    config.systems.map(({ name, kind, settings }) => [
      name,
      kind.create(settings, around('system', name, fences.get(name))),
    ]),
  );

  const handlers = config.handlers.map(({ name, kind, settings }): RunningHandler => {
    const dryRun = config.dryRun || settings.dryRun;
    const deadline = parseDuration(settings.deadline);
    const guards = { dryRun, protection, isPaused, deadline, secrets: config.secrets };
    const ownFence = new Fence();
    const handler = kind.create(
      settings,
      systems.get(settings.system ?? ''),
      around('handler', name, settings.system === undefined ? ownFence : undefined),
      guards,
    );
    return {
      name,
      handler,
      system: settings.system ?? name,
      fence: fences.get(settings.system ?? '') ?? ownFence,
      systemHoldsKeys: config.systems.some((entry) => entry.name === settings.system && entry.kind.holdsKeys),
      needsIdentities: config.systems.some(
        (entry) => entry.name === settings.system && (entry.kind.holdsKeys || entry.kind.marksMachines),
      ),
      accepts: kind.accepts,
      dryRun,
      after: settings.after,
      followers: config.handlers
        .filter((other) => other.settings.after.includes(name))
        .map((other) => other.name),
      dependsOnLeaders: config.handlers.some(
        (other) => other.settings.system === settings.system && kind.after?.includes(other.kind.type),
      ),
      concurrency: handler.concurrency ?? kind.concurrency,
      timeout: deadline,
    };
  });

  const sources = new Map<string, ConfiguredSource>();
  for (const { name, kind, settings } of config.sources) {
    const allow = settings.allow && parseAllowed(settings.allow, config.domain);
    // A creation that replaces a machine is a death by another name.
    const mayReplace = kind.uniqueNames && allowsDeaths(allow ?? {});
    const { system = '', uniqueNames = mayReplace, inOrder, confirmWith } = settings;
    const source = kind.create(settings, around('source', name), systems.get(system));
    // A machine that is silent to one master may be talking to another.
    const peers = config.systems.filter(
      (other) => other.kind.testifies && kind.systems?.includes(other.kind.type),
    );
    sources.set(name, {
      name,
      source,
      uniqueNames,
      inOrder,
      allow,
      isCloud: kind.isCloud,
      system: kind.takesInventory ? settings.system : undefined,
      confirmWith: [...confirmWith, ...peers.map((peer) => peer.name)],
    });
  }

  // An emitted event should mean what it would have meant by the hook, where instance ids are the source's own.
  const firstGeneric = config.sources.find(
    ({ kind, settings }) => kind.type === generic.type && !settings.allow,
  );
  const defaultSource = sources.get(firstGeneric?.name ?? '') ?? {
    name: 'emit',
    source: generic.create({ token: [], secrets: [] }, around('source', 'emit'), undefined),
    uniqueNames: generic.uniqueNames,
  };

  const closable = [...handlers.map(({ handler }) => handler), ...systems.values()];
  const close = (): Promise<unknown> => Promise.all(closable.map((part) => part.close?.()));
  return { systems, handlers, sources, defaultSource, close };
}

export async function startHandlers(parts: Parts): Promise<void> {
  for (const { name, handler } of parts.handlers) {
    await handler.start?.().catch((error: unknown) => {
      throw new ConfigError([`sexton: handlers.${name}: ${messageOf(error)}`]);
    });
  }
}

/** A type that is not configured still has its routes, which can then say what the config lacks. */
export function routedTypesOf(
  catalog: TypeCatalog,
  config: Config,
  { systems, handlers }: Parts,
): RoutedType[] {
  const handlersByName = new Map(handlers.map(({ name, handler }) => [name, handler]));
  const routed = (
    kinds: (SystemType | HandlerType)[],
    entries: { name: string; kind: { type: string } }[],
    all: Map<string, unknown>,
  ) =>
    kinds.flatMap(({ type, routes }): RoutedType[] => {
      const own = entries.filter(({ kind }) => kind.type === type);
      return routes ? [{ routes, parts: new Map(own.map(({ name }) => [name, all.get(name)])) }] : [];
    });
  return [
    ...routed(catalog.systems, config.systems, systems),
    ...routed(catalog.handlers, config.handlers, handlersByName),
  ];
}
