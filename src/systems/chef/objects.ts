import type { Json } from '../../contracts/handler.js';

/** What a node's attributes say of its machine. A node that has never run has only its name. */
export interface NodeFacts {
  /** As Chef spells it. */
  name: string;
  instanceId?: string;
  /** `chef_guid`, which the machine makes up at its first run. It is Chef's mark. */
  guid?: string;
  addresses: string[];
  /** `ohai_time`, in milliseconds on the machine's own clock. */
  lastRun?: number;
}

export interface ChefNode extends NodeFacts {
  environment: string;
  runList: string[];
  policy?: { name: string; group: string };
  /** May hold secrets. */
  normal: Json;
}

export interface ChefClient {
  name: string;
  /** By the key's name, in PEM. Empty once its last key is deleted. */
  publicKeys: Record<string, string>;
  /** Why it is no machine's, and must stay. `own` is the one that sexton signs with. */
  role?: 'validator' | 'admin' | 'own';
}
