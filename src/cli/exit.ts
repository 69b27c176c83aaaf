import { CommanderError } from 'commander';
import { ConfigError } from '../config/file.js';
import { InputError, messageOf } from '../model/errors.js';
import { overallStatus, type Status } from '../model/results.js';
import { ApiError } from './client.js';

export const EXIT = { done: 0, failed: 1, usage: 2, notDone: 3, pending: 4 } as const;

/** 0 only if every event is done, so that a script can rely on it. */
export function exitCodeFor(events: { status: Status }[]): number {
  const unfinished = events.map(({ status }) => status).filter((status) => status !== 'done');
  if (unfinished.length === 0) return EXIT.done;
  const status = overallStatus(unfinished);
  return status === 'pending' || status === 'failed' ? EXIT[status] : EXIT.notDone;
}

/** Prints why a command failed, and gives its exit code. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    // No command was given, and the help has been printed.
    if (error.code === 'commander.help') return EXIT.usage;
    return reportFailure(new InputError(error.message.replace(/^error: /, '')), asJson);
  }

  const isUsage =
    error instanceof ConfigError ||
    error instanceof InputError ||
    (error instanceof ApiError && [400, 401, 403, 413].includes(error.status));
  const message = messageOf(error);
  const code = error instanceof ApiError ? error.code : isUsage ? 'usage' : 'failed';
  if (asJson) console.log(JSON.stringify({ error: { code, message } }));
  console.error(error instanceof ConfigError ? message : `sexton: ${message}`);
  return isUsage ? EXIT.usage : EXIT.failed;
}
