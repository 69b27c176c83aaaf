import type { LivingMachine } from '../../contracts/inventory.js';
import { messageOf } from '../../model/errors.js';
import { type Claim, type IncomingEvent, meaningOf, SWEEP } from '../../model/events.js';
import { type HostRecord, ledgerOf, openClaimsOf } from '../../model/host.js';
import { describeMachine } from '../../model/ledger/machine.js';
import { formatTime } from '../../model/time.js';
import type { Hosts } from '../../store/hosts.js';
import type { Dependencies } from '../dependencies.js';
import type { RunningHandler } from '../handlers.js';
import { draftClaim } from '../intake/claims.js';
import type { GuardedPlan } from '../reconcile/guards.js';
import { preview } from '../reconcile/handler-job.js';
import { addressesOfItems, type SweepAddresses } from './addresses.js';
import { ghostOf, report, type SweepFinding } from './findings.js';
import { type Fleet, SweepError } from './fleet.js';
import { isPartOf, type Repair, repairOf } from './repair.js';
import {
  hasAppearedSince,
  lastHeardFrom,
  objectionIn,
  skipReasonByLocation,
  skipReasonByName,
  skipReasonOf,
} from './skip-reasons.js';
import { isMachines, type SweepItem } from './snapshot.js';

/** What the inventories say, and how that fits the systems. */
interface Inventories {
  fleet: Fleet;
  index: SweepAddresses;
  /** Why they cannot show any host to be dead or wrong. */
  doubt: string | undefined;
}

export interface EvaluationContext {
  hosts: Hosts;
  handlers: RunningHandler[];
  dependencies: Dependencies;
  /** Undefined where no inventory is set. */
  inventory: Inventories | undefined;
  /** Undefined where no scope is set. */
  isInScope: ((name: string) => boolean) | undefined;
  began: number;
  /** A host that the ledger has heard from since then is alive. */
  aliveSince: number;
}

const ORIGIN = { name: SWEEP, uniqueNames: false };
const NEWER = 'it was heard from after that list was written';
const APPEARED = 'it was first seen after that list was written';
const NO_SCOPE = 'sweep.scope is not set';

const absenceFrom = ({ sources }: Fleet): string => `it is not in ${sources}`;

/** Decides about one host. What it would change, it learns from the handlers' own plans, guards and all. */
export class HostEvaluation {
  /** What the systems have for the host's machine. */
  private readonly own: SweepItem[];
  private record: Promise<HostRecord> | undefined;

  constructor(
    private readonly name: string,
    private readonly items: SweepItem[],
    private readonly context: EvaluationContext,
  ) {
    this.own = items.filter(isMachines);
  }

  async evaluate(): Promise<SweepFinding[]> {
    const { name, items, context } = this;
    const oddities = items.flatMap((item) =>
      item.entry.oddity ? [report(name, [item], item.entry.oddity)] : [],
    );
    const { inventory } = context;
    const listed = inventory?.fleet.byName.get(name);
    const findings = inventory && listed ? await this.onLiving(listed, inventory) : await this.onUnlisted();

    const ghosts = findings.flatMap((finding) => finding.ghosts);
    const isDealtWith = ({ running }: SweepItem): boolean =>
      ghosts.some(({ handler, action }) => handler === running.name && action === 'remove');
    const stale = this.own.filter((item) => item.entry.stale !== undefined && !isDealtWith(item));
    return [...findings, ...(await Promise.all(stale.map((item) => this.onStale(item)))), ...oddities];
  }

  private async onUnlisted(): Promise<SweepFinding[]> {
    const { name, context } = this;
    const { inventory, isInScope } = context;
    const fleet = inventory?.fleet;
    const sound = this.own.filter(({ entry }) => entry.stale === undefined);
    if (this.own.length === 0) return [];
    const host = await this.host();
    const { holders, lives } = ledgerOf(host);
    const ids = holders.flatMap(({ instanceIds }) => instanceIds);
    const [label = ''] = name.split('.', 1);
    if ([label, ...ids].some((id) => fleet?.withId(id)) || this.wasHeardFrom(host)) return [];

    if (inventory && isInScope?.(name)) return [await this.onGhost(host, ids, inventory)];
    const ended = holders.length === 0 && openClaimsOf(host).length === 0 ? lives.at(-1)?.retired : undefined;
    if (ended)
      return [
        report(name, sound, `its machine was retired at ${formatTime(ended)}, so this may be a successor's`),
      ];
    return fleet && !isInScope ? [report(name, sound, `${absenceFrom(fleet)}, and ${NO_SCOPE}`)] : [];
  }

