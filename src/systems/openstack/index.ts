import Type, { type Static } from 'typebox';
import { shared } from '../../async/batch.js';
import { slots } from '../../async/slots.js';
import { Path, Period, Secret, Section } from '../../contracts/settings.js';
import type { System, SystemType } from '../../contracts/system.js';
import { parseDuration } from '../../model/time.js';
import { BaseUrl } from '../http.js';
import { checkInventory } from '../inventory/check.js';
import { Addresses, DEFAULT_ADDRESSES, inventoryAndWitnessOf, livingAmong } from '../inventory/cloud.js';
import { Poll, pollOf } from '../inventory/settings.js';
import { Nova } from './nova.js';
import { readServer } from './server.js';

/** The order in which the `openstack` source names a server too. */
const DEFAULT_NAME_FROM = ['hostname', 'name'];
const DEFAULT_INTERFACE = 'public';
/** Nova waits 60 s for a cell. */
const DEFAULT_TIMEOUT = '90s';
const FINDS_AT_ONCE = 8;

const Text = (description: string) => Type.String({ minLength: 1, description });

const schema = Section({
  url: BaseUrl({ description: "Keystone's URL, as in OS_AUTH_URL." }),
  credentialId: Text("An application credential's id."),
  credentialSecret: Secret({ description: 'Its secret.' }),
  project: Type.Optional(Text('The id of the project that the credential must belong to.')),
  region: Type.Optional(Text('Needed where the catalog has several.')),
  interface: Type.Optional(
    Type.Enum(['public', 'internal', 'admin'], {
      default: DEFAULT_INTERFACE,
      description: "Which of the catalog's endpoints to use.",
    }),
  ),
  computeUrl: Type.Optional(BaseUrl({ description: "Nova's URL, in place of the catalog's." })),
  ca: Type.Optional(Path({ description: 'A PEM file of the authorities behind Keystone and Nova.' })),
  nameFrom: Type.Optional(
    Type.Array(
      Type.String({
        pattern: '^(hostname|name|metadata:.+|instanceId)$',
        description: 'Use hostname, name, metadata:KEY or instanceId.',
      }),
      {
        minItems: 1,
        default: DEFAULT_NAME_FROM,
        description: 'The first of these that is a host name is used.',
      },
    ),
  ),
  addresses: Addresses,
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one request may take.' })),
  poll: Poll,
});

/** The servers of one project in one region. */
function createOpenStack(settings: Static<typeof schema>, domain: string | undefined): System {
  const { nameFrom = DEFAULT_NAME_FROM, addresses = DEFAULT_ADDRESSES, timeout = DEFAULT_TIMEOUT } = settings;
  const nova = new Nova({ interface: DEFAULT_INTERFACE, ...settings, timeout: parseDuration(timeout) });
  const read = (server: unknown) => readServer(server, { nameFrom, addresses, domain });
  const hasServers = shared(() => nova.hasServers());
  const inTurn = slots(FINDS_AT_ONCE);

  const { inventory, witness } = inventoryAndWitnessOf({
    idForm: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
    // Nova answers for a server from the moment that it has an id.
    lag: 0,
    list: async () => livingAmong((await nova.servers()).map(read)),
    async find(id) {
      // By id, because the list hides a soft-deleted server.
      const server = await inTurn(() => nova.server(id.toLowerCase()));
      return server === undefined ? undefined : read(server);
    },
    // Asked even with `project`, since under a wrong `computeUrl` nothing is found either.
    doubtAbout: async () =>
      (await hasServers()) || settings.project !== undefined
        ? undefined
        : 'or any other server: set `project` if it is the right one',
  });

  return {
    poll: pollOf(settings),
    inventory,
    witness,
    check: () =>
      checkInventory(inventory, {
        failing: 'check `url`, `ca` and `computeUrl`',
        empty: 'check `region`, and which project the credential was made in',
        nameless: 'set `nameFrom` to a metadata key that holds the host name',
      }),
    close: () => nova.close(),
  };
}

export const openstack: SystemType<typeof schema> = {
  type: 'openstack',
  schema,
  holdsKeys: false,
  testifies: true,
  lists: true,
  create: (settings, { domain }) => createOpenStack(settings, domain),
};
