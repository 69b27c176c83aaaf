import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { HookAnswer } from '../http/hooks.js';
import { InputError, messageOf } from '../model/errors.js';
import { Session, type WaitOptions, waitTime, withWaitOptions } from './session.js';

export function emit(program: Command): void {
  withWaitOptions(program.command('emit'))
    .description('send events from a file: one, an array, or JSON Lines')
    .argument('<file>', 'the file, or - for standard input')
    .option('--source <name>', 'read them as this source would (default: the first generic source)')
    .action(async (file: string, options: WaitOptions & { source?: string }, command: Command) => {
      const session = new Session(command);
      const { client } = session;
      const call = {
        body: await readInput(file),
        query: { source: options.source },
        wait: waitTime(options),
      };
      await session.conclude(await client.call<HookAnswer>('POST', ['events'], call), options);
    });
}

function readInput(file: string): Promise<Buffer> {
  if (file === '-') return buffer(process.stdin);
  return readFile(file).catch((error: unknown) => {
    throw new InputError(`cannot read ${file}: ${messageOf(error)}`);
  });
}
