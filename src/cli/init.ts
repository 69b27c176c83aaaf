import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { ConfigError } from '../config/file.js';
import { SCHEMA_FILE, sharedEntryOf, starterConfig } from '../config/starter.js';
import type { Starter, StarterOption, StarterPart } from '../contracts/starter.js';
import { InputError, messageOf } from '../model/errors.js';
import { readablePathOf } from '../systems/starters.js';
import { importFromParts } from './part-commands.js';
import { hostArgument, Session } from './session.js';

type Options = Record<string, unknown> & { domain?: string };

export async function init(program: Command): Promise<void> {
  const starters = (await importFromParts<{ starter: Starter }>('starter')).map(({ starter }) => starter);
  const declared = program
    .command('init')
    .description('write a config to start from, with fresh tokens and dry run on')
    .option('--domain <name>', 'the domain that completes short host names', hostArgument);
  for (const option of new Set(starters.flatMap(({ options }) => options))) declared.option(...option);

  declared.action(async (options: Options, command: Command) => {
    const session = new Session(command);
    const path = session.configPath;
    const chosen = starters.filter(({ options: [first] }) => isGiven(first, options));
    assertAllUsed(options, chosen, starters);
    const parts = partsOf(chosen, options);
    assertFilesReadable(options, chosen);
    const examples = starters.flatMap((starter) => (!chosen.includes(starter) && starter.example) || []);
    const variables = parts.flatMap((part) => part.variables ?? []);

    const text = starterConfig({ domain: options.domain, parts, examples });
    await assertLoads(text, path, variables);
    await writeFile(path, text, { flag: 'wx', mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
      throw new InputError(
        error.code === 'EEXIST' ? `${path} exists, and is left as it is` : messageOf(error),
      );
    });
    await writeFile(join(dirname(path), SCHEMA_FILE), await schemaText());
    session.print({ config: path }, () => [
      `Wrote ${path}, with dry run on, and ${SCHEMA_FILE} for your editor.`,
      ...parts.flatMap(({ notes = [] }) => notes),
      `${firstStep(parts, variables)} "sexton check", "sexton sweep" and "sexton serve".`,
    ]);
  });
}

function isGiven([flags]: StarterOption, options: Options): boolean {
  return options[new Option(flags).attributeName()] !== undefined;
}

function nameOf([flags]: StarterOption): string {
  return new Option(flags).long ?? flags;
}

/** An option that is passed over would leave the user believing that a system is set up. */
function assertAllUsed(options: Options, chosen: Starter[], starters: Starter[]): void {
  const used = chosen.flatMap((starter) => starter.options);
  const stray = starters
    .flatMap((starter) => starter.options)
    .find((option) => isGiven(option, options) && !used.includes(option));
  if (!stray) return;
  const needed = starters.filter((starter) => starter.options.includes(stray));
  throw new InputError(
    `${nameOf(stray)} needs ${needed.map(({ options: [first] }) => nameOf(first)).join(' or ')}`,
  );
}

/** The loader reads no such file, so a mistyped path would show only at the first connection. */
function assertFilesReadable(options: Options, chosen: Starter[]): void {
  for (const option of chosen.flatMap((starter) => starter.options)) {
    const [flags] = option;
    const file = options[new Option(flags).attributeName()];
    if (flags.endsWith('<file>') && typeof file === 'string') readablePathOf(nameOf(option), file);
  }
}

function partsOf(chosen: Starter[], options: Options): StarterPart[] {
  const parts = new Map<string, StarterPart>();
  for (const starter of chosen) {
    const [name, part] = [nameOf(starter.options[0]), starter.partFor(options)];
    for (const [otherName, other] of parts) {
      const shared = sharedEntryOf(part, other);
      if (shared)
        throw new InputError(`${otherName} and ${name} cannot go together, as each writes ${shared}`);
    }
    parts.set(name, part);
  }
  return [...parts.values()];
}

function firstStep(parts: StarterPart[], variables: string[]): string {
  if (parts.length === 0) return 'Fill in its systems and handlers, then run';
  const unset = variables.filter((name) => !process.env[name]);
  return unset.length > 0 ? `Set ${unset.join(' and ')}, then run` : 'Run';
}

/** The loader has the last word on every option, before anything is written. */
async function assertLoads(text: string, path: string, variables: string[]): Promise<void> {
  const { catalog } = await import('../app/catalog.js');
  const { loadConfig } = await import('../config/load.js');
  try {
    loadConfig(path, catalog, Object.fromEntries(variables.map((name) => [name, 'yet to be set'])), text);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const problems = error.problems.map((problem) => problem.slice(path.length).replace(/^:\d+: /, ''));
    throw new InputError(`nothing was written, since the config would not load: ${problems.join('; ')}`);
  }
}

export function schemaCommand(program: Command): void {
  program
    .command('schema')
    .description("print the config's JSON Schema, from which editors complete it")
    .action(async () => {
      process.stdout.write(await schemaText());
    });
}

/** Every type must be loaded for it, which the commands that only talk to a service should not pay for. */
async function schemaText(): Promise<string> {
  const { catalog } = await import('../app/catalog.js');
  const { configJsonSchema } = await import('../config/json-schema.js');
  return `${JSON.stringify(configJsonSchema(catalog), null, 2)}\n`;
}
