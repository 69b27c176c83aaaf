import Type, { type Static } from 'typebox';
import { shared } from '../../async/batch.js';
import type { Finding } from '../../contracts/finding.js';
import type { PartContext } from '../../contracts/part-context.js';
import type { Sink, System, SystemType } from '../../contracts/system.js';
import type { Witness } from '../../contracts/witness.js';
import { messageOf } from '../../model/errors.js';
import { groupBy } from '../../model/lists.js';
import { parseDuration } from '../../model/time.js';
import { Path, Period, Secret, Section } from '../../toolkit/settings.js';
import { BaseUrl } from '../http.js';
import { SetupError } from '../setup.js';
import { ConsulApi, type ConsulCall, consulError } from './api.js';
import { ConsulCatalog, requireNodeName } from './catalog.js';
import { checkCluster } from './check.js';
import { isMember, isPinHolder, listOf, type Member, type Presence } from './objects.js';
import { Rights } from './rights.js';
import { NodeReporter, reportNodes } from './sightings.js';
import { type TxnOperation, type TxnOutcome, transactor } from './transactions.js';
import { type NodeSubscriber, NodeWatch } from './watch.js';
import { consulWitness } from './witness.js';

const DEFAULT_TIMEOUT = '30s';

const schema = Section({
  url: BaseUrl({ description: "An agent's HTTP API, such as http://127.0.0.1:8500." }),
  token: Type.Optional(Secret({ description: "An ACL token's SecretID. Leave it out where ACLs are off." })),
  ca: Type.Optional(Path({ description: "A PEM file of the authority behind the agent's certificate." })),
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one request may take.' })),
});

type ConsulSettings = Static<typeof schema>;

/** One datacenter, through one agent. Concurrent calls share requests. */
export class Consul implements System {
  readonly api: ConsulApi;
  readonly rights: Rights;
  readonly catalog: ConsulCatalog;
  /** All of the operations, or none. A missing right throws. */
  readonly transact: (operations: TxnOperation[]) => Promise<TxnOutcome>;
  readonly witness: Witness = consulWitness((name) => this.presenceOf(name));
  private readonly nodeWatch: NodeWatch;
  private readonly partContext: PartContext;

  constructor(settings: ConsulSettings, partContext: PartContext) {
    this.api = new ConsulApi({
      ...settings,
      fence: partContext?.fence,
      timeout: parseDuration(settings.timeout ?? DEFAULT_TIMEOUT),
    });
    this.rights = new Rights(this.api, async () => [...(await this.members()).values()].flat());
    this.catalog = new ConsulCatalog(this.api, this.rights);
    this.transact = transactor(this.api);
    this.nodeWatch = new NodeWatch(this.api, partContext.log);
    this.partContext = partContext;
  }

  /** The answering agent's own view, by name in lower case. Gossip tells case apart, so a name may have several. */
  readonly members = shared(async () => {
    const members = await this.api.ask({ method: 'GET', path: '/v1/agent/members' }, listOf(isMember));
    return groupBy(members, ({ Name }) => Name.toLowerCase());
  });

  /** What a machine of this name has in Consul. A node that only carries pinned services is no machine's. */
  async presenceOf(name: string): Promise<Presence> {
    const found = await this.catalog.node(name);
    const node = found && !isPinHolder(found) ? found : undefined;
    const [serfHealth, members] = await Promise.all([node && this.catalog.serfHealth(node), this.members()]);
    const [member] = members.get(name.toLowerCase())?.toSorted((a, b) => a.Status - b.Status) ?? [];
    return { node, serfHealth, member };
  }

  /** `PUT /v1/catalog/register`. It has no condition, and creates the node if that is missing. */
  async register(registration: { Node: string; Address: string; [field: string]: unknown }): Promise<void> {
    const call: ConsulCall = { method: 'PUT', path: '/v1/catalog/register', body: registration };
    await this.api.ask(call, (body) => body === true);
  }

  /** Takes the member, and any node of its name, out of the cluster. It has no condition, and harms a living agent. */
  async prune({ Name }: Member): Promise<void> {
    const call: ConsulCall = { method: 'PUT', path: `/v1/agent/force-leave/${requireNodeName(Name)}?prune` };
    const reply = await this.api.send(call);
    const wasGone = reply.status === 500 && reply.body.includes('No node found');
    if (reply.status !== 200 && !wasGone) throw consulError(call, reply);
  }

  /** Hands over each listing of the watch as it arrives, in the process that watches. Returns the way to stop. */
  subscribe(subscriber: NodeSubscriber): () => void {
    return this.nodeWatch.subscribe(subscriber);
  }

  async watch(sink: Sink, signal: AbortSignal): Promise<void> {
    void this.warnIfNodesAreHidden();
    const reporter = new NodeReporter(sink, this.rights, this.partContext);
    await Promise.all([
      reportNodes(this.nodeWatch, reporter, signal),
      this.nodeWatch.run(signal, sink.notePoll),
    ]);
  }

  check(): Promise<Finding[]> {
    return checkCluster(this);
  }

  close(): Promise<void> {
    return this.api.close();
  }

  /** The watch reports every other fault itself, but a list that is cut short looks whole to it. */
  private async warnIfNodesAreHidden(): Promise<void> {
    await this.catalog.nodes().catch((error: unknown) => {
      if (error instanceof SetupError)
        this.partContext.log.error({ cause: messageOf(error) }, 'some of Consul is hidden from sexton');
    });
  }
}

export const consul: SystemType<typeof schema> = {
  type: 'consul',
  description: 'One datacenter of [Consul](../systems/consul.md).',
  schema,
  holdsKeys: false,
  marksMachines: true,
  testifies: true,
  create: (settings, partContext) => new Consul(settings, partContext),
};
