import { shared } from '../../async/batch.js';
import { isMapping } from '../../model/json.js';
import type { ChefApi } from './api.js';
import { checkName, isChefName, type Kind } from './names.js';

interface Snapshot {
  names: string[];
  /** Built by the first caller that needs it. */
  byLowerCase?: Map<string, string[]>;
}

/** Every node's name, or every client's. Unlike search, this comes from Chef's database, whole. */
export class Listing {
  readonly #read: () => Promise<Snapshot>;

  constructor(api: ChefApi, kind: Kind) {
    this.#read = shared(async () => ({ names: await listNames(api, kind) }));
  }

  async names(): Promise<string[]> {
    return [...(await this.#read()).names];
  }

  /** The names that equal this spelling in any case. */
  async under(spelling: string): Promise<string[]> {
    const wanted = checkName(spelling).toLowerCase();
    const snapshot = await this.#read();
    snapshot.byLowerCase ??= groupBy(snapshot.names, (name) => name.toLowerCase());
    return snapshot.byLowerCase.get(wanted) ?? [];
  }
}

async function listNames(api: ChefApi, kind: Kind): Promise<string[]> {
  const collection = `${kind}s`;
  const urls = await api.request('GET', collection);
  const isMember = (url: unknown) => typeof url === 'string' && url.includes(`/${collection}/`);
  if (isMapping(urls) && Object.values(urls).every(isMember)) return Object.keys(urls).filter(isChefName);
  throw new Error(`${api.url} answered GET ${collection} with something other than a list of ${collection}`);
}

export function groupBy(names: string[], keyOf: (name: string) => string): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const key = keyOf(name);
    const group = groups.get(key);
    if (group) group.push(name);
    else groups.set(key, [name]);
  }
  return groups;
}