  private async onGhost(host: HostRecord, knownIds: string[], inventory: Inventories): Promise<SweepFinding> {
    const { name, own, context } = this;
    const { fleet, index } = inventory;
    const spare = (why: string): SweepFinding => report(name, own, `${absenceFrom(fleet)}, but ${why}`);
    const doubt =
      skipReasonByName(name, knownIds, fleet) ?? skipReasonByLocation(host, fleet) ?? inventory.doubt;
    if (doubt) return spare(doubt);
    if (openClaimsOf(host).length > 0) return spare('it has open work');
    if (isNewerThan(fleet, host)) return spare(NEWER);
    if (await hasAppearedSince(fleet.writtenAt, host, context.hosts)) return spare(APPEARED);

    const addresses = addressesOfItems(own);
    const involved = [...new Set(own.map(({ running }) => running))];
    const claim = this.draft(
      { type: 'instance.destroyed', addresses },
      withFollowers(involved, context.handlers),
    );
    // A list speaks of the time when it was written. That becomes the work's `earliest`, so newer entries are in doubt.
    const asOfList = { ...claim, arrived: Math.min(claim.arrived, fleet.writtenAt) };
    const proposals = await Promise.all(
      involved.map(async (running) => ({ running, plan: await this.plan(host, asOfList, running) })),
    );
    const announced = ledgerOf(host).holders.flatMap((holder) => holder.addresses);
    const known = { ids: knownIds, addresses: [...addresses, ...announced] };
    const skipReason = skipReasonOf(proposals, known, fleet, index);
    if (skipReason) return spare(skipReason);

    const heir = addresses.map((address) => fleet.withAddress(address)).find(Boolean);
    const evidence = `${absenceFrom(fleet)}${heir ? `, and its address has passed to ${heir.name}` : ''}${announcementOf(host)}`;
    const ghosts = proposals.map(({ running, plan: { changes, left = [], skip } }) => {
      const entries = own.filter((item) => item.running === running).map(({ entry }) => entry);
      // A follower's entry stays for as long as its leader's does, and so is in no plan yet.
      const follows = proposals.some(
        (other) => running.after.includes(other.running.name) && other.plan.changes.length > 0,
      );
      if (changes.length > 0 || (follows && !skip))
        return ghostOf(name, running, 'remove', changes.length > 0 ? changes : entries, evidence);
      const why = skip ?? left[0]?.summary ?? 'it is gone now';
      return ghostOf(name, running, 'report', entries, `${absenceFrom(fleet)}, but ${why}`);
    });
    return { claim, ghosts, heardAt: lastHeardFrom(host) };
  }

  private async onLiving(listed: LivingMachine[], inventory: Inventories): Promise<SweepFinding[]> {
    const { name, context } = this;
    const addresses = listed.flatMap((machine) => machine.addresses);
    if (addresses.length === 0 || context.isInScope?.(name) === false) return [];

    const findings: SweepFinding[] = [];
    for (const running of context.handlers) {
      const expected = running.handler.addressRecords?.expects(name, addresses) ?? [];
      if (expected.length === 0) continue;
      const item = this.items.find((each) => each.running === running && each.entry.addresses);
      const present = item?.entry.addresses ?? [];
      const repair = repairOf({
        listed: expected,
        present,
        isInOwnRow: (address) => inventory.fleet.rowsWith(address).includes(name),
        isInKnownNetwork: (address) => inventory.index.isInKnownNetwork(address),
      });
      const evidence = `${inventory.fleet.sources} has it at ${addresses.join(', ')}`;
      const isAstray = repair.wanted.some(
        (address) => item?.entry.isIncomplete || !present.includes(address),
      );
      if (isAstray) findings.push(...(await this.onAstray(running, listed, repair, evidence, inventory)));
      if (item && repair.kept.length > 0)
        findings.push(
          report(name, [item], `${evidence}; ${repair.kept.join(', ')} may be its too, and stays`),
        );
    }
    return findings;
  }

  private async onAstray(
    running: RunningHandler,
    listed: LivingMachine[],
    repair: Repair,
    evidence: string,
    inventory: Inventories,
  ): Promise<SweepFinding[]> {
    const { name } = this;
    const host = await this.host();
    if (this.wasHeardFrom(host) || openClaimsOf(host).length > 0) return [];

    // The ledger would take an address that is left out for one that the machine has given up.
    const announced = ledgerOf(host).holders.flatMap((holder) => holder.addresses);
    const addresses = [...repair.wanted, ...repair.kept.filter((address) => announced.includes(address))];
    const instanceId = listed[0]?.instanceId;
    const claim = this.draft({ type: 'instance.created', instanceId, addresses, listed: true }, [running]);
    const plan = await this.plan(host, claim, running);
    const changes = plan.changes.filter((change) => isPartOf(repair, change));
    if (changes.length === 0 && plan.skip === undefined) return [];
    const doubt =
      this.doubtAboutRow(host, listed, inventory) ??
      this.doubtAboutBirth(host, claim) ??
      objectionIn({ ...plan, changes }) ??
      plan.skip;
    if (doubt === undefined) {
      const ghost = ghostOf(name, running, 'repair', changes, `${evidence}${announcementOf(host)}`);
      const overwrites = changes.some(({ destructive }) => destructive);
      return [{ claim, ghosts: [ghost], overwrites }];
    }
    const flaw = { key: name, summary: `the entry of ${name} is missing or wrong` };
    return [{ ghosts: [ghostOf(name, running, 'report', [flaw], `${evidence}, but ${doubt}`)] }];
  }

