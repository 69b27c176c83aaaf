/** The truth about one machine of the model. */
export interface Machine {
  name: string;
  instanceId: string;
  address: string;
  /** All that it has had, the present one included. */
  addresses: string[];
  state: 'booting' | 'running' | 'restarting' | 'dead';
  /** Its minion's key. */
  publicKey: string;
  fingerprint: string;
  /** Its minion has its instance id among its grains. */
  hasIdGrain: boolean;
  /** Its minion has been let in, and has started. */
  hasJoined?: boolean;
  silentUntil: number;
  /** Sexton has acknowledged a creation of it. */
  isAnnounced?: boolean;
  /** Somebody has said, in earnest or by mistake, that it is to be dropped from Salt or is dead. */
  mishap?: 'key.revoked' | 'node.deleted' | 'false death';
  /** Sexton has acknowledged its false death, and has not heard its minion since. */
  isUnheard?: boolean;
  /** Salt bore its false death out, by all the silence that the verdict asks for. */
  seemedDead?: boolean;
  /** It wrote its cache while a stock flush, which cannot be conditional, was on its way. */
  wroteDuringFlush?: boolean;
}

/** What an event was really about. */
export interface Truth {
  machine: Machine;
  kind: 'creation' | 'death' | Machine['mishap'];
  /** The machine's, at the time. */
  address: string;
}
