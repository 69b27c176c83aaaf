import { type Command, InvalidArgumentError } from 'commander';
import type { Gone } from '../engine/reports/gone.js';
import { count } from '../model/text.js';
import { indent } from './render.js';
import { ownValue } from './session.js';

export interface SelectionOptions {
  source?: string;
  match?: string;
}

const NAMES_SHOWN = 3;

export function withSelection(command: Command): Command {
  return command
    .option('--source <name>', "only this source's events", onlyValue)
    .option('--match <glob>', 'only the hosts that match, such as "web*"', onlyValue);
}

/** Otherwise the second would replace the first, and the command would seem to have taken both. */
function onlyValue(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('The option is given more than once.');
  return ownValue(text);
}

/** The options again, as a shell takes them, each after a space. */
export function asOptions({ source, match }: SelectionOptions): string {
  const word = (text: string): string =>
    /^[\w.:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
  return (
    (source === undefined ? '' : ` --source ${word(source)}`) +
    (match === undefined ? '' : ` --match ${word(match)}`)
  );
}

export function firstNames(names: string[], total = names.length): string {
  const shown = names.slice(0, NAMES_SHOWN);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

/** By source, the hosts that have already lost something, and the command that restores them. */
export function describeGone(gone: Gone, match: string | undefined): string[] {
  if (gone.total === 0) return [];
  const bySource = gone.sources.flatMap(({ source, hosts, restorable, since }) => {
    const names = gone.hosts.filter(({ sources }) => sources.includes(source)).map(({ name }) => name);
    const [only] = hosts === 1 ? names : [];
    const command = only
      ? `sexton restore ${only} --since ${since}${asOptions({ source })}`
      : `sexton restore --since ${since}${asOptions({ source, match })}`;
    const lost = hosts - restorable;
    const notes = [
      ...(lost > 0 ? [`${count(lost, 'has', 'have')} a successor, or a death from another source too.`] : []),
      ...(restorable > 0 ? [`If those events were false: ${command}`] : []),
    ];
    return [`${hosts} from ${source}: ${firstNames(names, hosts)}`, ...indent(notes)];
  });
  return [`${count(gone.total, 'host is', 'hosts are')} already gone:`, ...indent(bySource)];
}
