import { handlerTypes } from '../../handlers/index.js';
import { ConfigError, ConfigFile, readText } from '../config/file.js';
import { type Config, loadConfig, type TypeCatalog } from '../config/load.js';
import { isMapping, valueAt } from '../model/json.js';
import { sourceTypes } from '../sources/index.js';
import { systemTypes } from '../systems/index.js';

export async function loadCatalog(): Promise<TypeCatalog> {
  const [systems, sources, handlers] = await Promise.all([
    load(systemTypes),
    load(sourceTypes),
    load(handlerTypes),
  ]);
  return { systems, sources, handlers };
}

/** Loads the config with only the types that it names, since the others' code would stay in memory for nothing. */
export async function loadConfigWithItsTypes(path: string): Promise<Config> {
  // It may be a pipe, which can be read only once.
  const text = readText(path);
  const values = new ConfigFile(path, process.env, text).values();
  const systems = await load(systemTypes, typesIn(values.systems));
  // A system's `poll` implies a source.
  const mayPoll = systems.some(({ schema }) => 'poll' in schema.properties);
  const sources = await load(sourceTypes, mayPoll ? undefined : typesIn(values.sources));
  const handlers = await load(handlerTypes, typesIn(values.handlers));
  try {
    return loadConfig(path, { systems, sources, handlers }, process.env, text);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    // The message for a misspelt type lists them all.
    return loadConfig(path, await loadCatalog(), process.env, text);
  }
}

function typesIn(section: unknown): unknown[] {
  return isMapping(section) ? Object.values(section).map((entry) => valueAt(entry, ['type'])) : [];
}

function load<Kind>(loaders: Record<string, () => Promise<Kind>>, only?: unknown[]): Promise<Kind[]> {
  const wanted = Object.entries(loaders).filter(([type]) => only?.includes(type) ?? true);
  return Promise.all(wanted.map(([, loadOne]) => loadOne()));
}
