import type { SourceType } from '../contracts/source.js';
import { awsSource } from './aws/index.js';
import { chefSource } from './chef/index.js';
import { generic } from './generic/index.js';
import { poll } from './poll.js';
import { saltBus } from './salt/bus.js';
import { saltReactor } from './salt/reactor.js';

export const sourceTypes: SourceType[] = [generic, poll, saltBus, saltReactor, chefSource, awsSource];
