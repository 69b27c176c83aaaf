import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import type { NamedSettings, StarterPart } from '../contracts/starter.js';
import { DEFAULT_LISTEN } from './remote.js';

/** It is copied beside the config, since a path into the package would break when Node or the config moves. */
export const SCHEMA_FILE = 'sexton.schema.json';

const SECTIONS = ['sources', 'systems', 'handlers'] as const;

interface StarterContents {
  domain?: string;
  parts?: StarterPart[];
  /** They stand commented out. */
  examples?: StarterPart[];
}

/** A name that both parts use, such as `handlers.dns`, so that no config can have the two. */
export function sharedEntryOf(one: StarterPart, other: StarterPart): string | undefined {
  const namesIn = (part: StarterPart): string[] =>
    SECTIONS.flatMap((section) => Object.keys(part[section] ?? {}).map((name) => `${section}.${name}`));
  return namesIn(one).find((name) => namesIn(other).includes(name));
}

/** A config with fresh tokens, in dry run. */
export function starterConfig({ domain, parts = [], examples = [] }: StarterContents): string {
  const token = (): string => JSON.stringify(randomBytes(24).toString('hex'));
  const protect = new Set(parts.flatMap((part) => part.protect ?? []));
  const fitting = examples.filter((example) => !parts.some((part) => sharedEntryOf(part, example)));
  const entriesOf = (section: (typeof SECTIONS)[number]): string =>
    [
      ...parts.map((part) => linesOf(part[section], '  ')),
      ...fitting.map((example) => linesOf(example[section], '  # ')),
    ].join('');

  return `# yaml-language-server: $schema=./${SCHEMA_FILE}
# This file holds secrets. "\${NAME}" reads one from the environment instead, and "\${file:PATH}" from a file.
listen: ${DEFAULT_LISTEN}
dataDir: ./data
adminToken: ${token()}
${domain ? `domain: ${JSON.stringify(domain)}` : '# domain: example.test'}

# Plans are shown and nothing is changed. Turning this off replays nothing.
dryRun: true

# Name patterns, addresses and networks that are never touched.
protect: [${[...protect].map((rule) => JSON.stringify(rule)).join(', ')}]
# protect: ["ns*.example.test", 192.0.2.0/29]

# The brake holds work for an operator before over 100 hosts lose something in 10 minutes, or before deaths that
# nothing confirms take half of the fleet. Setting "machines" replaces both limits.
# brake: {machines: 100, per: 10m}

# POST /hooks/ops, with "Authorization: Bearer TOKEN".
sources:
  ops:
    type: generic
    token: ${token()}
${entriesOf('sources')}
systems:
${entriesOf('systems')}
handlers:
${entriesOf('handlers')}`;
}

function linesOf(entries: NamedSettings | undefined, start: string): string {
  if (!entries || Object.keys(entries).length === 0) return '';
  return stringify(entries, { lineWidth: 0 }).replace(/^(?=.)/gm, start);
}
