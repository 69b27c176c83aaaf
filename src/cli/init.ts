import { readFile, writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { type Starter, starterConfig, type TsigKey } from '../config/starter.js';
import { formatEndpoint, parseEndpoint } from '../model/addresses.js';
import { InputError, messageOf } from '../model/errors.js';
import { inField } from '../model/text.js';
import { hostArgument, Session } from './session.js';

interface Options {
  domain?: string;
  dns?: string;
  tsigKey?: string;
  zone?: string[];
}

export function init(program: Command): void {
  program
    .command('init')
    .description('write a config to start from, with fresh tokens and dry run on')
    .option('--domain <name>', 'the domain that completes short host names', hostArgument)
    .option('--dns <server>', 'the primary DNS server, as host or host:port; needs --domain and --tsig-key')
    .option('--tsig-key <file>', 'its key, as tsig-keygen writes it')
    .option('--zone <zones...>', 'more zones beside the domain, such as reverse zones')
    .action(async (options: Options, command: Command) => {
      const session = new Session(command);
      const path = session.configPath;
      const text = starterConfig({ domain: options.domain, dns: await dnsFrom(options) });
      await writeFile(path, text, { flag: 'wx', mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
        throw new InputError(
          error.code === 'EEXIST' ? `${path} exists, and is left as it is` : messageOf(error),
        );
      });
      const next = options.dns ? 'Run' : 'Fill in its systems and handlers, then run';
      session.print({ config: path }, () => [
        `Wrote ${path}, with dry run on.`,
        `${next} "sexton check" and "sexton serve".`,
      ]);
    });
}

async function dnsFrom({ domain, dns, tsigKey, zone }: Options): Promise<Starter['dns']> {
  if (dns === undefined && tsigKey === undefined && zone === undefined) return undefined;
  if (!dns || !tsigKey || !domain) throw new InputError('--dns, --tsig-key and --domain go together');
  return {
    server: formatEndpoint(inField('--dns', () => parseEndpoint(dns, 53))),
    tsig: await readKey(tsigKey),
    zones: [...new Set([domain, ...(zone ?? [])])],
  };
}

async function readKey(file: string): Promise<TsigKey> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new InputError(`--tsig-key: ${messageOf(error)}`);
  });
  const [name, algorithm, secret] = ['key', 'algorithm', 'secret'].map(
    (word) => new RegExp(`\\b${word}\\s+"?([^"\\s;]+)"?\\s*[{;]`).exec(text)?.[1],
  );
  if (!name || !algorithm || !secret)
    throw new InputError(`--tsig-key: ${file} is not a key as tsig-keygen writes it`);
  return { name, algorithm: algorithm.toLowerCase(), secret };
}
