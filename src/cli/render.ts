import type { FailingSearch } from '../engine/leftovers/faults.js';
import type { MachineReport } from '../engine/look/find.js';
import type { ChangeReport, EventReport, EventSummary, ResultReport } from '../engine/reports/reports.js';
import { count } from '../model/text.js';

type Shown = EventSummary & Partial<EventReport> & { duplicate?: boolean };

/** An event and, where they are known, each handler's result under it. */
export function describeEvent(event: Shown): string[] {
  const {
    id,
    type,
    name,
    instanceId,
    addresses,
    status,
    duplicate,
    time,
    source,
    by,
    reason,
    results = [],
  } = event;
  const subject = [name, instanceId, ...addresses].filter((part) => part !== null).join(' ');
  const origin = [
    `event ${id}`,
    source && `from ${source}`,
    by && `by ${by}`,
    time,
    duplicate && 'a duplicate',
  ].filter(Boolean);
  const details = [
    origin.join(', '),
    ...(reason ? [`reason: ${reason}`] : []),
    ...results.flatMap((result) => describeResult(result)),
  ];
  return [`${status}: ${type} ${subject}`, ...indent(details)];
}

export function describeResult(
  { name, handler, status, reason, changes, left }: ResultReport,
  { isPreview = false } = {},
): string[] {
  const why = reason ?? (status === 'done' && changes.length === 0 ? 'nothing to change' : null);
  const prefixOf = ({ unconfirmed }: ChangeReport): string => {
    if (isPreview || status === 'planned' || status === 'held') return 'would ';
    return unconfirmed || status === 'skipped' ? 'unconfirmed: ' : '';
  };
  return [
    `${handler}${name ? ` for ${name}` : ''}: ${status}${why ? ` (${why})` : ''}`,
    ...indent(changes.map((change) => `${prefixOf(change)}${change.summary}`)),
    ...indent(left.map(({ summary }) => `left: ${summary}`)),
  ];
}

export function machineLine({ instanceIds, addresses, born, retired }: MachineReport): string {
  const who = [...instanceIds, ...addresses].join(' ') || 'one with no known id or address';
  return [who, born && `born ${born}`, retired ? `retired ${retired}` : 'holds the name']
    .filter(Boolean)
    .join(', ');
}

export function describeFailingSearch({ handler, hosts, since, detail }: FailingSearch): string {
  return `Since ${since}, ${handler} has failed to search for the leftovers of ${count(hosts, 'host')}, and keeps trying: ${detail}`;
}

/** Goes after a verb: " by night-shift (an upgrade)". */
export function byWhom({ by, reason }: { by?: string | null; reason?: string | null }): string {
  return `${by ? ` by ${by}` : ''}${reason ? ` (${reason})` : ''}`;
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** Lines up columns. */
export function alignColumns(rows: string[][]): string[] {
  const widthOf = (column: number): number =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
