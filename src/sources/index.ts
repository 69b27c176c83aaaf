import type { SourceType } from '../contracts/source.js';
import { awsSource } from './aws/index.js';
import { azure } from './azure/index.js';
import { chefSource } from './chef/index.js';
import { gcp } from './gcp/index.js';
import { generic } from './generic/index.js';
import { openstackSource } from './openstack/index.js';
import { poll } from './poll.js';
import { saltBus } from './salt/bus.js';
import { saltReactor } from './salt/reactor.js';

export const sourceTypes: SourceType[] = [
  generic,
  poll,
  saltBus,
  saltReactor,
  chefSource,
  openstackSource,
  awsSource,
  gcp,
  azure,
];
