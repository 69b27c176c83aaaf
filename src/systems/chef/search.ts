import { isMapping } from '../../model/json.js';
import { groupBy } from '../../model/lists.js';
import { type ChefApi, checkName } from './api.js';
import type { NameListing } from './listing.js';
import { ATTRIBUTES, type ChefNodeFacts, factsInRow } from './nodes.js';

/** Infra Server gives no result beyond this one. */
const LAST_RESULT = 10_000;

/** The rows that one search asks for. */
const PAGE = 1000;

/** Short of a page, to leave room for nodes that arrive between the listing and the search. */
const MOST_MATCHES = 900;

/** In characters, once encoded. nginx allows 8 KB for the line of a request. */
const LONGEST_QUERY = 4000;

/** goiardi goes through its whole index for each term. */
const MOST_TERMS = 100;

/** One alternative in a query, and the names that it is known to match. */
interface Term {
  text: string;
  names: string[];
}

type Query = Term[];

/**
 * Queries are planned to fit one page, because neither server keeps its order from page to page.
 * They run one at a time: for each row, Chef loads a whole node.
 */
export async function describeNodes(
  api: ChefApi,
  fleet: NameListing,
  names: string[],
): Promise<ChefNodeFacts[]> {
  const missing = new Set(names.map(checkName));
  const described: ChefNodeFacts[] = [];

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

async function search(api: ChefApi, query: Query): Promise<ChefNodeFacts[]> {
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

function encodeQuery(query: Query): string {
  return encodeURIComponent(query.map(({ text }) => text).join(' OR '));
}

/** About a hundred nodes to a query. */
function queriesByName(names: string[]): Query[] {
  return pack(names.map(exactTerm));
}

/** Up to a page of nodes to a query, whether they are wanted or only share a prefix with one that is. */
function queriesByPrefix(wanted: ReadonlySet<string>, fleet: string[]): Query[] {
  return pack(prefixTerms(fleet, 1).filter(({ names }) => names.some((name) => wanted.has(name))));
}

function prefixTerms(names: string[], length: number): Term[] {
  return [...groupBy(names, (name) => name.slice(0, length)).values()].flatMap((group) => {
    if (group.length === 1) return group.map(exactTerm);
    if (group.length > MOST_MATCHES) return prefixTerms(group, length + 1);
    return { text: `name:${escaped(group.reduce(commonPrefix))}*`, names: group };
  });
}

/** The longer the prefix, the fewer strangers match: `name:` also finds nested attributes, such as kernel.name. */
function commonPrefix(one: string, other: string): string {
  let length = one.length;
  while (!other.startsWith(one.slice(0, length))) length--;
  return one.slice(0, length);
}

function exactTerm(name: string): Term {
  const isOperator = /^(AND|OR|NOT)$/.test(name);
  return { text: `name:${escaped(name)}${isOperator ? '*' : ''}`, names: [name] };
}

/** Of the characters in a name, only these two mean something in a query. */
function escaped(text: string): string {
  return text.replace(/[-:]/g, '\\$&');
}

function pack(terms: Term[]): Query[] {
  const queries: Query[] = [];
  let query: Query = [];
  let length = 0;
  let matches = 0;
  for (const term of terms) {
    const added = encodeURIComponent(` OR ${term.text}`).length;
    const fits = length + added <= LONGEST_QUERY && matches + term.names.length <= MOST_MATCHES;
    if (query.length === 0 || query.length === MOST_TERMS || !fits) {
      query = [];
      queries.push(query);
      length = matches = 0;
    }
    query.push(term);
    length += added;
    matches += term.names.length;
  }
  return queries;
}
