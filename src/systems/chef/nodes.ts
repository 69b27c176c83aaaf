import { PermanentError } from '../../contracts/faults.js';
import type { Json } from '../../contracts/handler.js';
import { messageOf } from '../../model/errors.js';
import { isMapping } from '../../model/json.js';
import type { ChefApi } from './api.js';
import { factsOf } from './facts.js';
import { checkName, pathOf } from './names.js';
import type { ChefNode, NodeFacts } from './objects.js';

/** What a person gave a node, and the guid that says whose it is. Its machine reports the rest at the next run. */
export type NodeDefinition = Omit<ChefNode, 'addresses' | 'instanceId' | 'lastRun'>;

/** Single nodes, by their exact name. */
export class Nodes {
  readonly #api: ChefApi;

  constructor(api: ChefApi) {
    this.#api = api;
  }

  async read(name: string): Promise<ChefNode | undefined> {
    const body = await this.#api.find(pathOf('node', name));
    return body === undefined ? undefined : asNode(body, name);
  }

  async delete(node: NodeFacts): Promise<void> {
    const present = await this.read(node.name);
    if (!present || !isUnchanged(node, present)) return;

    const deleted = await this.#api.delete(pathOf('node', node.name));
    if (!deleted || isUnchanged(node, asNode(deleted.value, node.name))) return;

    const mishap = `a living machine saved the node ${node.name} just before it was deleted`;
    await this.#api.create('nodes', deleted.text).catch((error) => {
      // A retry would find the node gone, and call that done.
      throw new PermanentError(`${mishap}, and it could not be put back: ${messageOf(error)}`);
    });
    throw new Error(`${mishap}, so it was put back`);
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
    await this.#api.create('nodes', JSON.stringify(node));
  }
}

function isUnchanged(before: NodeFacts, now: NodeFacts): boolean {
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
