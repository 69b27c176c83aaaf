import { valueAt } from '../../../src/model/json.js';

export type Reply = [status: number, body: unknown];

export interface SearchFaults {
  /** Nodes that the index has yet to hear of. */
  unindexed: Set<string>;
  /** Nodes that are counted but left out of their page, as when the user may not read them. */
  filtered: Set<string>;
}

const LAST_RESULT = 10_000;
const TERM = /^name:((?:[\w.]|\\[-:])+)(\*?)$/;

/** Partial search, for queries of the form `name:a OR name:b*`. */
export function search(
  nodes: ReadonlyMap<string, Record<string, unknown>>,
  parameters: URLSearchParams,
  paths: Record<string, string[]>,
  { unindexed, filtered }: SearchFaults,
): Reply {
  const query = parameters.get('q') ?? '*:*';
  const start = Number(parameters.get('start') ?? 0);
  const end = start + Number(parameters.get('rows') ?? 1000);
  const matches = query === '*:*' ? () => true : compile(query);
  if (!matches) return [400, { error: [`invalid search query: '${query}'`] }];
  if (end > LAST_RESULT) return [500, { error: ['internal service error'] }];

  const found = [...nodes].filter(
    // The index also holds each nested attribute under its last key.
    ([name, node]) => !unindexed.has(name) && [name, attribute(node, ['kernel', 'name'])].some(matches),
  );
  const rows = found
    .slice(start, end)
    .filter(([name]) => !filtered.has(name))
    .map(([name, node]) => ({
      url: `/nodes/${name}`,
      data: Object.fromEntries(Object.entries(paths).map(([key, path]) => [key, attribute(node, path)])),
    }));
  return [200, { total: Math.min(found.length, LAST_RESULT), start, rows }];
}

function compile(query: string): ((value: unknown) => boolean) | undefined {
  const patterns: string[] = [];
  for (const term of query.split(' OR ')) {
    const [, text, star] = TERM.exec(term) ?? [];
    if (text === undefined) return undefined;
    patterns.push(text.replaceAll('.', '\\.') + (star ? '' : '$'));
  }
  const pattern = new RegExp(`^(?:${patterns.join('|')})`, 'i');
  return (value) => typeof value === 'string' && pattern.test(value);
}

function attribute(node: Record<string, unknown>, path: string[]): unknown {
  for (const level of [node, node.automatic, node.override, node.normal, node.default]) {
    const value = valueAt(level, path);
    if (value !== undefined) return value;
  }
  return null;
}
