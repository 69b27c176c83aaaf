import type { Command } from 'commander';
import type { RetirementPreview, VerdictPreview } from '../engine/look/retirement.js';
import type { EventSummary } from '../engine/reports/reports.js';
import type { UnknownName } from '../engine/reports/search.js';
import { isOpen, type Status } from '../model/results.js';
import { inField, parseInstanceId } from '../model/text.js';
import { EXIT } from './exit.js';
import { describeResult, indent, machineLine } from './render.js';
import { hostArgument, REASON, Session, type WaitOptions, waitTime, withWaitOptions } from './session.js';
import { askOrRunAlone } from './standalone.js';

interface Options extends WaitOptions {
  handler?: string;
  instanceId?: string;
  reason?: string;
  dryRun?: true;
}

const OUTCOMES: Record<Status, string> = {
  planned: 'would be carried out',
  done: 'would change nothing',
  partial: 'would leave something',
  skipped: 'would be skipped',
  held: 'would be held',
  pending: 'would wait',
  unresolved: 'would wait',
  failed: 'cannot be previewed in full',
};

const VERDICTS: Record<VerdictPreview['outcome'], string> = {
  gone: 'it is gone',
  alive: 'it shows life',
  unknown: 'no system can tell, so your word counts',
  waiting: 'it would be asked again',
};

export function retire(program: Command): void {
  withWaitOptions(program.command('retire'))
    .description('say that the machines that hold these names are gone')
    .argument('<name...>', 'the hosts')
    .option('--dry-run', "show the verdict and each handler's plan, and store nothing")
    .option('--instance-id <id>', 'which machine, where several hold the name', instanceIdOption)
    .option('--handler <name>', 'run only this handler, and retire nobody')
    .option(...REASON)
    .action(async (typed: string[], options: Options, command: Command) => {
      const session = new Session(command);
      const names = typed.map(hostArgument);
      const [name = ''] = names;
      if (options.dryRun) await preview(session, names, options);
      else
        await (names.length === 1
          ? retireOne(session, name, options)
          : retireSeveral(session, names, options));
    });
}

function instanceIdOption(text: string): string {
  return inField('instanceId', () => parseInstanceId(text));
}

async function retireOne(session: Session, name: string, options: Options): Promise<void> {
  const { handler, instanceId, reason } = options;
  const parameters = { name, handler, instanceId, reason };
  const answer = await session.client.call('DELETE /hosts/{name}', parameters, { wait: waitTime(options) });
  const unknown = handler === undefined ? answer.unknownName : undefined;
  await session.conclude(answer, options, () => describeUnknown(name, unknown, answer.events));
}

async function retireSeveral(session: Session, names: string[], options: Options): Promise<void> {
  const { handler, instanceId, reason } = options;
  const call = { body: bodyOf(names), wait: waitTime(options) };
  const answer = await session.client.call('POST /retirements', { handler, instanceId, reason }, call);
  const eventsOf = (name: string): EventSummary[] => answer.events.filter((event) => event.name === name);
  // With one handler named, the others have not looked.
  const unknownNames = handler === undefined ? answer.unknownNames : [];
  await session.conclude(answer, options, () =>
    unknownNames.flatMap((unknown) => describeUnknown(unknown.name, unknown, eventsOf(unknown.name))),
  );
}

async function preview(session: Session, names: string[], { handler, instanceId }: Options): Promise<void> {
  const answer = await askOrRunAlone(session, {
    service: (client) =>
      client.call('POST /retirements/preview', { handler, instanceId }, { body: bodyOf(names) }),
    standalone: (standalone) => standalone.previewRetirements({ names, handler, instanceId }),
  });
  session.print(answer, () => [
    ...answer.hosts.flatMap(describePreview),
    'Dry run: nothing was stored or changed.',
  ]);

  const statuses = answer.hosts.flatMap(({ status, results }) => [
    status,
    ...results.map((result) => result.status),
  ]);
  const wouldEnd = answer.hosts.every(({ status }) => status === 'planned' || status === 'done');
  const isIncomplete =
    statuses.includes('failed') || answer.hosts.some(({ verdict }) => verdict?.unreached.length);
  if (isIncomplete) process.exitCode = EXIT.failed;
  else if (!wouldEnd) process.exitCode = EXIT.notDone;
}

function bodyOf(names: string[]): Buffer {
  return Buffer.from(JSON.stringify({ names }));
}

function describePreview(preview: RetirementPreview): string[] {
  const { name, reason, machines, verdict, results, unknownName } = preview;
  return [
    `${name}: ${outcomeOf(preview)}${reason ? ` (${reason})` : ''}`,
    ...indent([
      ...describeUnknown(name, unknownName, []),
      ...machines.map((machine) => `machine: ${machineLine(machine)}`),
      ...(verdict ? [`verdict: ${VERDICTS[verdict.outcome]} (${verdict.reason})`] : []),
      ...results.flatMap((result) => describeResult(result, { isPreview: true })),
    ]),
  ];
}

function outcomeOf({ status, results, onlyShown }: RetirementPreview): string {
  if (status !== 'planned' || onlyShown.length === 0) return OUTCOMES[status];
  const isAnyLive = results.some((each) => each.status === 'planned' && !onlyShown.includes(each.handler));
  return isAnyLive
    ? `would be carried out in part, as the config has dryRun for ${onlyShown.join(' and ')}`
    : 'would only be shown, as the config has dryRun';
}

function describeUnknown(name: string, unknown: UnknownName | undefined, events: EventSummary[]): string[] {
  if (!unknown) return [];
  // A system that is yet to be read may have a machine from before sexton's time.
  const fact = events.some(({ status }) => isOpen(status))
    ? `No event has ever told of ${name}, and no handler has found anything so far.`
    : `Nothing has ever had the name ${name}: no event told of it, and no handler found anything.`;
  const { nearest } = unknown;
  return nearest.length > 0 ? [fact, `Did you mean ${nearest.join(' or ')}?`] : [fact];
}
