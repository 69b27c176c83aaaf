import { Section } from '../contracts/settings.js';
import type { SourceType } from '../contracts/source.js';
import type { SystemType } from '../contracts/system.js';
import type { Config } from './load.js';
import { SourceSchema, type SourceSettings } from './schema.js';
import type { Validator } from './validator.js';

/** Adds what a config means without saying. */
export function addImplied(config: Config, sourceTypes: SourceType[], validator: Validator): void {
  addCloudSystems(config);
  addPollingSources(config, sourceTypes, validator);
  addOrder(config);
}

/** A cloud's source has the system of that cloud, if there is only one. */
function addCloudSystems({ systems, sources }: Config): void {
  for (const { kind, settings } of sources.filter(({ kind }) => kind.takesInventory)) {
    const [only, ...others] = systems.filter((system) => system.kind.type === kind.type);
    if (others.length === 0) settings.system ??= only?.name;
  }
}

/** A system that is told to poll, and is no source's, is a source by itself. */
function addPollingSources({ systems, sources }: Config, kinds: SourceType[], validator: Validator): void {
  for (const system of systems.filter(({ settings }) => 'poll' in settings)) {
    const kind = kinds.find((each) => each.isImpliedByPoll && canPoll(each, system.kind));
    if (!kind || sources.some(({ settings }) => settings.system === system.name)) continue;
    const name = sources.some((source) => source.name === system.name) ? `${system.name}-poll` : system.name;
    const settings = { type: kind.type, system: system.name };
    const schema = Section({ ...SourceSchema.properties, ...kind.schema.properties });
    if (validator.accepts(schema, settings, ['systems', system.name]))
      sources.push({ name, kind, settings: settings as SourceSettings });
  }
}

function canPoll(source: SourceType, system: SystemType): boolean {
  return source.takesInventory ? system.lists === true : (source.systems?.includes(system.type) ?? false);
}

/** Some types of handler must follow others on the same system. */
function addOrder({ handlers }: Config): void {
  for (const { kind, settings } of handlers) {
    const leaders = handlers.filter(
      (other) => other.settings.system === settings.system && kind.after?.includes(other.kind.type),
    );
    settings.after = [...new Set([...settings.after, ...leaders.map(({ name }) => name)])];
  }
}
