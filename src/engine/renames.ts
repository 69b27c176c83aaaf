import { shareAny } from '../model/addresses.js';
import { type Claim, handlersOf, meaningOf } from '../model/events.js';
import { type HostRecord, ledgerOf, openClaimsOf, resultOf, settlementOf } from '../model/host.js';
import type { Ledger } from '../model/ledger/fold.js';
import { deathsOf, type Life } from '../model/ledger/machine.js';
import { flatMap } from '../model/lists.js';
import { proofIn } from '../model/verdict.js';
import type { NewClaim } from '../store/filer.js';
import type { Hosts } from '../store/hosts.js';

type Reader = Pick<Hosts, 'read'>;

/** A machine as the ledger of one of its names knows it. */
export interface NamedLife {
  host: HostRecord;
  ledger: Ledger;
  life: Life;
}

/** The names that share an instance id with these machines. Not all of them need be renames. */
export function otherNamesOf(lives: Life[]): string[] {
  return [...new Set(flatMap(lives, ({ claims }) => flatMap(claims, ({ otherNames = [] }) => otherNames)))];
}

/** The machine under each name that it had before. Nothing is read for one whose id has had only one name. */
export async function earlierLivesOf(later: Life, hosts: Reader): Promise<NamedLife[]> {
  return (await livesUnder(otherNamesOf([later]), hosts)).filter(({ life }) => renamingOf(life, later));
}

/** The other names, earlier or later, under which these machines count as living. */
export async function otherNamesHeldBy(lives: Life[], hosts: Reader): Promise<string[]> {
  return (await livesUnder(otherNamesOf(lives), hosts))
    .filter(({ life }) => life.retired === null)
    .filter(({ life }) => lives.some((own) => renamingOf(own, life) ?? renamingOf(life, own)))
    .map(({ host }) => host.name);
}

/**
 * An earlier name of these machines that a handler has yet to restore. That goes first, since what comes back under
 * the later name, such as the PTR record, would look like a successor's to it.
 */
export async function earlierNameToRestore(
  lives: Life[],
  handler: string,
  hosts: Reader,
): Promise<string | undefined> {
  const isOwed = (host: HostRecord, claim: Claim): boolean =>
    claim.type === 'machine.restored' &&
    claim.handlers.includes(handler) &&
    resultOf(host, claim, handler).status === 'pending';
  for (const later of lives) {
    const earlier = (await earlierLivesOf(later, hosts))
      // Two names of one instant would wait for each other.
      .filter(({ life }) => !renamingOf(later, life))
      .find(({ host }) => openClaimsOf(host).some((claim) => isOwed(host, claim)));
    if (earlier) return earlier.host.name;
  }
  return undefined;
}

/** The deaths of these machines, to be filed under the names that they had before as well. */
export async function deathsUnderEarlierNames(lives: Life[], hosts: Reader): Promise<NewClaim[]> {
  const copies: NewClaim[] = [];
  for (const later of lives) {
    const death = deathsOf(later).at(-1);
    // A death with no name has reached all of the id's names by itself.
    if (!death || death.nameless) continue;
    const isProven = proofIn(deathsOf(later), [later], false) !== 'none';
    for (const { host, life } of await earlierLivesOf(later, hosts)) {
      if (life.retired !== null) continue;
      // An instance id would prove the death, so one that is unproven points at its machine by address.
      const pointer = isProven
        ? { instanceId: renamingOf(life, later)?.instanceId }
        : { addresses: life.addresses };
      // It is one event, whose status covers both names.
      copies.push({
        name: host.name,
        claim: { ...death, ...pointer, nameless: true, otherNames: undefined },
      });
    }
  }
  return copies;
}

/** The same, for a rename that these creations show only after the machine has been cleaned up. */
export async function deathsBeforeCreations(
  host: HostRecord,
  claims: Claim[],
  hosts: Reader,
): Promise<NewClaim[]> {
  const creations = claims.filter((claim) => meaningOf(claim) === 'birth' && claim.otherNames);
  if (creations.length === 0) return [];
  const names = new Set([host.name, ...creations.flatMap(({ otherNames = [] }) => otherNames)]);
  const ids = creations.flatMap(({ instanceId }) => instanceId ?? []);
  const dead = (await livesUnder([...names], hosts))
    .filter((each) => shareAny(each.life.instanceIds, ids) && wasCleanedUp(each))
    .map(({ life }) => life);
  return deathsUnderEarlierNames(dead, hosts);
}

/** Until then, the verdict may yet find the machine alive. */
function wasCleanedUp({ host, life }: NamedLife): boolean {
  return deathsOf(life)
    .flatMap(handlersOf)
    .some((handler) => (settlementOf(host, life, handler) ?? 'skipped') !== 'skipped');
}

async function livesUnder(names: string[], hosts: Reader): Promise<NamedLife[]> {
  const records = await Promise.all(names.map((name) => hosts.read(name)));
  return records.flatMap((host) => {
    const ledger = ledgerOf(host);
    return ledger.lives.map((life) => ({ host, ledger, life }));
  });
}

/**
 * The creation by which `earlier` became `later`. A rename is the same source, instance id and address under a new
 * name. With less in common, the earlier name may be another machine's.
 */
function renamingOf(earlier: Life, later: Life): Claim | undefined {
  const last = birthsOf(earlier).at(-1);
  if (last?.instanceId === undefined) return undefined;
  return birthsOf(later).find(
    ({ source, instanceId, addresses, time }) =>
      source === last.source &&
      instanceId === last.instanceId &&
      time >= last.time &&
      shareAny(addresses, earlier.addresses),
  );
}

function birthsOf({ claims }: Life): Claim[] {
  return claims.filter((claim) => meaningOf(claim) === 'birth');
}
