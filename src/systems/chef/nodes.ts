import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Json } from '../../contracts/handler.js';
import { messageOf, PermanentError } from '../../model/errors.js';
import { isMapping, valueAt } from '../../model/json.js';
import { SECOND } from '../../model/time.js';
import { isInstanceId, usableAddress } from '../reported.js';
import { type Acl, differences, formerAcl, grantCommand, type NodeAcls, without } from './acls.js';
import { type ChefApi, checkName, isChefName, objectPath } from './api.js';

const INSTANCE_IDS = [
  'ec2.instance_id',
  'gce.instance.id',
  'azure.metadata.compute.vmId',
  'alibaba.meta_data.instance_id',
  'digital_ocean.droplet_id',
  'oci.metadata.compute.id',
];

const ADDRESSES = [
  'ipaddress',
  'ip6address',
  ...['local_ipv4', 'public_ipv4', 'local_ipv6', 'public_ipv6'].flatMap((name) => [
    `cloud.${name}`,
    `cloud.${name}_addrs`,
  ]),
];

/** Every attribute that is read, and its keys. This is also the body of a partial search. */
export const ATTRIBUTES: Record<string, string[]> = Object.fromEntries(
  ['name', 'chef_guid', 'ohai_time', ...INSTANCE_IDS, ...ADDRESSES].map((path) => [path, path.split('.')]),
);

/** Highest first, as search merges them. */
const PRECEDENCE = ['automatic', 'override', 'normal', 'default'];

/** In seconds, the year 5138. */
const LATEST_RUN = 1e11;

/** What a node's attributes say of its machine. A node that has never run has only its name. */
export interface ChefNodeFacts {
  /** As Chef spells it. */
  name: string;
  instanceId?: string;
  /** `chef_guid`, which the machine makes up at its first run. It is Chef's mark. */
  guid?: string;
  addresses: string[];
  /** `ohai_time`, in milliseconds on the machine's own clock. */
  lastRun?: number;
}

export interface ChefNode extends ChefNodeFacts {
  environment: string;
  runList: string[];
  policy?: { name: string; group: string };
  /** May hold secrets. */
  normal: Json;
}

/** What a person gave a node, and the guid that says whose it is. Its machine reports the rest at the next run. */
export type NodeDefinition = Omit<ChefNode, 'addresses' | 'instanceId' | 'lastRun'>;

/** Single nodes, by their exact name. */
export class Nodes {
  private readonly api: ChefApi;
  private readonly acls: NodeAcls;
  private readonly unsentReads = new Map<string, Promise<ChefNode | undefined>>();

  constructor(api: ChefApi, acls: NodeAcls) {
    this.api = api;
    this.acls = acls;
  }

  /** The verdict and a first plan ask together, and share the request. */
  read(name: string): Promise<ChefNode | undefined> {
    const reading = this.unsentReads.get(name) ?? this.readSoon(name);
    this.unsentReads.set(name, reading);
    return reading;
  }

  private async readSoon(name: string): Promise<ChefNode | undefined> {
    await nextTurn();
    this.unsentReads.delete(name);
    const body = await this.api.find(objectPath('node', name));
    return body === undefined ? undefined : asNode(body, name);
  }

  async delete(node: ChefNodeFacts, acl?: Acl): Promise<void> {
    const present = await this.read(node.name);
    if (!present || !isUnchanged(node, present)) return;

    const deleted = await this.api.delete(objectPath('node', node.name));
    if (!deleted) return;
    const lost = asNode(deleted.value, node.name);
    if (isUnchanged(node, lost)) return;

    const problem = `a living machine saved the node ${node.name} just before it was deleted`;
    const isCreated = await this.api.create('nodes', deleted.text).catch((error) => {
      // A retry would find the node gone, and call that done.
      throw new PermanentError(`${problem}, and it could not be put back: ${messageOf(error)}`);
    });
    if (isCreated && this.acls.areKept) {
      const isSameMachine = lost.guid === node.guid && lost.instanceId === node.instanceId;
      await this.putAclBack(node.name, isSameMachine ? acl : undefined).catch((error) => {
        const mend = `run ${grantCommand(node.name)}`;
        throw new PermanentError(`${problem}, and it is back without its ACL (${messageOf(error)}); ${mend}`);
      });
    }
    throw new Error(`${problem}, so it was put back`);
  }

  private async putAclBack(name: string, old: Acl | undefined): Promise<void> {
    const present = await this.acls.read(name);
    if (!present) throw new Error('it cannot be read');
    const wanted = formerAcl(name, present, old);
    const unknown = await this.acls.write(name, present, wanted);
    const written = await this.acls.read(name);
    if (!written || differences(written, without(wanted, unknown)).length > 0)
      throw new Error('reading back does not show it');
  }

  async create({ name, environment, runList, policy, normal, guid }: NodeDefinition): Promise<void> {
    const node = {
      name: checkName(name),
      json_class: 'Chef::Node',
      chef_type: 'node',
      chef_environment: environment,
      run_list: runList,
      normal,
      ...(guid && { automatic: { chef_guid: guid } }),
      ...(policy && { policy_name: policy.name, policy_group: policy.group }),
    };
    await this.api.create('nodes', JSON.stringify(node));
  }
}

function isUnchanged(before: ChefNodeFacts, now: ChefNodeFacts): boolean {
  return before.guid === now.guid && before.instanceId === now.instanceId && before.lastRun === now.lastRun;
}

function asNode(body: unknown, name: string): ChefNode {
  const facts = factsOf(body);
  if (!isMapping(body) || facts?.name !== name) {
    throw new Error(`Chef answered for the node ${name} with something other than that node`);
  }
  const { chef_environment: environment, run_list: runList, policy_name, policy_group, normal } = body;
  const hasPolicy = typeof policy_name === 'string' && typeof policy_group === 'string';
  return {
    ...facts,
    environment: typeof environment === 'string' ? environment : '_default',
    runList: Array.isArray(runList) ? runList.filter((item) => typeof item === 'string') : [],
    ...(hasPolicy && { policy: { name: policy_name, group: policy_group } }),
    normal: isMapping(normal) ? (normal as Json) : {},
  };
}

/** Reads a whole node. Undefined if it has no usable name; an attribute that makes no sense is passed over. */
export function factsOf(node: unknown): ChefNodeFacts | undefined {
  if (!isMapping(node)) return undefined;
  return readFacts(node.name, (path) =>
    PRECEDENCE.map((level) => valueAt(node[level], path.split('.'))).find((value) => value !== undefined),
  );
}

/** Reads one row of a partial search for `ATTRIBUTES`. */
export function factsInRow(row: unknown): ChefNodeFacts | undefined {
  const data = valueAt(row, ['data']);
  return isMapping(data) ? readFacts(data.name, (path) => data[path]) : undefined;
}

function readFacts(name: unknown, attribute: (path: string) => unknown): ChefNodeFacts | undefined {
  if (typeof name !== 'string' || !isChefName(name)) return undefined;
  const facts: ChefNodeFacts = {
    name,
    addresses: [...new Set(ADDRESSES.flatMap(attribute).flatMap(usableAddress))],
  };

  const instanceId = INSTANCE_IDS.map(attribute).find(isInstanceId);
  if (instanceId !== undefined) facts.instanceId = String(instanceId);

  const guid = attribute('chef_guid');
  if (typeof guid === 'string' && isInstanceId(guid)) facts.guid = guid;

  const seconds = attribute('ohai_time');
  if (typeof seconds === 'number' && seconds > 0 && seconds < LATEST_RUN) {
    facts.lastRun = Math.round(seconds * SECOND);
  }
  return facts;
}
