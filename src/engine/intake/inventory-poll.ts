import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { slots } from '../../async/batch.js';
import type { Inventory, LivingMachine } from '../../contracts/inventory.js';
import type { Source } from '../../contracts/source.js';
import type { System } from '../../contracts/system.js';
import type { Testimony } from '../../contracts/witness.js';
import { isHostAddress } from '../../model/addresses.js';
import { type IncomingEvent, isClaim, meaningOf } from '../../model/events.js';
import { statusOf } from '../../model/host.js';
import { isOpen } from '../../model/results.js';
import { type Clock, MINUTE } from '../../model/time.js';
import type { ListedMachine, ListingEntry, Listings } from '../../store/listings.js';
import { PollSchedule } from '../../toolkit/poll-schedule.js';
import { draftClaim } from './claims.js';
import type { Intake, Origin } from './intake.js';
import { turnoverOf } from './turnover.js';

const LIST_EVERY = 5 * MINUTE;
const HOSTS_AT_ONCE = 500;

interface PollDependencies {
  listings: Listings;
  intake: Intake;
  now: Clock;
  log: Logger;
}

/** A source, with the system that lists its machines. */
interface Listed extends Pick<System, 'poll' | 'witness'> {
  origin: Origin & { system: string };
  inventory: Inventory;
}

/**
 * Keeps the ledger up with a system's list of machines, under the source's own name, so that their ids are one kind.
 * Without `poll` it only teaches the ledger. With it, what comes and goes between two listings is born and dies.
 */
export function pollingOf(
  origin: Origin,
  system: System | undefined,
  dependencies: PollDependencies,
): Source['listen'] {
  if (origin.system === undefined || !system?.inventory) return undefined;
  const { inventory, witness, poll } = system;
  const listed = { origin: { ...origin, system: origin.system }, inventory, witness, poll };
  let isEmpty = false;
  const log = dependencies.log.child({ source: origin.name });
  return (sink, signal) =>
    new PollSchedule({
      interval: poll ?? LIST_EVERY,
      async round() {
        isEmpty = (await compare(listed, { ...dependencies, log })) === 0;
      },
      // A list that was empty from the start is no fault, but more likely a wrong filter than an empty fleet.
      warning: () => (isEmpty && poll !== undefined ? `${origin.system} lists no machine` : undefined),
      failure: 'could not list the machines, and announces nothing',
      sink,
      log,
    }).run(signal);
}

