import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ChefApi } from '../../src/systems/chef/api.js';
import { type ChefServer, nodeBody, somePublicKey, USER, writeOwnKey } from './chef/server.js';
import { tether, untilAnswering } from './children.js';
import { freePort } from './ports.js';

const PATIENCE = 30_000;

/** A real Chef server, in memory, that verifies signatures. It makes chef-validator and chef-webui itself. */
export async function startGoiardi(): Promise<ChefServer> {
  const folder = await mkdtemp(join(tmpdir(), 'sexton-goiardi-'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const key = join(folder, `${USER}.pem`);
  const admin = new ChefApi({ url, user: 'admin', key: join(folder, 'admin.pem'), timeout: PATIENCE });

  const options = ['-I', '127.0.0.1', '-P', String(port), '-H', 'chef.example.test', '--use-auth'];
  const child = spawn('goiardi', [...options, '--conf-root', folder], { stdio: 'ignore' });
  const kill = tether(child);

  async function close(): Promise<void> {
    await Promise.all([kill(), admin.close()]);
    await rm(folder, { recursive: true, force: true });
  }

  try {
    await once(child, 'spawn');
    const ask = () => admin.request('GET', 'nodes');
    const [public_key] = await Promise.all([writeOwnKey(key), untilAnswering(child, ask, PATIENCE)]);
    await admin.request('POST', 'clients', { name: USER, admin: true, public_key });
  } catch (error) {
    await close();
    throw error;
  }

  const list = async (collection: string) =>
    Object.keys(Object(await admin.request('GET', collection))).sort();
  return {
    settings: { type: 'chef', url, user: USER, key },
    url,
    async addNode(name, options) {
      const body = nodeBody(name, options);
      if (!(await admin.create('nodes', JSON.stringify(body))))
        await admin.request('PUT', `nodes/${name}`, body);
    },
    async addClient(name, options) {
      await admin.delete(`clients/${name}`);
      await admin.request('POST', 'clients', { name, public_key: somePublicKey(), ...options });
    },
    removeNode: async (name) => void (await admin.delete(`nodes/${name}`)),
    removeClient: async (name) => void (await admin.delete(`clients/${name}`)),
    nodes: () => list('nodes'),
    clients: () => list('clients'),
    close,
  };
}
