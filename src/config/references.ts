import { quote } from '../model/errors.js';
import { LOOKUP, OPERATOR, SURVEY, SWEEP, WITNESS } from '../model/events.js';
import type { ConfigFile, KeyPath } from './file.js';
import type { Config } from './load.js';

/** What no schema can see: whether the parts of a config that name each other fit together. */
export function checkReferences({ systems, sources, handlers, sweep }: Config, file: ConfigFile): void {
  function checkSystem(path: KeyPath, name: string, user: { type: string; systems?: string[] }): void {
    const type = systems.find((system) => system.name === name)?.kind.type;
    if (type === undefined) file.complain(path, `there is no system named ${quote(name)}`);
    else if (!user.systems?.includes(type)) {
      file.complain(path, `${name} is of type ${type}, and ${user.type} needs ${user.systems?.join(' or ')}`);
    }
  }

  /** Such a handler gets the drops that give its name as their system, so no system may have that name. */
  function checkOwnSystem(handler: string, system: string | undefined, type: string): void {
    if (system !== undefined) file.complain(['handlers', handler, 'system'], `a ${type} handler takes none`);
    if (systems.some(({ name }) => name.toLowerCase() === handler.toLowerCase()))
      file.complain(['handlers', handler], `a ${type} handler cannot have the name of a system`);
  }

  function checkInventory(path: KeyPath, name: string): void {
    if (!systems.some((system) => system.name === name && system.kind.lists))
      file.complain(path, `there is no system named ${quote(name)} that lists machines`);
  }

  for (const name of sweep.inventory) checkInventory(['sweep', 'inventory'], name);
  if (sweep.apply && sweep.every === undefined)
    file.complain(['sweep', 'apply'], 'it is for scheduled sweeps, and needs "every"');

  for (const { name, kind, settings } of sources) {
    if (name === OPERATOR) file.complain(['sources', name], 'this name is kept for "sexton retire"');
    if (name === SURVEY) file.complain(['sources', name], 'this name is kept for stale entries');
    if (name === SWEEP) file.complain(['sources', name], 'this name is kept for what a sweep finds');
    const flaw = kind.flawIn?.(settings);
    if (flaw) file.complain(['sources', name], flaw);
    if (kind.systems) checkSystem(['sources', name, 'system'], settings.system ?? '', kind);
    else if (settings.system !== undefined) checkInventory(['sources', name, 'system'], settings.system);

    for (const witness of settings.confirmWith) {
      if (systems.some((system) => system.name === witness && system.kind.testifies)) continue;
      file.complain(
        ['sources', name, 'confirmWith'],
        `there is no system named ${quote(witness)} that can be a witness`,
      );
    }
  }

  const leaders = new Map(handlers.map(({ name, settings }) => [name, settings.after]));
  for (const { name, kind, settings } of handlers) {
    if (name === WITNESS) file.complain(['handlers', name], 'this name is kept for confirmWith');
    if (name === LOOKUP) file.complain(['handlers', name], "this name is kept for sources' look-ups");
    if (kind.systems.length === 0) checkOwnSystem(name, settings.system, kind.type);
    else if (settings.system === undefined) file.complain(['handlers', name, 'system'], 'is missing');
    else checkSystem(['handlers', name, 'system'], settings.system, kind);
    for (const unknown of settings.after.filter((leader) => !leaders.has(leader))) {
      file.complain(['handlers', name, 'after'], `there is no handler named ${quote(unknown)}`);
    }
    if (allLeadersOf(name, leaders).has(name))
      file.complain(['handlers', name, 'after'], 'it would wait for itself');
  }
}

function allLeadersOf(handler: string, leaders: Map<string, string[]>): Set<string> {
  const found = new Set(leaders.get(handler));
  for (const leader of found) {
    for (const next of leaders.get(leader) ?? []) found.add(next);
  }
  return found;
}