/** Gives the number of machines that are listed. */
async function compare(listed: Listed, dependencies: PollDependencies): Promise<number> {
  const { origin, inventory, poll } = listed;
  const { listings, intake, now, log } = dependencies;
  const stored = await listings.read(origin.name);
  const previous = stored?.machines ?? new Map<string, ListedMachine>();
  const time = now();
  const present = byIdentity(await inventory.list(), previous);
  if (present.size === 0 && previous.size > 0)
    throw new Error(`${origin.system} lists no machine, and last had ${previous.size}`);

  // A cloud's list is its own word. One that people or their tools wrote is read strictly to write.
  const isWritten = inventory.read !== undefined;
  const isInDoubt = isWritten ? movesOntoAnother(present, previous) : () => false;
  const changed = [...present].filter(
    ([key, machine]) => differs(machine, previous.get(key)) && !isInDoubt(key),
  );
  const missing = [...previous].filter(([key]) => !present.has(key));
  // Two machines in one list may share a name, so only the system's word makes one the other's successor.
  const confirmWith = [...new Set([origin.system, ...(origin.confirmWith ?? [])])];
  const announcer = { name: origin.name, uniqueNames: false, confirmWith, allow: origin.allow };

  await noteLocations(present, previous, origin.name, dependencies);

  if (poll === undefined || stored === undefined) {
    const births = changed.flatMap(([key, machine]) => birthOf(machine, previous.get(key), time) ?? []);
    await intake.teach(announcer, births);
    await listings.update(origin.name, changed, keysOf(missing));
    return present.size;
  }
  const testimonies = await Promise.all(missing.map(([, machine]) => askFor(machine, listed, time)));
  const gone = missing.filter((_, index) => testimonies[index]?.answer === 'absent');
  const doubts = testimonies.filter((testimony) => testimony?.answer === 'unknown');
  if (doubts.length > 0)
    log.warn({ machines: doubts.length, cause: doubts[0]?.reason }, 'cannot tell why machines left the list');

  const { suspicion, updated, forgotten } = turnoverOf(origin.system, stored, { changed, gone }, time);
  // After a crash, this tells that a machine which is listed again may have a death to take back.
  const leaving = gone.map(([key, machine]): ListingEntry => [key, { ...machine, isLeaving: true }]);
  if (leaving.length > 0) await listings.update(origin.name, leaving, []);

  // The first listing teaches no machine that lacks an id, so the ledger may not know the address that one leaves.
  const earlier = changed.flatMap(([key, machine]) => {
    const before = previous.get(key);
    const birth = before && !before.isLeaving && birthOf(before, before, time - 1);
    return birth && machine.instanceId === undefined ? [birth] : [];
  });
  await intake.fileAll(
    earlier.map((birth) =>
      draftClaim({ name: origin.name, uniqueNames: false }, birth, { arrived: time, handlers: [] }),
    ),
  );

  const inTurn = slots(HOSTS_AT_ONCE);
  const births = await Promise.all(
    changed.map(([key, machine]) =>
      inTurn(async () => {
        const before = previous.get(key);
        const birth = birthOf(machine, before, time);
        const mayBeBack = birth && (!before || before.isLeaving);
        return (mayBeBack && (await takeBackDeaths(origin, { ...birth, time }, dependencies))) || birth;
      }),
    ),
  );
  const news = [...births, ...gone.map(([, machine]) => deathOf(machine, time, origin))];
  await intake.acceptAll(
    announcer,
    news.flatMap((incoming) =>
      incoming ? [{ suspicion, mayHaveMore: isWritten || undefined, ...incoming }] : [],
    ),
  );
  await listings.update(origin.name, updated, forgotten);
  return present.size;
}

/** To learn where a listed machine is changes nothing about it, so no work is owed for that. */
async function noteLocations(
  present: Map<string, LivingMachine>,
  previous: Map<string, ListedMachine>,
  source: string,
  { listings, intake, now }: PollDependencies,
): Promise<void> {
  const located = [...previous].flatMap(([key, before]): ListingEntry[] => {
    const machine = present.get(key);
    if (!machine || differs(machine, before) || isDeepStrictEqual(machine.location, before.location))
      return [];
    return [[key, { ...before, location: machine.location }]];
  });
  if (located.length === 0) return;
  const births = located.flatMap(([, machine]) => birthOf(machine, machine, now()) ?? []);
  await intake.teach({ name: source, uniqueNames: false }, births);
  await listings.update(source, located, []);
}

/** A row that takes an address which another still has is likelier a slip, or cut short, than a move. */
function movesOntoAnother(
  present: Map<string, LivingMachine>,
  previous: Map<string, LivingMachine>,
): (key: string) => boolean {
  const hasHad = (key: string, address: string): boolean =>
    previous.get(key)?.addresses.includes(address) ?? false;
  const kept = new Set(
    [...present].flatMap(([key, { addresses }]) => addresses.filter((address) => hasHad(key, address))),
  );
  return (key) =>
    previous.has(key) &&
    !!present.get(key)?.addresses.some((address) => kept.has(address) && !hasHad(key, address));
}

function keysOf(entries: ListingEntry[]): string[] {
  return entries.map(([key]) => key);
}

/**
 * A machine that is listed again has not died, so no release may clean up after it. Gives the birth to announce
 * for such a one, which is as suspect as its death was: a list that recovers must not overwrite the fleet either.
 */
