import { announcedIdsOf, type Identity, type Inquiry, identitiesIn } from '../model/identities.js';
import type { Hosts } from '../store/hosts.js';

export type Identify = (inquiry: Omit<Inquiry, 'aliases' | 'domain'>) => Promise<Identity[]>;

/** Finds a system's names for some machines, among this host's sightings and those of its ids under other names. */
export function identifier(hosts: Hosts, domain: string | undefined): Identify {
  return async (inquiry) => {
    const sighted = await Promise.all(announcedIdsOf(inquiry.lives).map(hosts.sightedUnder));
    const names = [...new Set(sighted.flat())].filter((name) => name !== inquiry.host.name);
    const aliases = await Promise.all(names.map((name) => hosts.read(name)));
    return identitiesIn({ aliases, domain, ...inquiry });
  };
}
