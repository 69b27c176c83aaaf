import Type, { type Static } from 'typebox';
import { slots } from '../../async/batch.js';
import type { Fence } from '../../async/fence.js';
import type { Finding } from '../../contracts/finding.js';
import type { System, SystemType } from '../../contracts/system.js';
import type { Witness } from '../../contracts/witness.js';
import { chunksOf } from '../../model/lists.js';
import { parseDuration } from '../../model/time.js';
import { Path, Period, Section } from '../../toolkit/settings.js';
import { BaseUrl } from '../http.js';
import { RightsError } from '../setup.js';
import { type Acl, NodeAcls } from './acls.js';
import { ChefApi } from './api.js';
import { checkServer } from './check.js';
import { type ChefClient, Clients, clientFingerprint } from './clients.js';
import { unless } from './errors.js';
import { NameListing } from './listing.js';
import { type ChefNode, type ChefNodeFacts, type NodeDefinition, Nodes } from './nodes.js';
import { describeNodes } from './search.js';
import { readKey } from './signing.js';
import { chefWitness } from './witness.js';

export type { ChefClient } from './clients.js';
export type { ChefNode, ChefNodeFacts, NodeDefinition } from './nodes.js';

const DEFAULT_TIMEOUT = '30s';
const DEFAULT_POLL = '1m';

/** Fewer than the requests that one `ChefApi` makes at once, so that a deletion never waits once it has begun. */
const MOST_DELETIONS = 6;

/** Likewise, so that handlers never find a whole fleet's keys ahead of them. */
const MOST_KEY_READS = 4;

const schema = Section({
  url: BaseUrl({ description: "The server's URL with /organizations/ORG, or without for goiardi." }),
  user: Type.String({ pattern: '^[\\w.-]+$', description: 'The client or user that signs the requests.' }),
  key: Path({ description: 'The PEM file of its private key.' }),
  ca: Type.Optional(Path({ description: "A PEM file of the authority behind the server's certificate." })),
  timeout: Type.Optional(Period({ default: DEFAULT_TIMEOUT, description: 'How long one request may take.' })),
  poll: Type.Optional(
    Period({
      description:
        'How often to list nodes and push statuses, if not each minute. Setting it makes new and deleted nodes events.',
    }),
  ),
});

export type ChefSettings = Static<typeof schema>;

/**
 * One organization of Chef Infra Server or Cinc, or one goiardi.
 * "Gone" is only ever what the server said in so many words: all else throws.
 */
export class Chef implements System {
  readonly settings: ChefSettings;
  readonly organization: string | undefined;
  readonly poll: number;
  readonly api: ChefApi;
  readonly acls: NodeAcls;
  readonly witness: Witness = chefWitness(this);
  private readonly nodeListing: NameListing;
  private readonly clientListing: NameListing;
  private readonly nodes: Nodes;
  private readonly clients: Clients;
  /** A lane of its own, so that no burst of reads comes between the last look at an object and its deletion. */
  private readonly deleting: { api: ChefApi; nodes: Nodes; clients: Clients };
  private readonly inTurn = slots(MOST_DELETIONS);
  private readonly apis: ChefApi[] = [];

  constructor(
    settings: ChefSettings,
    readonly fence?: Fence,
  ) {
    this.settings = settings;
    this.poll = parseDuration(settings.poll ?? DEFAULT_POLL);
    this.api = this.apiAt(settings.url);
    this.organization = /\/organizations\/([^/]+)$/.exec(this.api.url)?.[1];
    this.nodeListing = new NameListing(this.api, 'node');
    this.clientListing = new NameListing(this.api, 'client');
    this.acls = new NodeAcls(this.api, this.organization !== undefined);
    this.nodes = new Nodes(this.api, this.acls);
    this.clients = new Clients(this.api);
    const api = this.apiAt(settings.url);
    this.deleting = {
      api,
      nodes: new Nodes(api, new NodeAcls(api, this.acls.areKept)),
      clients: new Clients(api),
    };
  }

  /** One more client with this key: for this server, or for Push Jobs. It is closed with this system. */
  apiAt(url: string): ChefApi {
    const timeout = parseDuration(this.settings.timeout ?? DEFAULT_TIMEOUT);
    const api = new ChefApi({ ...this.settings, url, timeout, fence: this.fence });
    this.apis.push(api);
    return api;
  }

  /** In one request, which concurrent callers share. */
  nodeNames(): Promise<string[]> {
    return this.nodeListing.names();
  }

  clientNames(): Promise<string[]> {
    return this.clientListing.names();
  }

  /** Whether a node has this name, in any case. */
  async hasNode(spelling: string): Promise<boolean> {
    return (await this.nodeListing.under(spelling)).length > 0;
  }

  /** The nodes that have this name, in any case. */
  async nodesUnder(spelling: string): Promise<ChefNode[]> {
    const names = await this.nodeListing.under(spelling);
    const nodes = await Promise.all(names.map((name) => this.nodes.read(name)));
    return nodes.filter((node) => node !== undefined);
  }

  /** The clients that have this name, in any case. */
  async clientsUnder(spelling: string): Promise<ChefClient[]> {
    const names = await this.clientListing.under(spelling);
    const clients = await Promise.all(names.map((name) => this.clients.read(name)));
    return clients.filter((client) => client !== undefined);
  }

  /** By name, the fingerprint of a key of each of these clients that exists, and that the user may read. */
  async fingerprints(names: string[]): Promise<Map<string, string>> {
    // Polling needs no right to clients.
    const existing = new Set(await unless(RightsError, this.clientNames()));
    return this.fingerprintsOfListed(names.filter((name) => existing.has(name)));
  }

  /** The same without a listing, for a caller that has just made one. */
  async fingerprintsOfListed(names: string[]): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    const read = async (name: string): Promise<void> => {
      const pem = await unless(RightsError, this.clients.readKey(name));
      if (pem !== undefined) found.set(name, clientFingerprint(pem));
    };
    for (const some of chunksOf(names, MOST_KEY_READS)) await Promise.all(some.map(read));
    return found;
  }

  /** By search, in no order. The index lags, so a node that is missing from the answer may well exist. */
  describe(names: string[]): Promise<ChefNodeFacts[]> {
    return describeNodes(this.api, this.nodeListing, names);
  }

  /**
   * Deletes the node, unless it has another guid, instance id or last run by now. Chef cannot be given that
   * condition, so a node that changes in the last instant is put back, with `acl`, and this throws.
   */
  deleteNode(node: ChefNodeFacts, acl?: Acl): Promise<void> {
    return this.inTurn(() => this.deleting.nodes.delete(node, acl));
  }

  /** Deletes the client, unless it has a role, or other keys by now. */
  deleteClient(client: ChefClient): Promise<void> {
    return this.inTurn(() => this.deleting.clients.delete(client));
  }

  /** Does nothing if the name is taken. */
  createNode(node: NodeDefinition): Promise<void> {
    return this.nodes.create(node);
  }

  /** With its public keys, and no role. Does nothing if the name is taken. */
  createClient(client: ChefClient): Promise<void> {
    return this.clients.create(client);
  }

  check(): Promise<Finding[]> {
    return checkServer(this);
  }

  async close(): Promise<void> {
    await Promise.all(this.apis.map((api) => api.close()));
  }
}

export const chef: SystemType<typeof schema> = {
  type: 'chef',
  description: 'One organization of a [Chef](../systems/chef.md) server.',
  schema,
  holdsKeys: true,
  testifies: true,
  checkKeyFile: ({ key }) => readKey(key),
  create: (settings, partContext) => new Chef(settings, partContext?.fence),
};
