import { createPublicKey, generateKeyPair, randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { ChefSettings } from '../../../src/systems/chef/index.js';

export interface NodeOptions {
  instanceId?: string;
  guid?: string;
  addresses?: string[];
  /** In epoch milliseconds. */
  lastRun?: number;
  normal?: object;
  runList?: string[];
  /** More of what Ohai reports. */
  automatic?: object;
}

export interface ClientOptions {
  validator?: boolean;
  admin?: boolean;
}

/** A Chef server on loopback, real or fake. It starts with no nodes, and with sexton's client. */
export interface ChefServer {
  /** For an entry under `systems`. */
  settings: ChefSettings & { type: 'chef' };
  url: string;
  /** Creates or replaces. Search may take a moment to show it. */
  addNode(name: string, options?: NodeOptions): Promise<void>;
  /** Creates or replaces, with a new key each time. */
  addClient(name: string, options?: ClientOptions): Promise<void>;
  removeNode(name: string): Promise<void>;
  removeClient(name: string): Promise<void>;
  /** Sorted, as are the clients. */
  nodes(): Promise<string[]>;
  clients(): Promise<string[]>;
  close(): Promise<void>;
}

export const USER = 'sexton';

/** A node as chef-client saves it. */
export function nodeBody(name: string, options: NodeOptions = {}): Record<string, unknown> {
  const { instanceId, guid, addresses = [], lastRun, normal = {}, runList = [] } = options;
  const [ipaddress, ...moreIPv4] = addresses.filter((address) => !address.includes(':'));
  const [ip6address, ...moreIPv6] = addresses.filter((address) => address.includes(':'));
  const hasMore = moreIPv4.length + moreIPv6.length > 0;
  return {
    name,
    json_class: 'Chef::Node',
    chef_type: 'node',
    chef_environment: '_default',
    run_list: runList,
    normal,
    default: {},
    override: {},
    automatic: {
      ipaddress,
      ip6address,
      chef_guid: guid,
      ohai_time: lastRun && lastRun / 1000,
      ec2: instanceId && { instance_id: instanceId },
      cloud: hasMore ? { public_ipv4_addrs: moreIPv4, public_ipv6_addrs: moreIPv6 } : null,
      ...options.automatic,
    },
  };
}

/** A public key that has no private half, and so costs nothing to make. */
export function somePublicKey(): string {
  const modulus = Buffer.concat([Buffer.of(0xc0), randomBytes(254), Buffer.of(1)]);
  const key = createPublicKey({
    format: 'jwk',
    key: { kty: 'RSA', n: modulus.toString('base64url'), e: 'AQAB' },
  });
  return key.export({ type: 'spki', format: 'pem' }).toString();
}

const newKeyPair = () =>
  promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });

let keyPair: ReturnType<typeof newKeyPair> | undefined;

/** Writes sexton's private key, and gives the public one. All the servers of a process share it. */
export async function writeOwnKey(file: string): Promise<string> {
  keyPair ??= newKeyPair();
  const { publicKey, privateKey } = await keyPair;
  await writeFile(file, privateKey, { mode: 0o600 });
  return publicKey;
}