async function takeBackDeaths(
  origin: Listed['origin'],
  birth: IncomingEvent,
  { listings, intake, now }: PollDependencies,
): Promise<IncomingEvent | undefined> {
  const { name, instanceId, addresses } = birth;
  if (name === undefined) return undefined;
  const host = await listings.hostOf(name);
  const deaths = host.events
    .filter(isClaim)
    .filter((claim) => claim.source === origin.name && claim.instanceId === instanceId)
    .filter((claim) => meaningOf(claim) === 'death');
  const open = deaths.filter((death) => isOpen(statusOf(host, death)));
  const suspicion = deaths.find((death) => death.suspicion !== undefined)?.suspicion;

  if (open.length > 0) {
    const restore = { type: 'machine.restored', name, instanceId, addresses } as const;
    const { claim } = draftClaim(origin, restore, { arrived: now(), handlers: [] });
    const restores = open.map(({ id }) => id);
    await intake.fileAll([
      { name, claim: { ...claim, restores, reason: `${origin.system} lists it again` } },
    ]);
  }
  if (suspicion !== undefined) return { ...birth, suspicion };
  return open.length > 0 ? birth : undefined;
}

/**
 * Rows of one name with no id, as a round-robin name has, are one machine.
 * One that loses its name, as an EC2 instance may while it shuts down, keeps the last, or its death would go unsaid.
 */
function byIdentity(
  machines: LivingMachine[],
  previous: Map<string, LivingMachine>,
): Map<string, LivingMachine> {
  const found = new Map<string, LivingMachine>();
  for (const { otherAddresses: _onlyForSweeps, ...machine } of machines) {
    const key = machine.instanceId === undefined ? `name ${machine.name}` : `id ${machine.instanceId}`;
    const addresses = new Set([...(found.get(key)?.addresses ?? []), ...machine.addresses]);
    const name = machine.name ?? previous.get(key)?.name;
    found.set(key, { ...machine, name, addresses: [...addresses].sort() });
  }
  return found;
}

function differs(machine: LivingMachine, before: ListedMachine | undefined): boolean {
  if (!before || before.isLeaving) return true;
  return before.name !== machine.name || before.addresses.join() !== machine.addresses.join();
}

function birthOf(
  machine: LivingMachine,
  before: LivingMachine | undefined,
  time: number,
): IncomingEvent | undefined {
  const { name, instanceId, location, addresses, born = time } = machine;
  if (name === undefined) return undefined;
  const birth = { type: 'instance.created', name, instanceId, location, addresses } as const;
  return before?.name === undefined
    ? { time: Math.min(born, time), ...birth }
    : { time, listed: true, ...birth };
}

function deathOf(
  { name, instanceId, location }: LivingMachine,
  time: number,
  { allow }: Origin,
): IncomingEvent | undefined {
  if (name === undefined) return undefined;
  // With an id it needs no name, and so reaches every name that the machine has had. `allow.names` rules that out.
  const subject = instanceId === undefined ? { name } : { instanceId, location, name: allow?.names && name };
  return { type: 'instance.destroyed', time, addresses: [], ...subject };
}

/** A list can lag or leave a machine out, so one that is missing is asked for by itself. */
async function askFor(
  missing: LivingMachine,
  { witness }: Listed,
  time: number,
): Promise<Testimony | undefined> {
  const { name, instanceId, addresses, born = null } = missing;
  if (name === undefined) return { answer: 'absent', reason: 'it never had a name to clean' };
  const machine = {
    instanceIds: instanceId === undefined ? [] : [instanceId],
    addresses: addresses.filter(isHostAddress),
    formerAddresses: [],
    addressedAt: born,
    born: born ?? 0,
    retired: time,
    suspect: false,
  };
  const whereabouts = [missing];
  return witness?.testify({ name, machine, whereabouts, identities: [], reported: true, forgeable: false });
}
