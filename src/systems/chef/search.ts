import { isMapping } from '../../model/json.js';
import type { ChefApi } from './api.js';
import { ATTRIBUTES, factsInRow } from './facts.js';
import type { Listing } from './listing.js';
import { checkName } from './names.js';
import type { NodeFacts } from './objects.js';
import { encodeQuery, PAGE, type Query, queriesByName, queriesByPrefix } from './queries.js';

/** Infra Server gives no result beyond this one. */
const LAST_RESULT = 10_000;

/**
 * Queries are planned to fit one page, because neither server keeps its order from page to page.
 * They run one at a time: for each row, Chef loads a whole node.
 */
export async function describeNodes(api: ChefApi, fleet: Listing, names: string[]): Promise<NodeFacts[]> {
  const missing = new Set(names.map(checkName));
  const described: NodeFacts[] = [];

  async function run(queries: Query[]): Promise<void> {
    for (const query of queries) {
      for (const facts of await search(api, query)) {
        if (missing.delete(facts.name)) described.push(facts);
      }
    }
  }

  const byName = queriesByName([...missing]);
  if (byName.length > 1) {
    const byPrefix = queriesByPrefix(missing, await fleet.names());
    if (byPrefix.length < byName.length) await run(byPrefix);
  }
  await run(queriesByName([...missing]));
  return described;
}

async function search(api: ChefApi, query: Query): Promise<NodeFacts[]> {
  const { total, nodes } = await readPage(api, query, 0);

  // goiardi's total is the size of the page, so a full one may hide any number of results.
  const isCutShort = total >= LAST_RESULT || total === PAGE;
  if (isCutShort && query.length > 1) {
    const half = Math.ceil(query.length / 2);
    return [...(await search(api, query.slice(0, half))), ...(await search(api, query.slice(half)))];
  }

  // A page can be short without being the last.
  for (let start = PAGE; start < Math.min(total, LAST_RESULT); start += PAGE) {
    nodes.push(...(await readPage(api, query, start)).nodes);
  }
  return nodes;
}

async function readPage(api: ChefApi, query: Query, start: number) {
  const page = await api.request(
    'POST',
    `search/node?q=${encodeQuery(query)}&start=${start}&rows=${PAGE}`,
    ATTRIBUTES,
  );
  if (!isMapping(page) || typeof page.total !== 'number' || !Array.isArray(page.rows)) {
    throw new Error(`${api.url} answered a search with something other than results`);
  }
  return { total: page.total, nodes: page.rows.flatMap((row) => factsInRow(row) ?? []) };
}
