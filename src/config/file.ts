import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { messageOf } from '../model/errors.js';
import { decodeText } from '../model/text.js';
import { isOutdatedCopy, readSecretFile } from './secret-files.js';

export const DEFAULT_CONFIG = 'sexton.yaml';

const QUOTE_IT = 'put a value in quotes if it starts with punctuation, or holds ": " or "${NAME}"';

/** The parser's own messages quote the text, which may be a secret. */
const SYNTAX_PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  BAD_INDENT: 'the indentation is uneven, or a bracket above is not closed',
  BLOCK_AS_IMPLICIT_KEY: 'the next line is indented too far, or a value that holds ": " needs quotes',
  MISSING_CHAR: 'a quote, bracket, comma or colon is missing, or the indentation is uneven',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value", with a space after the colon',
  MULTIPLE_DOCS: 'a second document starts here, and a config is one',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  TAG_RESOLVE_FAILED: 'a value that starts with "!" needs quotes',
};

export type KeyPath = (string | number)[];

export type Environment = Record<string, string | undefined>;

/** Every problem found in a config, one a line, each with its place in the file. */
export class ConfigError extends Error {
  override name = 'ConfigError';

  constructor(readonly problems: string[]) {
    super(problems.join('\n'));
  }
}

/** A YAML file that remembers where its values stand, and collects what is wrong with them. */
export class ConfigFile {
  readonly folder: string;
  /** What `${file:...}` and `${credential:...}` have read so far. */
  readonly secrets: string[] = [];
  /** Each setting's text that has a variable in it, with that variable's name. */
  private readonly uses: { variable: string; text: string }[] = [];
  private readonly document: Document;
  private readonly lines = new LineCounter();
  private readonly problems: string[] = [];

  constructor(
    readonly path: string,
    private readonly environment: Environment,
    text = readText(path),
  ) {
    this.folder = dirname(resolve(path));
    this.document = parseDocument(normaliseSpace(text), {
      lineCounter: this.lines,
      merge: true,
      uniqueKeys: false,
    });
    const flaw = findSyntaxFlaw(this.document);
    if (flaw) throw new ConfigError([`${path}:${this.lineAt(flaw.offset)}: ${flaw.problem}`]);
    // The schema decides what is a number. YAML would turn the token 0012 into 12.
    visit(this.document, {
      Scalar(_, node) {
        if (typeof node.value === 'number') node.value = node.source;
      },
    });
    this.findRepeatedKeys(this.document.contents, []);
    this.throwIfFlawed();
  }

  /** The settings, with each `${...}` filled in and empty values left out. */
  values(): Record<string, unknown> {
    return this.value([]) as Record<string, unknown>;
  }

  /** One setting, which needs none of the variables and files that the others name. */
  value(path: string[]): unknown {
    let written: unknown;
    try {
      written = this.document.toJS();
    } catch (error) {
      throw new ConfigError([`${this.path}: ${messageOf(error)}`]);
    }
    for (const key of path) written = (written as Record<string, unknown> | undefined)?.[key];
    const value = this.expand(written ?? undefined, path);
    this.throwIfFlawed();
    return value;
  }

  /** The environment variables that went into any of these values. */
  variablesIn(values: string[]): string[] {
    return this.uses.filter(({ text }) => values.includes(text)).map(({ variable }) => variable);
  }

