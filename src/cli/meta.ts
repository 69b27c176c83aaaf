import type { Command } from 'commander';
import { declareUnsetAndList, describePairs, onHost, type PinKind, parsePairs, send } from './pins.js';

const META: PinKind = { kind: 'meta', key: 'key', describe: (pinned) => describePairs(pinned.meta) };

export function meta(program: Command): void {
  const parent = program
    .command('meta')
    .description("pin a host's node meta in Consul, against anti-entropy");

  onHost(parent, 'set')
    .description('pin these keys, beside those that are pinned already')
    .argument('<key=value...>')
    .action((host: string, pairs: string[], _options: object, command: Command) =>
      send(command, META, host, parsePairs(pairs)),
    );
  declareUnsetAndList(parent, META);
}
