import type { Command } from 'commander';
import type { EventReport } from '../engine/reports/reports.js';
import { BRAKE_HOLDS } from '../model/brake.js';
import { groupBy } from '../model/lists.js';
import { count } from '../model/text.js';
import type { ServiceClient } from './client.js';
import { describeEvent, indent } from './render.js';
import { asOptions, firstNames, type SelectionOptions, withSelection } from './selection.js';
import { Session } from './session.js';

interface Options extends SelectionOptions {
  status: string;
  full?: true;
}

/** Why an event is open. It has several if its handlers differ. */
interface Cause {
  event: EventReport;
  status: string;
  reason: string;
}

const MOST_LISTED = 10;
const MOST_REASONS = 12;

export function held(program: Command): void {
  withSelection(program.command('held'))
    .description('the work that needs an operator, by reason and source')
    .option(
      '--status <list>',
      'which work: any of held, failed, unresolved, pending',
      'held,failed,unresolved',
    )
    .option('--full', `every event with its plan, even if there are over ${MOST_LISTED}`)
    .action(async (options: Options, command: Command) => {
      const session = new Session(command);
      const events = await fetchAll(session.client, options);
      session.print({ events }, () => describeWork(events, options));
    });
}

async function fetchAll(client: ServiceClient, { status, source, match }: Options): Promise<EventReport[]> {
  const events: EventReport[] = [];
  let after: string | undefined;
  do {
    const page = await client.call('GET /held', { status, source, match, after });
    for (const event of page.events) events.push(event);
    after = page.next ?? undefined;
  } while (after !== undefined);
  return events;
}

function describeWork(events: EventReport[], options: Options): string[] {
  const statuses = options.status.split(',').map((status) => status.trim());
  const selected = asOptions(options);
  if (events.length === 0) return [`Nothing is ${either(statuses)}${selected && ` for${selected}`}.`];

  const causes = events.flatMap((event) => causesOf(event, statuses));
  const groups = [...groupBy(causes, kindOf).values()].sort((a, b) => b.length - a.length);
  const shown = options.full ? groups : groups.slice(0, MOST_REASONS);
  const isBraked = causes.some(({ reason }) => reason.startsWith(BRAKE_HOLDS));
  return [
    `${count(new Set(events.map(({ id }) => id)).size, 'event')}, by reason and source:`,
    ...indent(shown.flatMap(describeGroup)),
    ...(groups.length > shown.length ? [`  and ${count(groups.length - shown.length, 'more reason')}`] : []),
    '',
    ...(isBraked
      ? ['"sexton brake" shows what is already gone, and how to release or discard what the brake holds.']
      : []),
    ...(options.full || events.length <= MOST_LISTED
      ? events.flatMap(describeEvent)
      : ['--full lists every event with its plan, and --source and --match narrow the list.']),
  ];
}

/** Work that is held only behind other work has that work's cause. */
function causesOf(event: EventReport, statuses: string[]): Cause[] {
  const open = event.results.filter(({ status }) => statuses.includes(status));
  const own = open.filter(({ waits }) => !waits);
  const results = [own, open].find(({ length }) => length > 0) ?? [event];
  const causes = results.map(({ status, reason }) => ({
    event,
    status,
    reason: reason ?? 'it waits its turn',
  }));
  return [...new Map(causes.map((cause) => [kindOf(cause), cause])).values()];
}

/** Reasons that differ only in a name, an id, an address, a time or a number are one. */
function kindOf({ event, status, reason }: Cause): string {
  const isParticular = (word: string): boolean => /\d|\.\w/.test(word) || word === event.name?.split('.')[0];
  return [status, event.source, ...reason.split(' ').filter((word) => !isParticular(word))].join(' ');
}

function describeGroup(causes: Cause[]): string[] {
  const [first] = causes;
  if (!first) return [];
  const events = new Set(causes.map(({ event }) => event.id)).size;
  const names = new Set(causes.map(({ event }) => event.name ?? event.instanceId ?? event.id));
  const like = causes.some(({ reason }) => reason !== first.reason) ? ', for reasons like' : '';
  return [
    `${events} ${first.status}, from ${first.event.source}${like}: ${first.reason}`,
    `  ${firstNames([...names])}`,
  ];
}

/** The formatter is made here, since its locale data would take 8 MB in every process, the service's too. */
function either(words: string[]): string {
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(words);
}
