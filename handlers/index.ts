import type { HandlerType } from '../src/contracts/handler.js';

export const handlerTypes: Record<string, () => Promise<HandlerType>> = {
  dns: async () => (await import('./dns/index.js')).dns,
  'salt-key': async () => (await import('./salt-key/index.js')).saltKey,
  'salt-cache': async () => (await import('./salt-cache.js')).saltCache,
  'salt-pillar': async () => (await import('./salt-pillar.js')).saltPillar,
  'chef-node': async () => (await import('./chef-node/index.js')).chefNode,
  'chef-push': async () => (await import('./chef-push.js')).chefPush,
  'puppet-node': async () => (await import('./puppet-node/index.js')).puppetNode,
  'consul-node': async () => (await import('./consul-node/index.js')).consulNode,
  'consul-pins': async () => (await import('./consul-pins/index.js')).consulPins,
  'kubernetes-node': async () => (await import('./kubernetes-node.js')).kubernetesNode,
  'freeipa-host': async () => (await import('./freeipa-host.js')).freeipaHost,
  http: async () => (await import('./http/index.js')).http,
  module: async () => (await import('./module.js')).module,
  command: async () => (await import('./command.js')).command,
};
