import type { TokenType as Token } from '@streamparser/json';
import { batched } from '../../async/batch.js';
import { type ChefApi, checkName, isChefName, type ObjectKind } from './api.js';

const ALL = Symbol('every name');

/** A name in lower case, or all of them. */
type Wanted = string | typeof ALL;

/** Every node's name, or every client's. Unlike search, this comes from Chef's database, whole. */
export class NameListing {
  /** Concurrent callers share one request, and only the names that they want are kept. */
  private readonly find: (wanted: Wanted) => Promise<string[]>;

  constructor(api: ChefApi, kind: ObjectKind) {
    async function findAll(batch: Wanted[]): Promise<string[][]> {
      const found = new Map<Wanted, string[]>(batch.map((wanted) => [wanted, []]));
      await forEachName(api, kind, (name) => {
        found.get(ALL)?.push(name);
        found.get(name.toLowerCase())?.push(name);
      });
      return batch.map((wanted) => [...(found.get(wanted) ?? [])]);
    }
    this.find = batched(findAll, { size: Number.POSITIVE_INFINITY, concurrency: 1 });
  }

  names(): Promise<string[]> {
    return this.find(ALL);
  }

  /** The names that equal this spelling in any case. */
  async under(spelling: string): Promise<string[]> {
    return this.find(checkName(spelling).toLowerCase());
  }
}

/** Chef sends `{name: url}` for a whole fleet in one reply, which may be tens of megabytes. It is parsed as it comes. */
async function forEachName(api: ChefApi, kind: ObjectKind, take: (name: string) => void): Promise<void> {
  const { JSONParser, TokenType } = await import('@streamparser/json');
  const collection = `${kind}s`;
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false });
  let firstToken: Token | undefined;
  let isFlawed = false;
  parser.onToken = ({ token }) => {
    firstToken ??= token;
  };
  parser.onError = () => {
    isFlawed = true;
  };
  parser.onValue = ({ key: name, value: url }) => {
    if (typeof url !== 'string' || !url.includes(`/${collection}/`)) isFlawed = true;
    else if (typeof name === 'string' && isChefName(name)) take(name);
  };

  await api.stream(collection, (chunk) => parser.write(chunk));
  if (firstToken === TokenType.LEFT_BRACE && parser.isEnded && !isFlawed) return;
  const instead = `something other than a list of ${collection}`;
  throw new Error(`${api.url} answered GET ${collection} with ${instead}; check \`url\``);
}
