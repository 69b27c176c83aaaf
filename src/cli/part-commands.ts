import { existsSync, readdirSync } from 'node:fs';
import type { Command } from 'commander';
import type { CommandTools, DeclareCommands } from '../contracts/command.js';
import { ServiceClient } from './client.js';
import { exitCodeFor } from './exit.js';
import { alignColumns } from './render.js';
import { Session } from './session.js';

const HOMES = ['../systems/', '../sources/', '../../handlers/'].map((path) => new URL(path, import.meta.url));

const tools: CommandTools = {
  clientFor: (command) => new ServiceClient(new Session(command).remote),
  print: (command, data, forPeople) => new Session(command).print(data, forPeople),
  alignColumns,
  exitCodeFor,
};

/**
 * The file of this name from each system's, source's and handler's folder that has one. They are found by name and not through
 * the catalog, which would load the service's libraries for every command.
 */
export function importFromParts<Exports>(name: string): Promise<Exports[]> {
  const files = HOMES.flatMap((home) =>
    readdirSync(home)
      .sort()
      .map((folder) => new URL(`${folder}/${name}.js`, home)),
  );
  return Promise.all(files.filter((file) => existsSync(file)).map((file) => import(file.href)));
}

export async function declarePartCommands(program: Command): Promise<void> {
  for (const { declareCommands } of await importFromParts<{ declareCommands: DeclareCommands }>('commands'))
    declareCommands(program, tools);
}
