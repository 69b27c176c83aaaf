import type { SourceType } from '../contracts/source.js';
import { chefSource } from './chef/index.js';
import { generic } from './generic/index.js';
import { saltBus } from './salt/bus.js';
import { saltReactor } from './salt/reactor.js';

export const sourceTypes: SourceType[] = [generic, saltBus, saltReactor, chefSource];
