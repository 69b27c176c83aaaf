import { usableAddress } from '../reported.js';
import { addressesOf, type CatalogNode, type Check, isDown, type Member, statusOf } from './objects.js';

/** What the catalog and the member list have under one name. The two can disagree for a minute. */
export interface Presence {
  node?: CatalogNode;
  serfHealth?: Check;
  member?: Member;
}

/** Every agent puts this key in its node's meta. */
const AGENTS_META = 'consul-network-segment';

/** No agent owns it. An agent's node can lack both member and `serfHealth` for a while, so its meta counts too. */
export function isExternal({ node, serfHealth, member }: Presence): boolean {
  return node !== undefined && !member && !serfHealth && node.Meta?.[AGENTS_META] === undefined;
}

/** Of whoever has the name now. A write from outside can blank a node's ID, and then its member still tells. */
export function idOf({ node, member }: Presence): string | undefined {
  const isMembers = !node || node.Address === member?.Addr;
  return node?.ID || (isMembers ? member?.Tags.id : undefined);
}

export function addressesIn({ node, member }: Presence): string[] {
  return node ? addressesOf(node) : usableAddress(member?.Addr);
}

/** Why the agent under this name cannot be taken for dead. A critical `serfHealth` alone proves nothing. */
export function signOfLife(presence: Presence): string | undefined {
  const { node, member, serfHealth } = presence;
  if (!member) return 'the agent that sexton asks knows no such member';
  if (!isDown(member)) return `its member is ${statusOf(member)}`;
  // An ID that derives from the hardware survives a rebuild, and then only the address differs.
  if (idOf(presence) !== member.Tags.id || (node && node.Address !== member.Addr))
    return 'it has just replaced the member that is down';
  if (serfHealth && serfHealth.Status !== 'critical') return `its serfHealth is ${serfHealth.Status}`;
  return undefined;
}
