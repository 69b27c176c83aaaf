import { hash } from 'node:crypto';
import { InputError, LimitError, quote } from '../../model/errors.js';
import { findAt, isMapping } from '../../model/json.js';
import { inField } from '../../model/text.js';
import type { HttpReply } from '../http.js';
import { type JsonPage, parseJson } from './json.js';
import type { ListMetadata } from './paging.js';

const MOST_PAGES = 10_000;
const MOST_ROWS = 1_000_000;

/** A list that an API serves as JSON, perhaps in pages. */
interface PagedList {
  /** The path to the next page's URL, where it is not in a usual place. */
  next?: string;
  /** It throws unless the reply is a page. */
  get(page: URL): Promise<HttpReply>;
  /** Takes in one page, and says how many rows that had. `counts` is what the reply's headers say of the list. */
  read(tree: unknown, counts: object): JsonPage & { rows: number };
}

/** Reads every page, or fails. */
export async function readPages(first: URL, list: PagedList): Promise<void> {
  const { origin } = first;
  const visited = new Set<string>();
  const totals = new Set<number>();
  const seen = new Set<string>();
  let hasRepeats = false;
  let allRows = 0;

  for (let url: URL | undefined = first; url; ) {
    const page: URL = url;
    if (visited.has(page.href)) throw new InputError(`page ${visited.size} leads back to an earlier one`);
    if (visited.size >= MOST_PAGES || allRows > MOST_ROWS)
      throw new LimitError(
        `the list is longer than the limit of ${MOST_PAGES} pages or ${MOST_ROWS} entries`,
      );
    visited.add(page.href);

    const reply = await list.get(page);
    url = inField(`page ${visited.size} of ${origin}`, () => {
      const tree = parseJson(reply.body);
      const { entries, metadata, rows } = list.read(tree, countsIn(reply));
      if (visited.size > 1 && isMapping(tree) && Object.keys(tree).length === 0)
        throw new InputError('it has no list');
      allRows += rows;
      // Some give the size of the page alone.
      if (metadata.total > rows) totals.add(metadata.total);

      const digests = entries.map((entry) => hash('sha1', JSON.stringify(entry), 'base64'));
      hasRepeats ||= digests.some((digest) => seen.has(digest));
      for (const digest of digests) seen.add(digest);
      return nextUrlOf(tree, metadata, reply, page, list.next);
    });
  }

  // Pages that go by position skip an entry when one before it is deleted meanwhile, or the order changes.
  if (totals.size > 1 || hasRepeats)
    throw new Error(`the list at ${origin} changed while its pages were read`);
  const [total = 0] = totals;
  if (total > allRows)
    throw new InputError(
      `${origin} gave ${allRows} of ${total} entries; set \`next\`, or ask for all at once in \`url\``,
    );
}

/** The headers in which APIs count their entries and pages, with the total of a range such as `items 0-99/250`. */
function countsIn({ headers }: HttpReply): object {
  const counts = Object.entries(headers).filter(([name]) => /^x-(total|page$)/.test(name));
  return { ...Object.fromEntries(counts), total: String(headers['content-range']).split('/')[1] };
}

/** The headers hold secrets, so they go to no other origin. */
function nextUrlOf(
  tree: unknown,
  metadata: ListMetadata,
  { headers }: HttpReply,
  page: URL,
  path: string | undefined,
): URL | undefined {
  const named = path === undefined ? undefined : findAt(tree, path).find(({ value }) => value);
  const [, linked] = /<([^<>]*)>[^,<]*;\s*rel="?[\w ]*\bnext\b/i.exec(String(headers.link ?? '')) ?? [];
  const next = named?.value ?? linked ?? metadata.next?.value;
  if (next === undefined) return undefined;

  if (typeof next !== 'string' || !/^(https?:\/\/|[/?])/.test(next) || !URL.canParse(next, page.href))
    throw new InputError(
      'there is a next page, and no link to it; set `next` to the path of one, or ask for all at once in `url`',
    );
  const url = new URL(next, page);
  if (url.origin !== page.origin)
    throw new InputError(
      `the next page is at ${quote(url.origin)}; have the server, or its proxy, give the origin that \`url\` has`,
    );
  return url;
}
