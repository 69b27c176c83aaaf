import type { NotedAction } from '../contracts/route.js';
import type { LogPointer } from '../model/audit.js';
import { OPERATOR } from '../model/events.js';
import { type Selection, selectsHost } from '../model/selection.js';
import { RETENTION } from '../model/surplus.js';
import type { Clock } from '../model/time.js';
import { hostIn, lineAt, lineOfAction, parseAuditLine } from './audit-lines.js';
import type { Connection } from './connection.js';
import type { OperatorAction } from './controls.js';
import { keys } from './keys.js';

/** Redis reads or removes this many in a few milliseconds. */
const LINES_A_CALL = 4000;

/** A page ends here though it is not full, so that a filter that matches little cannot make one request endless. */
const MOST_EXAMINED = 1_000_000;

const WORDS_OF_A_PATTERN = 3;
const LONGEST_SUMMARY = 300;
const LONGEST_OLD_VALUE = 1000;

/** Its line holds all of it. */
export type LoggedAction = OperatorAction | (NotedAction & { time: number });

type Item = LogPointer | LoggedAction;

export interface LogQuery extends Selection {
  since?: number;
  /** What happened at this very time is left out. */
  until?: number;
  /** Only what comes after this line, in the order that is asked for. */
  after?: string;
  newestFirst?: boolean;
  by?: string;
  /** Counts decisions and writes to the journal. One write may have several changes. */
  limit: number;
}

/** The decisions and the writes to the journal of all hosts, by time. A line is written in one step with what it points at. */
export class AuditIndex {
  constructor(
    private readonly connection: Connection,
    private readonly now: Clock,
  ) {}

  /** `last` is the line that the next page comes after, if there may be one. */
  async page(query: LogQuery): Promise<{ items: Item[]; last?: string }> {
    const found: string[] = [];
    let examined = 0;
    for await (const { candidates, last } of this.read(query)) {
      for (const line of candidates) {
        if (!passes(line, query)) continue;
        if (found.length === query.limit) return { items: found.map(decode), last: found.at(-1) };
        found.push(line);
      }
      examined += LINES_A_CALL;
      if (examined >= MOST_EXAMINED) return { items: found.map(decode), last };
    }
    return { items: found.map(decode) };
  }

  /** In pieces, so that neither Redis nor this process holds a long span at once. The final one has no `last`. */
  private async *read(query: LogQuery): AsyncIterable<{ candidates: string[]; last?: string }> {
    const { since = 0, until, after, newestFirst = false } = query;
    // A `since` such as "1h" has moved on since the page before, and would skip what lies between.
    const isResumed = after !== undefined && !newestFirst;
    const oldest = lineAt(Math.max(isResumed ? 0 : since, this.now() - RETENTION));
    const newest = lineAt(until ?? Number.POSITIVE_INFINITY);
    const holding = textsRequiredBy(query);
    let last = after;
    do {
      // No line is a time alone, so both bounds can be exclusive.
      const from = !newestFirst && last && last > oldest ? last : oldest;
      const to = newestFirst && last && last < newest ? last : newest;
      const input = { from, to, newestFirst, most: LINES_A_CALL, holding };
      const [read, lastRead, text] = await this.connection.run<[number, string, string]>('audit', input);
      last = read === LINES_A_CALL ? lastRead : undefined;
      yield { candidates: text === '' ? [] : text.split('\n'), last };
    } while (last !== undefined);
  }

  /** For what is no event, and so has no other record. */
  async note(actions: NotedAction[]): Promise<void> {
    if (actions.length === 0) return;
    const time = this.now();
    const members = actions.flatMap((action) => [0, lineOfAction({ time, ...shortened(action) })]);
    await this.connection.use((redis) => redis.zadd(keys.audit, ...members));
  }

  /** Removes some of the lines that are past the retention. Any number of processes may do so at once. */
  async expire(): Promise<void> {
    const cutoff = `(${lineAt(this.now() - RETENTION)}`;
    await this.connection.use(async (redis) => {
      const expired = await redis.zrangebylex(keys.audit, '-', cutoff, 'LIMIT', 0, LINES_A_CALL);
      if (expired.length > 0) await redis.zrem(keys.audit, expired);
    });
  }
}

/** Thousands of lines are read at once, and any of them may travel in a URL as `after`. */
function shortened(action: NotedAction): NotedAction {
  const cut = (text: string, longest: number): string =>
    text.length > longest ? `${text.slice(0, longest)}...` : text;
  const old = JSON.stringify(action.old ?? null);
  return {
    ...action,
    summary: cut(action.summary, LONGEST_SUMMARY),
    old: old.length > LONGEST_OLD_VALUE ? cut(old, LONGEST_OLD_VALUE) : action.old,
  };
}

function decode(line: string): Item {
  const item = parseAuditLine(line);
  return typeof item === 'string' ? (JSON.parse(item) as LoggedAction) : item;
}

export function isPointer(item: Item): item is LogPointer {
  return 'host' in item;
}

/** An action that was narrowed to a source is about that source's events. */
export function authorsOf({ source = OPERATOR, by }: LoggedAction): Pick<LogPointer, 'sources' | 'by'> {
  return { sources: [source], by: by === undefined ? [] : [by] };
}

/** Redis can look for plain text, and so keep back most of the lines that would not pass. */
function textsRequiredBy({ match, source, by }: LogQuery): string[] {
  const words = match?.text.toLowerCase().match(/[^*?.]+/g) ?? [];
  return [by, ...words.slice(0, WORDS_OF_A_PATTERN), source].filter((text) => text !== undefined);
}

function passes(line: string, query: LogQuery): boolean {
  const { match, source, by } = query;
  const host = hostIn(line);
  if (match && (host === undefined || !selectsHost(query, host))) return false;
  if (source === undefined && by === undefined) return true;

  const item = decode(line);
  const authors = isPointer(item) ? item : authorsOf(item);
  return (
    (source === undefined || authors.sources.includes(source)) &&
    (by === undefined || authors.by.includes(by))
  );
}
