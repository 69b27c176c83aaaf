import type { SourceType } from '../contracts/source.js';

export const sourceTypes: Record<string, () => Promise<SourceType>> = {
  generic: async () => (await import('./generic/index.js')).generic,
  poll: async () => (await import('./poll.js')).poll,
  'salt-bus': async () => (await import('./salt/bus.js')).saltBus,
  'salt-reactor': async () => (await import('./salt/reactor.js')).saltReactor,
  chef: async () => (await import('./chef/index.js')).chefSource,
  amqp: async () => (await import('./amqp/index.js')).amqpSource,
  openstack: async () => (await import('./openstack/index.js')).openstackSource,
  sqs: async () => (await import('./sqs/index.js')).sqsSource,
  aws: async () => (await import('./aws/index.js')).awsSource,
  gcp: async () => (await import('./gcp/index.js')).gcp,
  azure: async () => (await import('./azure/index.js')).azure,
};
