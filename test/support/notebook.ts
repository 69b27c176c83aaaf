import { catalog } from '../../src/app/catalog.js';
import type { Work } from '../../src/model/work.js';
import { Section } from '../../src/toolkit/settings.js';
import { startSexton } from './sexton.js';

/** A system in memory, for tests of the engine: a set of entries for each host, and hooks to misbehave with. */
export class Notebook {
  readonly entries = new Map<string, Set<string>>();
  readonly calls: string[] = [];
  beforePlan: (host: string, work: Work) => unknown = () => {};
  beforeApply: (host: string) => unknown = () => {};

  write(short: string, ...entries: string[]) {
    const host = `${short}.example.test`;
    this.entries.set(host, new Set([...(this.entries.get(host) ?? []), ...entries]));
  }

  read(short: string) {
    return [...(this.entries.get(`${short}.example.test`) ?? [])];
  }

  async plan({ name, holders, work }) {
    this.calls.push(`plan ${name}`);
    await this.beforePlan(name, work);
    const entries = holders.length > 0 ? [] : [...(this.entries.get(name) ?? [])];
    const toChange = (key) => ({
      key,
      summary: `remove ${key}`,
      destructive: true,
      addresses: [key],
      old: key,
      name,
    });
    return { changes: entries.map(toChange) };
  }

  async apply(changes) {
    this.calls.push(`apply ${changes[0].name}`);
    await this.beforeApply(changes[0].name);
    for (const { name, key } of changes) this.entries.get(name)?.delete(key);
  }
}

/** sexton with one notebook for each of `handlers`, whose values are more settings for it. */
export async function startWithNotebooks(
  settings: object = {},
  handlers: Record<string, object> = { book: {} },
  { concurrency = 64, otherSystems = [] } = {},
) {
  const names = Object.keys(handlers);
  const books = Object.fromEntries(names.map((name) => [name, new Notebook()]));
  const shelf = {
    type: 'shelf',
    schema: Section({}),
    holdsKeys: true,
    create: () => ({ close: async () => {} }),
  };
  const notebook = {
    type: 'notebook',
    schema: Section({}),
    systems: ['shelf'],
    accepts: ['retirement', 'drop', 'revocation'],
    concurrency,
    create: (_settings, _system, { name }) => books[name],
  };
  const sexton = await startSexton(
    {
      systems: { shelf: { type: 'shelf' } },
      handlers: Object.fromEntries(
        names.map((name) => [name, { type: 'notebook', system: 'shelf', ...handlers[name] }]),
      ),
      ...settings,
    },
    { ...catalog, systems: [shelf, ...otherSystems], handlers: [notebook] },
  );
  return { sexton, ...books };
}

/** A place where a handler stops until the test lets it go. */
export function gate() {
  let open = () => {};
  let arrive = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  return {
    reached,
    open: () => open(),
    pass() {
      arrive();
      return opened;
    },
  };
}

export const throwing = (error: Error) => () => {
  throw error;
};
