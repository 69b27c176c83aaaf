import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/model/errors.js';
import { ChefApi } from '../../src/systems/chef/api.js';
import { type ChefServer, nodeBody, somePublicKey, USER, writeOwnKey } from './chef/server.js';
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
  const kill = () => child.kill('SIGKILL');
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  process.once('exit', kill);

  async function close(): Promise<void> {
    process.off('exit', kill);
    const exit = isRunning() && once(child, 'exit');
    kill();
    await Promise.all([exit, admin.close()]);
    await rm(folder, { recursive: true, force: true });
  }

  try {
    await once(child, 'spawn');
    const [public_key] = await Promise.all([writeOwnKey(key), untilReady(admin, isRunning)]);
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

async function untilReady(admin: ChefApi, isRunning: () => boolean): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      await admin.request('GET', 'nodes');
      return;
    } catch (error) {
      if (!isRunning() || Date.now() > deadline)
        throw new Error(`goiardi did not start: ${messageOf(error)}`);
      await sleep(25);
    }
  }
}
