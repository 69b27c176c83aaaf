import { countHosts } from '../../model/ghosts.js';
import type { Finding } from './findings.js';
import { isMachines, type Stock } from './stock.js';

/** Fewer repairs than this are never "most of the fleet". */
const FEWEST_SUSPICIOUS_REPAIRS = 3;

/** A name that has only an orphaned PTR, say, is no host, and years of those would hide a short inventory. */
export function hostsInScope({ byHost }: Stock, isInScope: (name: string) => boolean): number {
  let hosts = 0;
  for (const [name, items] of byHost) if (isInScope(name) && items.some(isMachines)) hosts++;
  return hosts;
}

/** Why the inventories are likelier at fault than the systems, if they are. */
export function excessOf(findings: Finding[], inScope: number, inventories: string): string | undefined {
  const hostsOf = (some: Finding[]) => countHosts(some.flatMap(({ ghosts }) => ghosts));

  const doomed = hostsOf(findings.filter(({ claim }) => claim?.type === 'instance.destroyed')).remove;
  if (doomed > inScope / 2)
    return `the plan would remove ${doomed} of the ${inScope} hosts in scope, so ${inventories} may be cut short`;

  const moved = hostsOf(findings.filter(({ overwrites }) => overwrites)).repair;
  if (moved > inScope / 2 && moved >= FEWEST_SUSPICIOUS_REPAIRS)
    return `the plan would overwrite ${moved} of the ${inScope} hosts in scope, so ${inventories} may have the wrong addresses`;
  return undefined;
}
