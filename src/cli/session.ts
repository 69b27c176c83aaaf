import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_CONFIG } from '../config/file.js';
import { findRemote, type Remote } from '../config/remote.js';
import type { EventSummary } from '../engine/reports/reports.js';
import { InputError, messageOf } from '../model/errors.js';
import { parseHostName } from '../model/names.js';
import { inField } from '../model/text.js';
import { MINUTE, parseDuration } from '../model/time.js';
import { ServiceClient } from './client.js';
import { exitCodeFor } from './exit.js';
import { describeEvent } from './render.js';

export interface WaitOptions {
  wait?: true;
  timeout: number;
}

/** More events than this are counted instead of listed. */
const MOST_LISTED = 20;

/** What every command shares: its config, the way to the service, and how it prints. */
export class Session {
  readonly isJson: boolean;
  private readonly config: string | undefined;

  constructor(command: Command) {
    const { config, json } = command.optsWithGlobals<{ config?: string; json?: true }>();
    this.config = config;
    this.isJson = json === true;
  }

  get configPath(): string {
    return this.config ?? DEFAULT_CONFIG;
  }

  get remote(): Remote {
    return findRemote(this.config);
  }

  get client(): ServiceClient {
    return new ServiceClient(this.remote);
  }

  print(data: unknown, forPeople: () => string[]): void {
    console.log(this.isJson ? JSON.stringify(data, null, 2) : forPeople().join('\n'));
  }

  /** More lines for people, after what `print` has printed. */
  remark(lines: string[]): void {
    if (!this.isJson && lines.length > 0) console.log(lines.join('\n'));
  }

  /**
   * Prints events that were just stored or decided. After a wait, it shows their results and sets the exit code.
   * `more` gives lines to go before them.
   */
  async conclude(
    answer: { events: EventSummary[] },
    { wait }: WaitOptions,
    more: (isDetailed: boolean) => string[] = () => [],
  ): Promise<void> {
    const { events } = answer;
    if (wait) process.exitCode = exitCodeFor(events);
    const isDetailed = wait === true && !this.isJson && events.length <= MOST_LISTED;
    const shown = isDetailed ? await Promise.all(events.map((event) => this.withResults(event))) : events;
    const isListed = shown.length > 0 && shown.length <= MOST_LISTED;
    this.print(answer, () => [
      ...more(isDetailed),
      ...(isListed ? shown.flatMap(describeEvent) : [tally(shown)]),
    ]);
  }

  /** The outcome is known already, so a failure to fetch its details must not change the exit code. */
  private async withResults(event: EventSummary): Promise<EventSummary> {
    const report = await this.client.call('GET /events/{id}', { id: event.id }).catch(() => undefined);
    return { ...report, ...event };
  }
}

function tally(events: EventSummary[]): string {
  const counts = new Map<string, number>();
  for (const { status } of events) counts.set(status, (counts.get(status) ?? 0) + 1);
  const parts = [...counts].map(([status, count]) => `${count} ${status}`);
  return parts.length > 0 ? `${events.length} events: ${parts.join(', ')}` : 'no events';
}

export function withWaitOptions(command: Command): Command {
  const timeout = new Option('--timeout <duration>', 'how long to wait; implies --wait')
    .default(MINUTE, '1m')
    .argParser((text) => inField('--timeout', () => parseDuration(text)))
    .implies({ wait: true });
  return command.option('--wait', 'block until the result is verified, and exit by it').addOption(timeout);
}

export function waitTime({ wait, timeout }: WaitOptions): number | undefined {
  return wait ? timeout : undefined;
}

export const REASON = ['--reason <text>', 'why, for the history', ownValue] as const;

/** After `--reason $UNSET`, the next option would be taken for the reason, and `--dry-run` would be lost. */
export function ownValue(text: string): string {
  if (/^--[a-z]/.test(text)) throw new InvalidArgumentError('That is an option, so the value is missing.');
  return text;
}

/** Refuses a bad name before it becomes part of a URL. The service adds the domain. */
export function hostArgument(text: string): string {
  return parseHostName(text);
}

/** A file, or standard input for `-`. */
export function readInput(file: string): Promise<Buffer> {
  if (file === '-') return buffer(process.stdin);
  return readFile(file).catch((error: unknown) => {
    throw new InputError(`cannot read ${file}: ${messageOf(error)}`);
  });
}
