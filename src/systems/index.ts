import type { SystemType } from '../contracts/system.js';

export const systemTypes: Record<string, () => Promise<SystemType>> = {
  rfc2136: async () => (await import('./dns/rfc2136/index.js')).rfc2136,
  route53: async () => (await import('./dns/route53/index.js')).route53,
  freeipa: async () => (await import('./freeipa/index.js')).freeipa,
  salt: async () => (await import('./salt/index.js')).salt,
  chef: async () => (await import('./chef/index.js')).chef,
  puppet: async () => (await import('./puppet/index.js')).puppet,
  consul: async () => (await import('./consul/index.js')).consul,
  kubernetes: async () => (await import('./kubernetes/index.js')).kubernetes,
  aws: async () => (await import('./aws/index.js')).aws,
  openstack: async () => (await import('./openstack/index.js')).openstack,
  file: async () => (await import('./inventory/file.js')).fileInventory,
  command: async () => (await import('./inventory/command.js')).commandInventory,
  http: async () => (await import('./inventory/http.js')).httpInventory,
};
