import type { Command } from 'commander';
import type { HookAnswer } from '../http/hooks.js';
import { hostArgument, REASON, Session, type WaitOptions, waitTime, withWaitOptions } from './session.js';

interface Options extends WaitOptions {
  handler?: string;
  instanceId?: string;
  reason?: string;
}

export function retire(program: Command): void {
  withWaitOptions(program.command('retire'))
    .description('say that the machine that holds a name is gone')
    .argument('<name>', 'the host', hostArgument)
    .option('--instance-id <id>', 'which machine, where several hold the name')
    .option('--handler <name>', 'run only this handler, and retire nobody')
    .option(...REASON)
    .action(async (name: string, options: Options, command: Command) => {
      const session = new Session(command);
      const { handler, instanceId, reason } = options;
      const call = { query: { handler, instanceId, reason }, wait: waitTime(options) };
      await session.conclude(await session.client.call<HookAnswer>('DELETE', ['hosts', name], call), options);
    });
}
