import type { Command } from 'commander';
import type { EventSummary } from '../engine/reports/reports.js';
import type { Answer } from '../http/routes/index.js';
import { InputError } from '../model/errors.js';
import type { Action } from '../model/events.js';
import { groupBy } from '../model/lists.js';
import { EXIT } from './exit.js';
import { asOptions, describeGone, firstNames, type SelectionOptions, withSelection } from './selection.js';
import { hostArgument, REASON, Session, type WaitOptions, waitTime, withWaitOptions } from './session.js';

interface Options extends WaitOptions, SelectionOptions {
  all?: true;
  event?: string;
  status?: string;
  pending?: true;
  reason?: string;
}

export function release(program: Command): void {
  const all =
    'everything held, doubts too, and reset the brake; "brake release" takes only what the brake holds';
  withWaitOptions(declare(program, 'release', all)).description('approve the plans that "held" shows');
}

export function discard(program: Command): void {
  const all = 'everything held, and reset the brake; "brake discard" takes only what the brake holds';
  declare(program, 'discard', all)
    .description('take claims back, so that their machines count as living')
    .option('--status <list>', 'only the events with such work: any of held, failed, unresolved, pending')
    .option('--pending', 'also what has not been worked on yet, as after "pause"');
}

export function retry(program: Command): void {
  withWaitOptions(declare(program, 'retry', 'everything failed')).description('run failed work again');
}

/** The three commands differ only in their verb. */
function declare(program: Command, action: Action, all: string): Command {
  return withSelection(program.command(action))
    .argument('[name]', 'the host', hostArgument)
    .option('--event <id>', 'one event, instead of a host')
    .option('--all', all)
    .option(...REASON)
    .action(async (name: string | undefined, options: Options, command: Command) => {
      checkScope(name, options);
      const session = new Session(command);
      const answer = await send(session, action, name, options);
      if (answer.events.length > 0) {
        await session.conclude(answer, options);
        if ('gone' in answer) session.remark(describeDiscarded(answer, options));
        return;
      }
      const scope = name ?? options.event ?? asOptions(options).trim();
      session.print(answer, () => [`There is nothing to ${action}${scope ? ` for ${scope}` : ''}.`]);
      if (!options.all) process.exitCode = EXIT.notDone;
    });
}

function send(
  { client }: Session,
  action: Action,
  name: string | undefined,
  options: Options,
): Promise<{ events: EventSummary[] } | Answer<'POST /discard'>> {
  const { event, source, match, status, reason, pending } = options;
  const parameters = { source, match, status, reason, pending };
  const wait = waitTime(options);
  if (name) return client.call(`POST /hosts/{name}/${action}`, { name, ...parameters }, { wait });
  if (event) return client.call(`POST /events/{id}/${action}`, { id: event, ...parameters }, { wait });
  return client.call(`POST /${action}`, parameters, { wait });
}

function checkScope(name: string | undefined, { all, event, source, match }: Options): void {
  const isForMany = all || match !== undefined || (source !== undefined && name === undefined);
  if ([name !== undefined, event !== undefined, isForMany].filter(Boolean).length !== 1)
    throw new InputError('give one of a name, --event, or for many hosts --source, --match or --all');
  if (event !== undefined && !/^\w+$/.test(event))
    throw new InputError('--event takes an id as "sexton held" prints it');
}

/** What a discard took along, and what it came too late for. */
export function describeDiscarded(
  { alongside, gone }: Answer<'POST /discard'>,
  { match }: SelectionOptions,
): string[] {
  const others = [...groupBy(alongside, ({ handler, status }) => `${handler}'s ${status} work`)].map(
    ([work, own]) => `This also ended ${work} on ${firstNames([...new Set(own.map(({ name }) => name))])}.`,
  );
  return [...others, ...describeGone(gone, match)];
}
