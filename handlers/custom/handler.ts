import Type from 'typebox';
import { slots } from '../../src/async/batch.js';
import { withDeadline } from '../../src/async/waiting.js';
import type { Entry, Host, Json } from '../../src/contracts/custom.js';
import type { Finding } from '../../src/contracts/finding.js';
import type { Guards, Handler } from '../../src/contracts/handler.js';
import { InputError, messageOf, PermanentError } from '../../src/model/errors.js';
import { isMapping } from '../../src/model/json.js';
import { masker } from '../../src/model/masking.js';
import { spellingsOf } from '../../src/model/names.js';
import { Path, Secret } from '../../src/toolkit/settings.js';
import { registryHandler } from '../registry/handler.js';
import type { ItemChange } from '../registry/items.js';
import type { Item, ItemHost, ListedItem, Registry } from '../registry/registry.js';
import { readEntries, readSaved, readSurvey } from './entries.js';

/** No machine can have it: RFC 2606. */
export const NOBODY = 'sexton-check.invalid';
const LONGEST_MESSAGE = 2000;

/** A custom handler holds no keys, and its survey finds nothing stale. */
export const CUSTOM_KINDS = ['retirement', 'drop'] as const;

export type CustomKind = (typeof CUSTOM_KINDS)[number];

type Write = (entries: Entry[], host: Host) => unknown;

/** A `CustomHandler` whose answers are not taken on trust. */
export interface UserCode {
  find(host: Host): unknown;
  remove: Write;
  removesByValue?: boolean;
  survey?(): unknown;
  restore?: Write;
  check?(): unknown;
}

interface Terms extends Pick<Guards, 'deadline' | 'secrets'> {
  domain: string | undefined;
  /** What the user calls `find`. */
  finder: string;
  /** How many calls of `find`, `remove` and `restore` may be under way. */
  concurrency: number;
}

/** The user's code finds and removes. Which of its findings may go is decided for it, and so cannot be forgotten. */
export function customHandler(
  code: UserCode,
  { domain, deadline, secrets, finder, concurrency }: Terms,
): Handler<ItemChange<Entry>, CustomKind> {
  const mask = masker(secrets);
  const inTurn = slots(concurrency);
  // A verdict asks about a whole burst at once, which must not keep the handler's own calls waiting behind it.
  const witnessInTurn = slots(concurrency);

  async function guarded<T>(what: string, work: () => Promise<T>): Promise<T> {
    try {
      return await withDeadline(work(), deadline, what);
    } catch (error) {
      const message = mask(describeWithCause(error).slice(0, LONGEST_MESSAGE));
      if (error instanceof InputError)
        throw new PermanentError(`${what} gave a malformed answer: ${message}`);
      // By name, since the module may have no sexton to import, or another copy of it.
      throw isMapping(error) && error.name === 'PermanentError'
        ? new PermanentError(message)
        : new Error(message);
    }
  }

  const hostOf = ({ name, instanceIds, addresses }: ItemHost): Host =>
    structuredClone({ name, spellings: spellingsOf(name, domain), instanceIds, addresses });
  const masked = (entry: Entry): Entry => ({
    ...entry,
    summary: mask(titleOf(entry)),
    alive: entry.alive && mask(entry.alive),
  });
  const find = (host: ItemHost): Promise<Item<Entry>[]> =>
    inTurn(() =>
      guarded(finder, async () =>
        readEntries(await code.find(hostOf(host)))
          .map(masked)
          .map(itemOf),
      ),
    );

  async function write(what: 'remove' | 'restore', items: Item<Entry>[], host: ItemHost): Promise<void> {
    const entries = items.map(({ raw }) => raw);
    await inTurn(() => guarded(what, async () => code[what]?.(structuredClone(entries), hostOf(host))));
  }

  async function* list(): AsyncIterable<ListedItem> {
    for (const entry of await guarded('survey', async () => readSurvey(await code.survey?.())))
      yield { ...entry, summary: mask(titleOf(entry)) };
  }

  const registry: Registry<Entry> = {
    // The user's code is given every spelling at once.
    usesFullNames: true,
    removesByName: code.removesByValue !== true,
    showsLife: true,
    find: (_name, { host, purpose }) =>
      purpose === 'verdict' ? witnessInTurn(() => find(host)) : find(host),
    remove: (items, host) => write('remove', items, host),
    list: code.survey && list,
    restore: code.restore && {
      read: (saved) => itemOf(readSaved(saved)),
      create: (items, host) => write('restore', items, host),
    },
  };

  async function tryFinding(): Promise<string> {
    const found = await find({ name: NOBODY, instanceIds: [], addresses: [] });
    if (found.length === 0) return `${finder} finds nothing for ${NOBODY}`;
    throw new Error(`${finder} finds entries for ${NOBODY}, which no machine is called`);
  }

  async function tryRemoving(): Promise<string> {
    await guarded('check', async () => code.check?.());
    return 'nothing is known to stop a removal';
  }

  return {
    ...registryHandler(registry, domain),
    check: async () => [
      await findingOf(tryFinding, `see that ${finder} gives what is under the host's name, or an empty list`),
      ...(code.check ? [await findingOf(tryRemoving, "see that sexton's user can carry out a removal")] : []),
    ],
  };
}

function itemOf(entry: Entry): Item<Entry> {
  const { key, instanceId, addresses, alive } = entry;
  return {
    key,
    summary: titleOf(entry),
    instanceId,
    addresses,
    alive,
    raw: entry,
    saved: { ...entry } as Json,
  };
}

function titleOf({ key, summary }: Entry): string {
  return summary ?? key;
}

async function findingOf(attempt: () => Promise<string>, fix: string): Promise<Finding> {
  try {
    return { level: 'ok', message: await attempt() };
  } catch (error) {
    return { level: 'error', message: messageOf(error), fix };
  }
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
export function describeWithCause(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? `: ${messageOf(error.cause)}` : '';
  return `${messageOf(error)}${cause}`;
}

export const Concurrency = Type.Integer({
  minimum: 1,
  maximum: 1024,
  default: 1,
  description:
    'How many hosts each process works on at once. Raise it if removals cannot disturb each other.',
});

export const Secrets = (description: string) =>
  Type.Record(Type.String(), Secret({ description: 'A password, a token or a key.' }), {
    default: {},
    description: `${description} Their values are kept out of logs and error messages.`,
  });

export const Folder = (purpose: string) =>
  Path({ default: '.', description: `${purpose} By default, the config's folder.` });
