import Type, { type Static } from 'typebox';
import type { Listing } from '../../contracts/inventory.js';
import type { SystemType } from '../../contracts/system.js';
import { InputError } from '../../model/errors.js';
import { inField } from '../../model/text.js';
import { parseDuration } from '../../model/time.js';
import { HeaderValue, Parsed, Path, Period, Section } from '../../toolkit/settings.js';
import { HttpClient, type HttpReply, parseHttpUrl } from '../http.js';
import { SetupError } from '../setup.js';
import { readJson } from './json.js';
import { listedSystem } from './listed.js';
import { readPages } from './pages.js';
import { InventoryReader } from './reader.js';
import { LAYOUT_SETTINGS, NextSetting, PollSetting, pollOf } from './settings.js';

const DEFAULT_TIMEOUT = '30s';

function parseListUrl(text: string): URL {
  const url = parseHttpUrl(text);
  if (url.username || url.password)
    throw new InputError('this URL must not hold credentials; put them in `headers`');
  return url;
}

const schema = Section({
  url: Parsed(
    'list-url',
    parseListUrl,
  )({ description: 'What to GET. It may have a query, and must answer with JSON.' }),
  headers: Type.Optional(
    Type.Record(Type.String(), HeaderValue(), {
      description: 'Sent with each request. Their secrets stay out of logs.',
    }),
  ),
  ...LAYOUT_SETTINGS,
  next: NextSetting,
  ca: Type.Optional(Path({ description: "A PEM file of the authority behind the server's certificate." })),
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one page may take.' })),
  poll: PollSetting,
});

type Settings = Static<typeof schema>;

async function listAll(client: HttpClient, settings: Settings, domain: string | undefined): Promise<Listing> {
  const reader = new InventoryReader({ domain, ...settings });
  await readPages(parseListUrl(settings.url), {
    next: settings.next,
    get: (page) => get(client, page, settings),
    read(tree, counts) {
      const before = reader.rows;
      return { ...readJson(tree, reader, counts), rows: reader.rows - before };
    },
  });
  return inField(client.url, () => reader.finish());
}

async function get(client: HttpClient, { pathname, search }: URL, settings: Settings): Promise<HttpReply> {
  const { headers = {}, timeout = DEFAULT_TIMEOUT } = settings;
  const own = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  const reply = await client.send({
    method: 'GET',
    path: pathname + search,
    headers: { accept: 'application/json', ...Object.fromEntries(own) },
    timeout: parseDuration(timeout),
  });
  if (reply.status === 200) return reply;

  // Not the path, as that may hold a key.
  const problem = `${client.url} answered ${reply.status}`;
  if (reply.status === 401 || reply.status === 403)
    throw new SetupError(problem, 'correct the credentials in `headers`');
  if (reply.status >= 300 && reply.status < 400)
    throw new SetupError(problem, 'no redirect is followed, so set `url` to where it leads');
  throw new Error(problem);
}

export const httpInventory: SystemType<typeof schema> = {
  type: 'http',
  description:
    'An [inventory](../guides/inventories.md#http) that an API serves as JSON, such as NetBox or Proxmox.',
  schema,
  holdsKeys: false,
  testifies: true,
  lists: true,
  create(settings, { domain }) {
    const client = new HttpClient({ url: parseListUrl(settings.url).origin, ca: settings.ca });
    const system = listedSystem(() => listAll(client, settings, domain), pollOf(settings), {
      failing: 'see that a GET of `url`, with `headers`, answers with the machines as JSON',
      empty: 'see that the credentials may read the machines: an empty list confirms no death',
      nameless: 'set `fields.name` to the key that holds the host name',
    });
    return { ...system, close: () => client.close() };
  },
};