  /** A repair needs a row whose machine is beyond doubt. */
  private doubtAboutRow(
    host: HostRecord,
    listed: LivingMachine[],
    inventory: Inventories,
  ): string | undefined {
    const { fleet, index, doubt } = inventory;
    if (!this.context.isInScope) return NO_SCOPE;
    if (isNewerThan(fleet, host)) return NEWER;
    if (listed.length > 1 || this.items.some(({ entry }) => entry.isPool))
      return 'several machines share the name';
    const sharer = listed.map((machine) => fleet.sharerOf(machine)).find(Boolean);
    if (sharer) return `it has ${sharer} at the same address`;

    const addresses =
      addressesOfItems(this.own).length > 0 ? [] : listed.flatMap((machine) => machine.addresses);
    const alias = addresses.map((address) => index.unlistedAt(address)).find(Boolean);
    return alias ? `${alias} has that address, and may be the same machine` : doubt;
  }

  /** An inventory may be out of date, and must neither bring a dead machine's entries back nor add to a living one's. */
  private doubtAboutBirth(host: HostRecord, birth: Claim): string | undefined {
    const { holders, lives } = ledgerOf(host);
    const last = lives.at(-1);
    const isAnother =
      birth.instanceId !== undefined &&
      !!last?.instanceIds.length &&
      !last.instanceIds.includes(birth.instanceId);
    if (last?.retired && holders.length === 0 && !isAnother)
      return `it was retired at ${formatTime(last.retired)}`;
    const after = ledgerOf(host, [...host.events, birth]).holders;
    const rival = after.find((life) => !life.claims.includes(birth) && life.addresses.length > 0);
    return rival && `the ledger has ${describeMachine(rival)} under the name`;
  }

  private async onStale({ running, entry }: SweepItem): Promise<SweepFinding> {
    const { name, context } = this;
    const host = await this.host();
    const evidence = entry.stale ?? '';
    const spare = (why: string): SweepFinding =>
      report(name, [{ running, entry }], `${evidence}, but ${why}`);
    if (openClaimsOf(host).some(({ handlers }) => handlers.includes(running.name)))
      return spare('it has open work');

    const stale = {
      type: 'entry.stale',
      addresses: [],
      system: running.system,
      report: { spelling: entry.spelling },
    } satisfies IncomingEvent;
    const claim = { ...this.draft(stale, context.handlers, running.name), entry: entry.key };
    const plan = await this.plan(host, claim, running);
    const objection = objectionIn(plan) ?? plan.skip;
    if (objection) return spare(objection);
    return {
      claim,
      ghosts: plan.changes.length > 0 ? [ghostOf(name, running, 'remove', plan.changes, evidence)] : [],
    };
  }

  private wasHeardFrom(host: HostRecord): boolean {
    return lastHeardFrom(host) >= this.context.aliveSince;
  }

  private draft(incoming: IncomingEvent, handlers: RunningHandler[], handler?: string): Claim {
    const { dependencies, began } = this.context;
    const dated = { name: this.name, time: began, ...incoming };
    return draftClaim(ORIGIN, dated, { arrived: dependencies.now(), handlers, handler }).claim;
  }

  private plan(host: HostRecord, claim: Claim, running: RunningHandler): Promise<GuardedPlan> {
    return preview(host, claim, { running, ...this.context.dependencies }).catch((error: unknown) => {
      throw new SweepError(`${running.name} could not plan for ${this.name}: ${messageOf(error)}`);
    });
  }

  private host(): Promise<HostRecord> {
    this.record ??= this.context.hosts.read(this.name);
    return this.record;
  }
}

/** The inventory may be older than the ledger's word, which whoever reads the plan should weigh. */
function announcementOf(host: HostRecord): string {
  const birth = ledgerOf(host)
    .holders.flatMap(({ claims }) => claims)
    .findLast((claim) => meaningOf(claim) === 'birth' && !claim.listed);
  if (!birth) return '';
  const addresses = birth.addresses.length > 0 ? ` with ${birth.addresses.join(', ')}` : '';
  return `; ${birth.source} announced it${addresses} at ${formatTime(birth.time)}`;
}

function isNewerThan({ writtenAt }: Fleet, host: HostRecord): boolean {
  return lastHeardFrom(host) > writtenAt && ledgerOf(host).holders.length > 0;
}

function withFollowers(involved: RunningHandler[], all: RunningHandler[]): RunningHandler[] {
  const names = new Set(involved.map(({ name }) => name));
  for (const name of names) {
    for (const follower of all.filter(({ after }) => after.includes(name))) names.add(follower.name);
  }
  return all.filter(({ name }) => names.has(name));
}
