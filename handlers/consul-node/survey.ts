import type { Entry } from '../../src/contracts/handler.js';
import type { Consul } from '../../src/systems/consul/index.js';
import { isDown, isPinHolder, statusOf } from '../../src/systems/consul/objects.js';
import { memberKey, nodeKey } from './deletions.js';

/** Every machine's node, in two requests. None is stale: a failed member may be a machine that is only switched off. */
export async function* survey(consul: Consul, prunes: boolean): AsyncIterable<Entry> {
  const [nodes, members] = await Promise.all([consul.catalog.nodes(), consul.members()]);
  for (const node of nodes.filter((node) => !isPinHolder(node))) {
    yield { key: nodeKey(node), summary: `the node ${node.Node}`, spelling: node.Node };
  }
  if (!prunes) return;

  const names = new Set(nodes.map(({ Node }) => Node.toLowerCase()));
  for (const member of [...members.values()].flat().filter(isDown)) {
    if (names.has(member.Name.toLowerCase())) continue;
    const summary = `the member ${member.Name}, which has ${statusOf(member)} and has no node`;
    yield { key: memberKey(member), summary, spelling: member.Name };
  }
}
