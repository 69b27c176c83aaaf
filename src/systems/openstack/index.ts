import Type, { type Static } from 'typebox';
import { shared } from '../../async/batch.js';
import { slots } from '../../async/slots.js';
import type { Finding } from '../../contracts/finding.js';
import { Path, Period, Secret, Section } from '../../contracts/settings.js';
import type { System, SystemType } from '../../contracts/system.js';
import { parseDuration } from '../../model/time.js';
import { BaseUrl } from '../http.js';
import { type Advice, checkInventory } from '../inventory/check.js';
import { Addresses, DEFAULT_ADDRESSES, inventoryAndWitnessOf, livingAmong } from '../inventory/cloud.js';
import { SeenIds } from '../inventory/seen.js';
import { Poll, pollOf } from '../inventory/settings.js';
import { Nova } from './nova.js';
import { readServer } from './server.js';

/** The order in which the `openstack` source names a server too. */
const DEFAULT_NAME_FROM = ['hostname', 'name'];
const DEFAULT_INTERFACE = 'public';
/** Nova waits 60 s for a cell. */
const DEFAULT_TIMEOUT = '90s';
const FINDS_AT_ONCE = 8;

const ADVICE: Advice = {
  failing: 'check `url`, `ca` and `computeUrl`',
  empty: 'check `region`, and which project the credential was made in',
  nameless: 'set `nameFrom` to a metadata key that holds the host name',
};

const POLLS_ANY_PROJECT: Finding = {
  level: 'warning',
  message: 'without `project`, a poll cannot announce a server that was deleted while sexton was stopped',
  fix: 'set `project` to the id that `openstack token issue -c project_id` shows',
};

const Text = (description: string) => Type.String({ minLength: 1, description });

const schema = Section({
  url: BaseUrl({ description: "Keystone's URL, as in OS_AUTH_URL." }),
  credentialId: Text("An application credential's id."),
  credentialSecret: Secret({ description: "That credential's secret." }),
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
  const hasServers = shared(() => nova.hasServers());
  const inTurn = slots(FINDS_AT_ONCE);
  const seenIds = new SeenIds();
  const isProjectStated = settings.project !== undefined;

  function read(server: unknown) {
    const machine = readServer(server, { nameFrom, addresses, domain });
    seenIds.add([machine.instanceId]);
    return machine;
  }

  async function doubtAbout(id: string, reported: boolean): Promise<string | undefined> {
    // To a credential that was made in the wrong project, the whole fleet looks deleted.
    if (reported && !isProjectStated && !seenIds.has(id))
      return 'which may be in another project: set `project` if it cannot be';
    // Asked even with `project`, since under a wrong `computeUrl` nothing is found either.
    return (await hasServers()) || isProjectStated
      ? undefined
      : 'or any other server: set `project` if it is the right one';
  }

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
    doubtAbout,
  });

  return {
    poll: pollOf(settings),
    inventory,
    witness,
    check: async () => [
      ...(await checkInventory(inventory, ADVICE)),
      ...(settings.poll !== undefined && !isProjectStated ? [POLLS_ANY_PROJECT] : []),
    ],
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
