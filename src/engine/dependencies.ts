import type { Logger } from 'pino';
import type { Context, DeadHost } from '../contracts/handler.js';
import { ledgerOf } from '../model/host.js';
import { announcedIdsOf, type Identify, identitiesIn } from '../model/identities.js';
import type { Clock } from '../model/time.js';
import type { JournalEntry } from '../store/encoding.js';
import type { Hosts } from '../store/hosts.js';
import type { Store } from '../store/store.js';
import type { RunningHandler } from './handlers.js';
import type { Intake } from './intake/intake.js';
import { released } from './leftovers/addresses.js';
import type { Observer } from './monitoring/observer.js';
import type { Policy } from './policy.js';
import type { Witnesses } from './verdict/witnesses.js';

/** What it takes to judge a host and to plan for it, whether for an event, a sweep or a restore. */
export interface Dependencies {
  /** What a handler is given with each call. */
  context: Context;
  hosts: Pick<Hosts, 'read'>;
  identify: Identify;
  journalOf(host: string): Promise<JournalEntry[]>;
  /** Those of its addresses that no living machine has now. */
  releasedOf(host: DeadHost): Promise<string[]>;
  witnesses: Witnesses;
  policy: Policy;
  now: Clock;
  observer: Observer;
}

/** The same and more, for the work that looks at many hosts and files events of its own: surveys, sweeps, leftovers, restores. */
export interface FleetDependencies extends Dependencies {
  store: Store;
  intake: Intake;
  handlers: RunningHandler[];
  domain: string | undefined;
  log: Logger;
}

export function createDependencies(
  store: Pick<Store, 'hosts' | 'addresses'>,
  domain: string | undefined,
  { witnesses, policy, now, observer }: Pick<Dependencies, 'witnesses' | 'policy' | 'now' | 'observer'>,
): Dependencies {
  const { hosts } = store;
  return {
    context: { holdersOf: async (name) => ledgerOf(await hosts.read(name)).holders },
    hosts,
    async identify(inquiry) {
      const sighted = await Promise.all(announcedIdsOf(inquiry.lives).map(hosts.sightedUnder));
      const names = [...new Set(sighted.flat())].filter((name) => name !== inquiry.host.name);
      const aliases = await Promise.all(names.map((name) => hosts.read(name)));
      return identitiesIn({ aliases, domain, ...inquiry });
    },
    journalOf: (name) => hosts.journal(name),
    releasedOf: async (host) => (await released([host], store)).flatMap(({ addresses }) => addresses),
    witnesses,
    policy,
    now,
    observer,
  };
}
