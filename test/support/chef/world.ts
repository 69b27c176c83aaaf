import { expect, onTestFinished } from 'vitest';
import { startFakePush } from '../../../scripts/lab/chef/fake-push.js';
import { OPS_TOKEN } from '../config.js';
import { startSexton } from '../sexton.js';

/** A Chef server and a fake Push Jobs, with sexton's two handlers on them and its collector at `/hooks/chef`. */
export async function startChefWorld(startChef) {
  const [chef, push] = await Promise.all([startChef(), startFakePush()]);
  onTestFinished(async () => void (await Promise.all([chef.close(), push.close()])));

  /** Gives a machine its client and node, as its first run would. */
  async function bootstrap(name: string, facts: object = {}) {
    await chef.addClient(name);
    await chef.addNode(name, { lastRun: Date.now() - 60_000, ...facts });
  }

  async function start({ poll = '1h', source = {}, systems = {}, handlers = {}, ...rest } = {}) {
    const sexton = await startSexton({
      systems: { chef: { ...chef.settings, poll }, ...systems },
      sources: {
        ops: { type: 'generic', token: OPS_TOKEN },
        ...(source && { chef: { type: 'chef', system: 'chef', token: OPS_TOKEN, ...source } }),
      },
      handlers: {
        node: { type: 'chef-node', system: 'chef' },
        push: { type: 'chef-push', system: 'chef', url: push.url, evict: push.evict },
        ...handlers,
      },
      ...rest,
    });
    const added = async () => (await sexton.admin('GET', '/hosts?system=chef')).hosts;
    const spellings = async () => (await added()).map(({ spelling }) => spelling).sort();
    await expect.poll(spellings).toEqual((await chef.nodes()).sort());

    let posts = 0;
    /** Posts what Chef's server would for this action, and gives the report once it has settled. */
    const act = (task: string, entity_type: string, entity_name: string, more: object = {}) =>
      sexton.settle(
        {
          message_type: 'action',
          organization_name: new URL(chef.settings.url).pathname.split('/')[2] ?? null,
          id: `post-${++posts}`,
          data: {},
          ...{ task, entity_type, entity_name, ...more },
        },
        'chef',
      );
    return { ...sexton, added, act };
  }

  /** Which of the client and the node Chef has under this name. */
  async function has(name: string) {
    const [clients, nodes] = await Promise.all([chef.clients(), chef.nodes()]);
    return [clients.includes(name) && 'client', nodes.includes(name) && 'node'].filter(Boolean);
  }

  return { chef, push, bootstrap, start, has };
}
