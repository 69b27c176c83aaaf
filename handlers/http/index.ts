import type { HandlerType, Removal } from '../../src/contracts/handler.js';
import { quote } from '../../src/model/errors.js';
import { valueAt } from '../../src/model/json.js';
import { CUSTOM_KINDS, type CustomKind } from '../custom/handler.js';
import { registryHandler } from '../registry/handler.js';
import type { Item, Registry } from '../registry/registry.js';
import { Api } from './api.js';
import { check } from './check.js';
import { Client } from './client.js';
import { type ApiEntry, hasValue, keyOf } from './entries.js';
import { flawIn } from './flaws.js';
import { type Settings, schema } from './settings.js';
import { placeholdersIn, splitAtQuery, subjectsOf } from './template.js';

interface Candidate {
  entry: ApiEntry;
  /** Why `remove` must not be sent for it, even if it is the dead machine's. */
  obstacle?: string;
}

/** Cleans any system that has a JSON API, with requests that the config declares. */
export const http: HandlerType<typeof schema, undefined, CustomKind> = {
  type: 'http',
  description: 'Removes entries through [a JSON API](../systems/http.md), such as that of Icinga or NetBox.',
  schema,
  systems: [],
  accepts: CUSTOM_KINDS,
  concurrency: 8,
  flawIn,

  create(settings, _system, { domain, fence }, { secrets }) {
    const client = new Client(settings, secrets, fence);
    const api = new Api(settings, client, domain);
    return {
      ...registryHandler(entriesIn(api, settings), domain),
      concurrency: settings.concurrency,
      check: () => check(api, settings),
      close: () => client.close(),
    };
  },
};

function entriesIn(api: Api, settings: Settings): Registry<Candidate> {
  const { remove, list, removesByValue, severalPerMachine } = settings;
  const picksBy = howRemovePicks(remove);

  function obstacleTo(entry: ApiEntry, isLooseMatch: boolean): string | undefined {
    const unmet = Object.entries(remove.only ?? {}).find(([at, wanted]) => !hasValue(entry, at, wanted));
    if (unmet) return `remove.only asks that its ${unmet[0]} be ${quote(unmet[1])}`;
    if (isLooseMatch && picksBy === 'name as a filter')
      return "its name matches other hosts' entries too, which remove might take; have it use {{id}}";
    return undefined;
  }

  return {
    // `Api` asks for the short name too.
    usesFullNames: true,
    removesByName: !(removesByValue ?? picksBy === 'id'),
    hasOneItemEach: !severalPerMachine,

    async find(name) {
      const { entries, underOtherNames } = await api.find(name);
      const isLooseMatch = underOtherNames.length > 0;
      return entries.map((entry) => itemOf({ entry, obstacle: obstacleTo(entry, isLooseMatch) }));
    },

    async remove(items, host) {
      for (const { raw } of items) await api.remove(raw.entry, host.name);
    },

    list:
      list &&
      async function* () {
        for (const entry of await api.list(list)) {
          const { key, summary, instanceId, addresses } = itemOf({ entry });
          if (entry.host) yield { name: entry.name, key, summary, instanceId, addresses };
        }
      },

    decide: ({ raw: { obstacle } }, _scope, usual) =>
      obstacle && usual.action === 'remove' ? { action: 'leave', why: obstacle } : usual,

    restore: { lost: lossOf },
  };
}

/** The path counts first: Icinga deletes the host that is named there, whatever a filter beside it says. */
function howRemovePicks(remove: Settings['remove']): 'id' | 'name in the path' | 'name as a filter' {
  const [path] = splitAtQuery(remove.url);
  const inPath = placeholdersIn(path);
  if (inPath.includes('id')) return 'id';
  if (inPath.includes('name')) return 'name in the path';
  return subjectsOf(remove).includes('id') ? 'id' : 'name as a filter';
}

function itemOf(raw: Candidate): Item<Candidate> {
  const { name, id, instanceId, addresses } = raw.entry;
  return {
    key: keyOf(raw.entry),
    summary: `the entry ${name}${addresses.length > 0 ? ` at ${addresses.join(', ')}` : ''}`,
    instanceId,
    addresses,
    raw,
    saved: { name, id: id ?? null, instanceId: instanceId ?? null, addresses },
  };
}

function lossOf({ old }: Removal): string {
  const lost = `the entry ${valueAt(old, ['name'])} cannot come back, as only its name, ids and addresses were kept`;
  return `${lost}: add it again the way it was first added`;
}
