import type { HandlerType } from '../src/contracts/handler.js';
import { dns } from './dns/index.js';
import { saltCache } from './salt-cache.js';

export const handlerTypes: HandlerType[] = [dns, saltCache];
