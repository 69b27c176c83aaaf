import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { catalog } from '../../../src/app/catalog.js';
import { createParts, withoutLocks } from '../../../src/app/parts.js';
import { type Config, loadConfig } from '../../../src/config/load.js';
import type { HostView, Machine } from '../../../src/contracts/handler.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { WEB1 } from '../../support/world.js';

export const machine = (instanceId?: string, ...addresses: string[]): Machine => ({
  instanceIds: instanceId ? [instanceId] : [],
  addresses,
  formerAddresses: [],
  addressedAt: null,
  born: null,
  retired: null,
  suspect: false,
});

export const deathOf = (dead: Machine, ...holders: Machine[]) =>
  ({
    name: WEB1,
    work: { kind: 'retirement', machines: [dead], time: 0 },
    holders,
    identities: [],
    journalled: [],
  }) as HostView;

/** A folder far from any node_modules, with these files in it. */
export function siteWith(files: Record<string, string> = {}) {
  const folder = scratchFolder();
  const path = (name: string) => join(folder, name);
  const write = (name: string, text: string) => writeFileSync(path(name), text, { mode: 0o755 });
  for (const [name, text] of Object.entries(files)) write(name, text);
  return { folder, path, write, read: (name: string) => readFileSync(path(name), 'utf8') };
}

/** A config whose one handler is called `mine`. */
export const configIn = (folder: string, mine: object, rest: object = {}) =>
  loadConfig(writeConfig(folder, { handlers: { mine }, ...rest }), catalog);

/** That handler as the engine has it, with no service round it. */
export async function handlerOf(config: Config) {
  const [{ handler }] = createParts(config, pino({ level: 'silent' }), withoutLocks).handlers;
  await handler.start?.();
  return handler;
}

export const NO_CONTEXT = { holdersOf: async () => [] };
