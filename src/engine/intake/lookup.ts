import type { FoundMachine, Inventory, LivingMachine } from '../../contracts/inventory.js';
import { PermanentError } from '../../model/errors.js';
import { type Claim, type IncomingEvent, isClaim, LOOKUP, meaningOf } from '../../model/events.js';
import { type HostRecord, isWaitingRoom, ledgerOf, resultOf, resultsOf } from '../../model/host.js';
import { SKEW } from '../../model/ledger/order.js';
import { bareResult, type Result } from '../../model/results.js';
import { type Clock, MINUTE } from '../../model/time.js';
import type { Policy } from '../policy.js';
import type { JobType } from '../reconcile/job-type.js';
import { callOut, retryLater, retryOrFail, type StatusAndReason } from '../scheduler/retry.js';
import type { Intake } from './intake.js';

const DEADLINE = 5 * MINUTE;

/** How long after its launch a machine may still be missing from its cloud's answers, or lack its tags. */
const SETTLES_WITHIN = 2 * MINUTE;

interface LookupDependencies {
  inventories: Map<string, Inventory>;
  intake: Intake;
  policy: Policy;
  now: Clock;
}

/**
 * Asks a source's system for what its event did not say: first a name, and then, for a birth, addresses.
 * It runs after the event is stored, so that a cloud's slow or failing API loses none.
 */
export function lookupJob(
  followers: string[],
  dependencies: LookupDependencies,
): JobType<{ claims: [Claim] }> {
  const namesakes = new Namesakes(dependencies.intake, dependencies.now);
  return {
    name: LOOKUP,
    followers,
    concurrency: 1024,
    next(host, visited) {
      const isOwed = (claim: Claim): boolean =>
        !visited.has(claim.id) &&
        resultsOf(host, claim).some(([handler, { status }]) => handler === LOOKUP && status === 'pending');
      const claim = host.events.filter(isClaim).find(isOwed);
      return claim && { claims: [claim] };
    },
    run: async ({ claims: [claim] }, { record }) => ({
      result: await lookUp(record, claim, dependencies, namesakes),
    }),
  };
}

async function lookUp(
  host: HostRecord,
  claim: Claim,
  dependencies: LookupDependencies,
  namesakes: Namesakes,
): Promise<Result> {
  const { inventories, intake, policy, now } = dependencies;
  const { lookUpIn: system = '', instanceId = '' } = claim;
  const progress = structuredClone(resultOf(host, claim, LOOKUP).progress ?? {});
  const open = ([status, reason]: StatusAndReason): Result => ({ progress, ...bareResult(status, reason) });
  const learned = bareResult('done', `${system} gave the addresses`);

  const mayYetShow = (found: FoundMachine | undefined): boolean =>
    meaningOf(claim) === 'birth' && !found?.isGone && now() - claim.arrived < SETTLES_WITHIN;

  /** A label does not wait for an inventory that the event needs nothing else of. */
  function nameOf(found: FoundMachine | undefined): string | undefined {
    const isWorthWaiting = !found && claim.handlers.includes(LOOKUP) && mayYetShow(found);
    return found?.name ?? (isWorthWaiting ? undefined : claim.label);
  }

  function lacking(what: string, found: FoundMachine | undefined): Result {
    const reason = found
      ? `${system} has no ${what} for ${instanceId}`
      : `${system} does not know ${instanceId}`;
    return mayYetShow(found)
      ? open(retryLater(progress, reason, now(), policy))
      : bareResult('skipped', reason);
  }

  if (host.events.some((event) => isClaim(event) && event.completes === claim.id)) return learned;
  // Where ids are reused, the system would answer for a successor.
  if (!isWaitingRoom(host.name) && !meansLivingMachine(host, claim))
    return bareResult('skipped', 'the machine is retired');

  let found: FoundMachine | undefined;
  try {
    found = await callOut(`the look-up in ${system}`, DEADLINE, async () => {
      const inventory = inventories.get(system);
      if (!inventory) throw new PermanentError(`the system ${system} is no longer configured`);
      const machine = await inventory.find(instanceId);
      const name = nameOf(machine);
      if (name !== undefined && meaningOf(claim) === 'death')
        await namesakes.teach(claim.source, inventory, name);
      return machine;
    });
  } catch (error) {
    const afterFault = retryOrFail(error, progress, now(), policy);
    // A death does wait: only the system can tell whether a living machine shares the name.
    const needsOnlyName = meaningOf(claim) === 'birth' && !claim.handlers.includes(LOOKUP);
    if (!needsOnlyName || claim.label === undefined || !inventories.get(system)?.namesByLabel)
      return open(afterFault);
  }

  if (isWaitingRoom(host.name)) {
    const name = nameOf(found);
    if (name === undefined) return lacking('host name', found);
    const isSuccessor = (found?.born ?? 0) > claim.time + SKEW;
    const isGuess = found?.name === undefined || isSuccessor;
    await intake.learnName({ instanceId, name, askedFor: claim.id, isGuess });
    return bareResult('done', `${system} gave ${found?.name ? 'the' : 'no other'} name`);
  }
  if (!found || found.isGone || found.addresses.length === 0) return lacking('address', found);
  // The label may have stood in for a host name that the system has only now.
  const name = claim.label === undefined ? host.name : (found.name ?? host.name);
  await intake.complete(claim, name, found.addresses);
  return learned;
}

function meansLivingMachine(host: HostRecord, claim: Claim): boolean {
  const interpretation = ledgerOf(host).interpretations.get(claim.id);
  return interpretation?.kind !== 'birth' || interpretation.lives[0].retired === null;
}

/** A scale-in's deaths share one listing. */
const LISTING_LASTS = MINUTE;

interface Listing {
  time: number;
  machines: Promise<LivingMachine[]>;
  /** By name. */
  lessons: Map<string, Promise<void>>;
}

/**
 * A machine that was never announced has no known address, so its death takes all that is at its name unless another
 * holds it. This makes sure that the ledger knows of those others, however far behind the regular listing is.
 */
class Namesakes {
  /** By source. */
  private readonly listings = new Map<string, Listing>();

  constructor(
    private readonly intake: Intake,
    private readonly now: Clock,
  ) {}

  async teach(source: string, inventory: Inventory, name: string): Promise<void> {
    const listing = this.listingOf(source, inventory);
    const lesson = listing.lessons.get(name) ?? this.fileBirths(source, listing, name);
    listing.lessons.set(name, lesson);
    try {
      await lesson;
    } catch (error) {
      if (this.listings.get(source) === listing) this.listings.delete(source);
      throw error;
    }
  }

  private listingOf(source: string, inventory: Inventory): Listing {
    const time = this.now();
    const last = this.listings.get(source);
    if (last && time - last.time < LISTING_LASTS) return last;
    const listing = { time, machines: inventory.list(), lessons: new Map() };
    this.listings.set(source, listing);
    return listing;
  }

  private async fileBirths(source: string, { time, machines }: Listing, name: string): Promise<void> {
    // With no birth time, a dead machine that lingers in the list would pass for its own successor.
    const births = (await machines).flatMap(({ born, ...machine }): IncomingEvent[] =>
      machine.name === name && born !== undefined
        ? [{ type: 'instance.created', ...machine, time: Math.min(born, time) }]
        : [],
    );
    await this.intake.teach({ name: source, uniqueNames: false }, births);
  }
}
