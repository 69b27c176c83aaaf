import type { Command } from 'commander';
import type { Meta, Pinned, PinReport } from '../contracts/pins.js';
import { InputError, quote } from '../model/errors.js';
import { exitCodeFor } from './exit.js';
import { hostArgument, Session } from './session.js';

/** One kind of pin, as `sexton meta` and `sexton service` each have. */
export interface PinKind {
  kind: keyof Pinned;
  /** What its keys are called in the help. */
  key: string;
  describe(pinned: Pinned): string[];
}

/** A subcommand that starts with a host's name. */
export function onHost(parent: Command, name: string): Command {
  return parent
    .command(name)
    .argument('<name>', 'the host', hostArgument)
    .option('--handler <name>', 'which consul-pins handler, where the config has several');
}

export function declareUnsetAndList(parent: Command, kind: PinKind): void {
  onHost(parent, 'unset')
    .description('unpin, and remove from Consul')
    .argument(`<${kind.key}...>`)
    .action((host: string, keys: string[], _options: object, command: Command) =>
      send(command, kind, host, Object.fromEntries(keys.map((key) => [key, null]))),
    );

  onHost(parent, 'list')
    .description('show what is pinned, and whether Consul has it')
    .action((host: string, _options: object, command: Command) => send(command, kind, host));
}

/** With no changes it only reads. */
export async function send(command: Command, kind: PinKind, host: string, changes?: object): Promise<void> {
  const session = new Session(command);
  const report = await session.client.call<PinReport>(changes ? 'PUT' : 'GET', ['hosts', host, kind.kind], {
    query: { handler: command.opts<{ handler?: string }>().handler },
    body: changes && Buffer.from(JSON.stringify(changes)),
  });

  const lines = kind.describe(report);
  session.print(report, () => [
    `${report.name}: ${report.status}${report.reason === null ? '' : ` (${report.reason})`}`,
    ...(lines.length > 0 ? lines : ['nothing is pinned']).map((line) => `  ${line}`),
  ]);
  if (changes) process.exitCode = exitCodeFor([report]);
}

export function parsePairs(pairs: string[]): Meta {
  return Object.fromEntries(
    pairs.map((pair) => {
      const at = pair.indexOf('=');
      if (at < 0) throw new InputError(`${quote(pair)} has no value; write KEY=VALUE`);
      return [pair.slice(0, at), pair.slice(at + 1)];
    }),
  );
}

/** A value that holds anything odd is quoted, so that it cannot pass for another line or steer the terminal. */
export function describePairs(meta: Meta): string[] {
  return Object.entries(meta).map(([key, value]) => `${key}=${plain(value)}`);
}

export function plain(text: string): string {
  return /[\s"\p{Cc}]/u.test(text) ? JSON.stringify(text) : text;
}
