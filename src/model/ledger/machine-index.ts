import { type Claim, isAllDryRun, meaningOf } from '../events.js';
import {
  allAddressesOf,
  hasOtherIdFromSource,
  type Life,
  noteLocalAddresses,
  unknownMachine,
} from './machine.js';
import { earliestOf } from './order.js';

/** A host's machines part of the way through the fold, indexed so that a long history folds in linear time. */
export class MachineIndex {
  readonly lives: Life[] = [];
  readonly holders: Life[] = [];
  /** The latest death, and the machine that it fell on. */
  lastDeath: { claim: Claim; life: Life } | undefined;
  private readonly latestById = new Map<string, Life>();
  private readonly formerById = new Map<string, Life>();
  private readonly deadByAddress = new Map<string, Life>();
  private readonly deadByStatedTime = new Map<number, Set<Life>>();
  private readonly latestByMark = new Map<string, Life>();
  private readonly announcersById = new Map<string, Set<string>>();
  private readonly seenAt = new Map<Life, Set<string>>();
  /** For each life that has had a death. */
  private readonly isOnlyRehearsed = new Map<Life, boolean>();

  /** It looks ahead at all the `claims`, since a late one can show that two ids are from one source after all. */
  constructor(
    claims: Claim[],
    private readonly released: ReadonlySet<string>,
  ) {
    for (const claim of claims) {
      const { instanceId, source } = claim;
      if (instanceId === undefined || meaningOf(claim) === 'sighting' || claim.confirmWith) continue;
      this.announcersById.set(instanceId, (this.announcersById.get(instanceId) ?? new Set()).add(source));
    }
  }

  isAnnounced({ instanceId }: Claim): boolean {
    return instanceId !== undefined && this.announcersById.has(instanceId);
  }

  withMarkOf(claim: Claim): Life | undefined {
    return this.latestByMark.get(markOf(claim) ?? '');
  }

  /** The latest life under the claim's instance id. */
  withIdOf(claim: Claim): Life | undefined {
    return claim.instanceId === undefined ? undefined : this.latestById.get(claim.instanceId);
  }

  /** The life before that one, where the platform has reused the id. */
  formerlyWithIdOf(claim: Claim): Life | undefined {
    return claim.instanceId === undefined ? undefined : this.formerById.get(claim.instanceId);
  }

  /** The holders that the claim's instance id does not rule out. */
  holdersOpenTo(claim: Claim): Life[] {
    return this.holders.filter((life) => !hasOtherIdFromSource(life, claim));
  }

  /** The last to die of those that had one of the claim's addresses. */
  deadWithAddressOf(claim: Claim): Life | undefined {
    return claim.addresses
      .flatMap((address) => this.deadByAddress.get(address) ?? [])
      .filter((life) => !hasOtherIdFromSource(life, claim))
      .sort((a, b) => (a.retired ?? 0) - (b.retired ?? 0))
      .at(-1);
  }

  /** Those with a death dated at exactly the claim's stated time. */
  deadAtTimeOf(claim: Claim): Life[] {
    return claim.dated ? [...(this.deadByStatedTime.get(claim.time) ?? [])] : [];
  }

  /** It has died, and each time in a dry run that no operator has released. */
  hasOnlyRehearsedDeaths(life: Life): boolean {
    return this.isOnlyRehearsed.get(life) ?? false;
  }

  start(): Life {
    const life: Life = {
      claims: [],
      sightings: [],
      knownTo: new Set(),
      identifiedBy: [],
      predecessor: this.lives.at(-1),
      hasPredecessor: this.lives.length > 0,
      ...unknownMachine(),
    };
    this.lives.push(life);
    this.holders.push(life);
    return life;
  }

  /** `addresses` are those that it has from now on. */
  recordBirth(life: Life, claim: Claim, addresses = claim.addresses): void {
    // A list shows a known machine again and again, with no new start.
    if (!claim.listed || !life.startedBy) life.startedBy = claim;
    this.attach(life, claim);
    life.born ??= Math.min(claim.time, life.retired ?? claim.time);
    life.suspect = false;
    if (life.retired === null) readdress(life, claim, addresses);
    else this.addToDead(life, claim);
  }

  recordReturn(life: Life, restore: Claim): void {
    this.attach(life, restore);
    readdress(life, restore, restore.addresses);
  }

