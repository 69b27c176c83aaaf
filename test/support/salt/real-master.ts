import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { freePort } from '../../../scripts/lab/ports.js';
import { Salt } from '../../../src/systems/salt/index.js';
import { Daemons } from './daemons.js';
import {
  ACCOUNTS,
  cachedData,
  KEY_FOLDERS,
  type MinionOptions,
  PASSWORD,
  settingsFor,
  type TestMaster,
} from './master.js';
import { pack } from './msgpack.js';
import { masterConfig, minionConfig } from './real-config.js';

export interface RealSalt extends TestMaster {
  /** The master's folder, with its config, `pki` and `cache`. */
  root: string;
  /** With `alive`, starts a salt-minion and waits for it. Otherwise plants the files that a dead one leaves. */
  addMinion(id: string, options?: MinionOptions): Promise<void>;
}

export function isSaltInstalled(): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, 'salt-master')));
}

/** The salt-master and salt-api on the PATH, in a temporary folder and on loopback. */
export async function startRealSalt(): Promise<RealSalt> {
  const root = mkdtempSync(join(tmpdir(), 'salt-'));
  const ports = { publish: await freePort(), returns: await freePort(), api: await freePort() };
  const settings = settingsFor(`http://127.0.0.1:${ports.api}`);
  const client = new Salt({ ...settings, timeout: '15s' });
  const daemons = new Daemons();
  const bankOf = (id: string) => join(root, 'cache', 'minions', id);

  function cacheOf(id: string): string[] {
    const files = existsSync(bankOf(id)) ? readdirSync(bankOf(id)) : [];
    return files.map((file) => file.replace(/\.p$/, '')).sort();
  }

  function plant(id: string, { key = 'accepted', addresses }: MinionOptions): void {
    const { grains, pillar, mine } = cachedData(id, addresses);
    if (key !== 'none') write(join(root, 'pki', KEY_FOLDERS[key], id), publicKey());
    write(join(bankOf(id), 'data.p'), pack({ grains, pillar }));
    write(join(bankOf(id), 'mine.p'), pack(mine));
  }

  async function startMinion(id: string, { addresses }: MinionOptions): Promise<void> {
    const home = mkdtempSync(join(root, 'minion-'));
    const { grains } = cachedData(id, addresses);
    write(join(home, 'minion'), JSON.stringify(minionConfig(home, id, ports, grains)));
    await daemons.start('salt-minion', home);
    await daemons.until(`the minion ${id}`, () => cacheOf(id).includes('mine') && client.answers(id));
  }

  async function close(): Promise<void> {
    await client.close();
    await daemons.stop();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    const passwords = Object.keys(ACCOUNTS).map((name) => `${name}:${PASSWORD}\n`);
    write(join(root, 'passwords'), passwords.join(''));
    write(join(root, 'master'), JSON.stringify(masterConfig(root, ports)));
    await daemons.start('salt-master', root);
    // Both daemons create the same folders as they start, and can trip over each other.
    await daemons.until('the master', () => existsSync(join(root, 'sock', 'workers.ipc')));
    await daemons.start('salt-api', root);
    await daemons.until('salt-api', async () => (await client.cached(['nobody'])).length === 0);
  } catch (error) {
    await close();
    throw error;
  }

  return {
    root,
    url: settings.url,
    settings,
    addMinion: async (id, options = {}) => (options.alive ? startMinion(id, options) : plant(id, options)),
    removeKey(id) {
      for (const folder of Object.values(KEY_FOLDERS)) rmSync(join(root, 'pki', folder, id), { force: true });
    },
    emptyCache(id) {
      for (const item of cacheOf(id)) rmSync(join(bankOf(id), `${item}.p`));
    },
    cacheOf,
    close,
  };
}

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Nobody signs in with a planted key, so it can be of the kind that is quickest to make. */
function publicKey(): string | Buffer {
  return generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' });
}
