import { type Command, Option } from 'commander';
import { inField } from '../model/text.js';
import { parseTimeout } from '../systems/salt/refresh/refresh.js';
import type { RefreshReport } from '../systems/salt/refresh/results.js';
import { EXIT } from './exit.js';
import { table } from './render.js';
import { Session } from './session.js';

interface Options {
  expect?: string[];
  mine?: true;
  grains?: true;
  system?: string;
  timeout: string;
}

export function refreshPillar(program: Command): void {
  program
    .command('refresh-pillar')
    .description('refresh the pillar of Salt minions, a canary first, and block until it is proven')
    .argument('<target...>', 'globs of minion ids')
    .option('--expect <key=value>', 'a value that each minion must then have; may be repeated', collect)
    .addOption(new Option('--mine', 'update the mine instead').conflicts('grains'))
    .option('--grains', 'refresh the grains, and with them the pillar')
    .option('--system <name>', 'which master, where the config has several')
    .option('--timeout <duration>', 'how long all of it may take', '2m')
    .action(async (targets: string[], options: Options, command: Command) => {
      const session = new Session(command);
      const { expect, system, timeout } = options;
      const body = Buffer.from(JSON.stringify({ targets, system, what: whatOf(options), expect, timeout }));
      const wait = inField('--timeout', () => parseTimeout(timeout));
      const report = await session.client.call<RefreshReport>('POST', ['pillar-refreshes'], { body, wait });

      session.print(report, () => describeReport(report));
      if (report.status === 'done') return;
      console.error(`sexton: ${report.reason}`);
      process.exitCode = EXIT.failed;
    });
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function whatOf({ mine, grains }: Options): string {
  if (mine) return 'mine';
  return grains ? 'grains' : 'pillar';
}

function describeReport({ status, minions }: RefreshReport): string[] {
  const refreshed = minions.filter((minion) => minion.status === 'refreshed');
  return [
    ...table(minions.map((minion) => [minion.id, minion.status, minion.reason ?? ''])),
    `${status}: ${refreshed.length} of ${minions.length} refreshed`,
  ];
}