  recordDeath(life: Life, claim: Claim): void {
    this.attach(life, claim);
    this.retire(life, claim.time);
    this.addToDead(life, claim);
    life.contestedBy = undefined;
    this.lastDeath = { claim, life };
    const isRehearsal = isAllDryRun(claim) && !this.released.has(claim.id);
    this.isOnlyRehearsed.set(life, isRehearsal && (this.isOnlyRehearsed.get(life) ?? true));
    if (claim.dated)
      this.deadByStatedTime.set(claim.time, (this.deadByStatedTime.get(claim.time) ?? new Set()).add(life));
  }

  /** The id that a machine gives itself counts only while nobody has announced it, so no sighting joins two machines. */
  recordSighting(life: Life, claim: Claim): void {
    life.sightings.push(claim);
    life.startedBy ??= claim;
    if (claim.addresses.length > 0) this.addSeenAddresses(life, claim.addresses);
    const mark = markOf(claim);
    if (mark !== undefined && !this.latestByMark.has(mark)) this.latestByMark.set(mark, life);
    if (life.claims.length === 0 && life.instanceIds.length === 0) this.identify(life, claim);
  }

  /** Its earlier deaths were only rehearsed, so it may have lived until this one. */
  postponeRetirement(life: Life, death: Claim): void {
    life.retired = death.time;
  }

  /** An operator's word stands in for its creation. It may well be at its predecessor's addresses. */
  recordUnannouncedSuccessor(predecessor: Life, rebuild: Claim): void {
    const life = this.start();
    const addresses = [...predecessor.addresses, ...(predecessor.seenAddresses ?? [])];
    life.born = rebuild.time + 1;
    if (addresses.length > 0) this.addSeenAddresses(life, addresses);
  }

  recordReplacement(life: Life, birth: Claim): void {
    life.replacedBy = birth;
    this.retire(life, birth.time);
  }

  private addSeenAddresses(life: Life, addresses: string[]): void {
    const seen = this.seenAt.get(life) ?? new Set();
    this.seenAt.set(life, seen);
    life.seenAddresses ??= [];
    for (const address of addresses) {
      if (!seen.has(address)) life.seenAddresses.push(address);
      seen.add(address);
    }
  }

  private attach(life: Life, claim: Claim): void {
    life.claims.push(claim);
    noteLocalAddresses(life, claim);
    if (claim.instanceId !== undefined) life.knownTo.add(claim.source);
    this.identify(life, claim);
  }

  private identify(life: Life, claim: Claim): void {
    const { instanceId, source } = claim;
    if (instanceId === undefined) return;
    const former = this.latestById.get(instanceId);
    if (former && former !== life) this.formerById.set(instanceId, former);
    this.latestById.set(instanceId, life);
    for (const announcer of this.announcersById.get(instanceId) ?? []) life.knownTo.add(announcer);
    if (!life.instanceIds.includes(instanceId)) life.instanceIds.push(instanceId);
    if (!life.identifiedBy.some((known) => known.instanceId === instanceId && known.source === source)) {
      life.identifiedBy.push(claim);
    }
  }

  private retire(life: Life, time: number): void {
    if (life.retired !== null) return;
    life.retired = time;
    life.suspect = false;
    this.holders.splice(this.holders.indexOf(life), 1);
    for (const address of allAddressesOf(life)) this.deadByAddress.set(address, life);
  }

  private addToDead(life: Life, claim: Claim): void {
    for (const address of claim.addresses.filter((address) => !life.addresses.includes(address))) {
      life.addresses.push(address);
      life.addressedBy ??= claim;
      this.deadByAddress.set(address, life);
    }
  }
}

function markOf({ system, report }: Claim): string | undefined {
  return report?.mark === undefined ? undefined : `${system} ${report.mark}`;
}

export function readdress(life: Life, birth: Claim, addresses: string[]): void {
  if (addresses.length === 0) return;
  life.announced = { earliest: earliestOf(birth), latest: birth.time };
  const isUnchanged =
    addresses.length === life.addresses.length && lacking(addresses, life.addresses).length === 0;
  if (isUnchanged) return;
  life.formerAddresses = lacking(allAddressesOf(life), addresses);
  life.addresses = [...addresses];
  life.addressedAt = birth.time;
  life.addressedBy = birth;
}

function lacking(addresses: string[], from: string[]): string[] {
  const present = new Set(from);
  return addresses.filter((address) => !present.has(address));
}
