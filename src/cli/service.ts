import type { Command } from 'commander';
import type { Pinned } from '../contracts/pins.js';
import { InputError, quote } from '../model/errors.js';
import { declareUnsetAndList, describePairs, onHost, type PinKind, parsePairs, plain, send } from './pins.js';

interface Options {
  id?: string;
  port?: number;
  address?: string;
  tag?: string[];
  meta?: string[];
}

const SERVICES: PinKind = { kind: 'services', key: 'id', describe };

export function service(program: Command): void {
  const parent = program.command('service').description('pin services for a host in Consul, from outside');
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

  onHost(parent, 'set')
    .description('pin this service, in place of any with the same id')
    .argument('<service>', 'its name')
    .option('--id <id>', 'where the host has several of one name (default: the name)')
    .option('--port <number>', 'its port', parsePort)
    .option('--address <address>', "where it is not at the host's own")
    .option('--tag <tag>', 'may be repeated', collect)
    .option('--meta <key=value>', "the service's own meta; may be repeated", collect)
    .action((host: string, name: string, options: Options, command: Command) => {
      const { id = name, port, address, tag: tags, meta = [] } = options;
      return send(command, SERVICES, host, { [id]: { name, port, address, tags, meta: parsePairs(meta) } });
    });
  declareUnsetAndList(parent, SERVICES);
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InputError(`--port: ${quote(text)} is not a number`);
}

function describe({ services }: Pinned): string[] {
  return Object.entries(services).map(([id, { name, address, port, tags, meta }]) => {
    const details = [
      name !== id && `service ${name}`,
      address !== '' && `address ${address}`,
      port !== 0 && `port ${port}`,
      ...tags.map((tag) => `tag ${plain(tag)}`),
      ...describePairs(meta),
    ];
    return [id, ...details.filter(Boolean)].join('  ');
  });
}
