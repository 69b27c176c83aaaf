import { userInfo } from 'node:os';
import { join } from 'node:path';
import { ACCOUNTS, grants } from './master.js';

export interface Ports {
  publish: number;
  returns: number;
  api: number;
}

/** Keeps a daemon inside its folder and on loopback. */
function confined(root: string, id: string): object {
  return {
    id,
    root_dir: root,
    user: userInfo().username,
    pki_dir: 'pki',
    cachedir: 'cache',
    sock_dir: 'sock',
    interface: '127.0.0.1',
    log_level: 'warning',
    // The core grains look the host's name up in DNS, and the others ask a cloud's metadata service.
    disable_grains: ['core', 'metadata', 'metadata_azure', 'metadata_gce'],
    metadata_server_grains: false,
    enable_fqdns_grains: false,
  };
}

/** What Salt's modules expect of the core grains. */
const PLATFORM = { kernel: 'Linux', os: 'Linux', os_family: 'Linux', osarch: 'any', osrelease: '1' };

export function masterConfig(root: string, ports: Ports, morePermissions: unknown[]): object {
  const accounts = Object.entries(ACCOUNTS).map(([name, rights]) => [
    name,
    [...grants(rights), ...(name === 'sexton' ? morePermissions : [])],
  ]);
  return {
    ...confined(root, 'master'),
    grains: PLATFORM,
    publish_port: ports.publish,
    ret_port: ports.returns,
    worker_threads: 3,
    auto_accept: true,
    file_roots: { base: [join(root, 'states')] },
    pillar_roots: { base: [join(root, 'pillar')] },
    runner_dirs: [join(root, 'runners')],
    netapi_enable_clients: ['local', 'runner', 'wheel'],
    external_auth: { file: { '^filename': join(root, 'passwords'), ...Object.fromEntries(accounts) } },
    rest_cherrypy: { host: '127.0.0.1', port: ports.api, disable_ssl: true },
  };
}

export function minionConfig(root: string, id: string, ports: Ports, grains: object): object {
  return {
    ...confined(root, id),
    grains: { ...PLATFORM, ...grains },
    master: '127.0.0.1',
    master_port: ports.returns,
    acceptance_wait_time: 1,
    mine_functions: { 'test.ping': [] },
  };
}
