import type { Entry } from '../../src/contracts/handler.js';
import type { Chef } from '../../src/systems/chef/index.js';

/** This many reads share one listing of the clients. */
const CLIENTS_AT_ONCE = 5000;

/** Every name that has a node, or a machine's client. No node is read. */
export async function* survey(chef: Chef): AsyncIterable<Entry> {
  const [nodes, clients] = await Promise.all([chef.nodeNames(), chef.clientNames()]);
  const withoutNode = new Set(clients);
  for (const name of nodes) {
    const hasClient = withoutNode.delete(name);
    yield {
      key: `node ${name}`,
      summary: `the node ${hasClient ? 'and client ' : ''}${name}`,
      spelling: name,
    };
  }

  // Validators, admins and sexton's own are among these, and only reading a client tells.
  const unread = [...withoutNode];
  while (unread.length > 0) {
    const found = await Promise.all(
      unread
        .splice(0, CLIENTS_AT_ONCE)
        .map(async (name) => (await chef.clientsUnder(name)).filter((client) => client.name === name)),
    );
    for (const { name, role } of found.flat()) {
      if (!role) yield { key: `client ${name}`, summary: `the client ${name}, with no node`, spelling: name };
    }
  }
}
