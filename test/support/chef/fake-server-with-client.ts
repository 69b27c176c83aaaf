import { onTestFinished } from 'vitest';
import { startFakeChef } from '../../../scripts/lab/chef/fake-server.js';
import { Chef, type ChefSettings } from '../../../src/systems/chef/index.js';

/** A fake Infra Server with the node and client web1, and a client for it. Both end with the test. */
export async function fakeWithClient(settings: Partial<ChefSettings> = {}) {
  const server = await startFakeChef();
  await server.addNode('web1', { guid: 'a', normal: { password: 'hunter2' } });
  await server.addClient('web1');
  const chef = new Chef({ ...server.settings, ...settings });
  onTestFinished(async () => {
    await chef.close();
    await server.close();
  });
  return { server, chef };
}