  /** Runs `read`, and takes what it throws as a problem of the setting at `path`. */
  attempt<T>(path: KeyPath, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.complain(path, messageOf(error));
      return undefined;
    }
  }

  complain(path: KeyPath, problem: string): void {
    const where = path.length > 0 ? `${path.join('.')}: ` : '';
    this.problems.push(`${this.path}:${this.lineOf(path)}: ${where}${problem}`);
  }

  throwIfFlawed(): void {
    if (this.problems.length > 0) throw new ConfigError([...new Set(this.problems)]);
  }

  /** Keys are compared as the text that they become, so `1` repeats `"1"`. Several merges (`<<`) are no repeat. */
  private findRepeatedKeys(node: unknown, path: KeyPath): void {
    if (isSeq(node))
      for (const [index, item] of node.items.entries()) this.findRepeatedKeys(item, [...path, index]);
    if (!isMap(node)) return;
    const firstLines = new Map<string, number>();
    for (const { key, value } of node.items) {
      const written = isAlias(key) ? key.resolve(this.document) : key;
      const name = isScalar(written) && typeof written.value !== 'symbol' ? String(written.value) : undefined;
      if (name !== undefined) {
        const [first, line] = [firstLines.get(name), this.lineAt(offsetOf(key))];
        const where = first === line ? 'on this line' : `on lines ${first} and ${line}`;
        if (first === undefined) firstLines.set(name, line);
        else
          this.problems.push(`${this.path}:${line}: ${[...path, name].join('.')}: is given twice, ${where}`);
      }
      this.findRepeatedKeys(value, name === undefined ? path : [...path, name]);
    }
  }

  private expand(value: unknown, path: KeyPath): unknown {
    if (typeof value === 'string') return this.substitute(value, path);
    if (Array.isArray(value)) {
      return value.map((item, index) => this.expand(item, [...path, index])).filter((item) => item !== null);
    }
    return typeof value === 'object' && value !== null
      ? this.expandMapping(Object.entries(value), path)
      : value;
  }

  private expandMapping(entries: [string, unknown][], path: KeyPath): Record<string, unknown> {
    const given = entries.filter(([, value]) => value !== null);
    return Object.fromEntries(given.map(([key, value]) => [key, this.expand(value, [...path, key])]));
  }

  private substitute(text: string, path: KeyPath): string {
    const variables: string[] = [];
    const filled = text.replace(/\$(\$?)\{([^}]*)\}/g, (_, escaped: string, name: string) => {
      if (escaped) return `\${${name}}`;
      const [, kind, file = ''] = /^(file|credential):(.+)$/.exec(name) ?? [];
      if (kind) return this.secretIn(kind, file.trim(), path) ?? '';
      variables.push(name);
      return this.variable(name, path) ?? '';
    });
    this.uses.push(...variables.map((variable) => ({ variable, text: filled })));
    return filled;
  }

  /** Outside its unit, as when an operator runs a command, a systemd credential is looked for beside the config. */
  private secretIn(kind: string, file: string, path: KeyPath): string | undefined {
    const folder = (kind === 'credential' && this.environment.CREDENTIALS_DIRECTORY) || this.folder;
    const secret = this.attempt(path, () => readSecretFile(resolve(folder, file)));
    if (isOutdatedCopy(resolve(folder, file), resolve(this.folder, file)))
      this.complain(path, `${file} has changed, and systemd hands a credential over only at a restart`);
    if (secret !== undefined) this.secrets.push(secret);
    return secret;
  }

  private variable(name: string, path: KeyPath): string | undefined {
    // Taken as it stands, a shell's `${TOKEN:-default}` would become the token.
    if (!/^\w+$/.test(name)) {
      this.complain(
        path,
        'only ${NAME} reads the environment, with no default, and ${file:PATH} a file; write $${ for a plain ${',
      );
      return undefined;
    }
    const value = this.environment[name];
    if (value === undefined) this.complain(path, `the environment variable ${name} is not set`);
    return value;
  }

  /** The line of the key at `path`, or of the nearest one above it that exists. */
  private lineOf(path: KeyPath): number {
    if (path.length === 0) return 1;
    const parent = this.document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
      : this.document.getIn(path, true);
    return isNode(node) && node.range ? this.lineAt(node.range[0]) : this.lineOf(path.slice(0, -1));
  }

  private lineAt(offset: number): number {
    return this.lines.linePos(offset).line;
  }
}

function offsetOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}

export function readText(path: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const problem = isMissing ? 'no such file; "sexton init" writes one' : messageOf(error);
    throw new ConfigError([`${path}: ${problem}`]);
  }
}

interface SyntaxFlaw {
  offset: number;
  problem: string;
}

/** Undoes what editors and web pages do to line ends and spaces. */
function normaliseSpace(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/^[ \u00a0]*(?:[\w.-]+:[ \u00a0]+)?/gm, (start) => {
    return start.replaceAll('\u00a0', ' ');
  });
}

/** The first thing that is not YAML, or that YAML reads in a way that nobody means. */
function findSyntaxFlaw(document: Document): SyntaxFlaw | undefined {
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    return {
      offset: error.pos[0],
      problem: SYNTAX_PROBLEMS[error.code] ?? `this is not valid YAML; ${QUOTE_IT}`,
    };
  }

  const flaws: SyntaxFlaw[] = [];
  const note = (node: unknown, problem: string): void => {
    flaws.push({ offset: offsetOf(node), problem });
  };
  if (!isMap(document.contents)) note(undefined, 'expected settings such as "listen: 127.0.0.1:8470"');
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) note(alias, 'a value that starts with "*" needs quotes');
    },
    // To YAML, `{dryRun:true}` is one key without a value, and `{token: a,b}` has the token "a".
    Pair(_, { key, value }) {
      if (value === null)
        note(key, 'inside { }, a colon needs a space after it, and a comma in a value needs quotes');
    },
  });
  return flaws[0];
}
