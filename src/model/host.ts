import { type Claim, handlersOf, isClaim, type LedgerEvent, LOOKUP, OPERATOR, WITNESS } from './events.js';
import { fold, type Ledger } from './ledger/fold.js';
import { anchorOf, deathsOf, type Life } from './ledger/machine.js';
import { isRepeat } from './ledger/order.js';
import { bareResult, isOpen, overallStatus, type Result, type Status } from './results.js';

/** Everything that is stored about one name. */
export interface HostRecord {
  name: string;
  /** Grows with every change, so that a write can depend on what was read. */
  revision: number;
  events: LedgerEvent[];
  /** By `keyFor(claim id, handler)`. A claim with no result yet is waiting for its first. */
  results: Map<string, Result>;
  /** By `keyFor(receipt, handler)`: how the handler settled a retirement. */
  receipts: Map<string, Status>;
}

/** Past this many events, a host's settled ones are moved to its archive, and its open ones are worked on with thrift. */
export const CROWDED = 32;

export function isCrowded(host: HostRecord): boolean {
  return host.events.length > CROWDED;
}

export function keyFor(subject: string, handler: string): string {
  return `${subject}:${handler}`;
}

/** Claims that give only an instance id wait for a name in a record of their own, which no host name can collide with. */
export function waitingRoomOf(instanceId: string): string {
  return `?${encodeURIComponent(instanceId)}`;
}

export function isWaitingRoom(name: string): boolean {
  return name.startsWith('?');
}

/** Stands in for the handlers of a claim that has no name yet. */
export const NO_HANDLER = '*';

export function resultOf(host: HostRecord, claim: Claim, handler: string): Result {
  const stored = host.results.get(keyFor(claim.id, handler));
  if (stored) return stored;
  return handler === NO_HANDLER
    ? bareResult('unresolved', 'no event has given a name for this instance id yet')
    : bareResult('pending');
}

/** A verdict can be sent for at any time, and is owed from then on. */
export function owes(host: HostRecord, claim: Claim, handler: string): boolean {
  return claim.handlers.includes(handler) || host.results.has(keyFor(claim.id, handler));
}

/** A fold, with all that it depends on. */
interface Folded {
  ledger: Ledger;
  events: LedgerEvent[];
  vacancies: Map<Claim, boolean>;
}

/** Each task asks for the ledger several times, and a crowded host may have a task for each of its events. */
const lastFolds = new WeakMap<HostRecord, Folded>();

/** The host's machines, which must not be changed. `events` may add some that are only supposed. */
export function ledgerOf(host: HostRecord, events: readonly LedgerEvent[] = host.events): Ledger {
  if (events !== host.events || !isCrowded(host)) return fold(events, (birth) => foundVacant(host, birth));
  const last = lastFolds.get(host);
  if (last && stillHolds(last, host)) return last.ledger;

  const vacancies = new Map<Claim, boolean>();
  const ledger = fold(events, (birth) => {
    const isVacant = foundVacant(host, birth);
    vacancies.set(birth, isVacant);
    return isVacant;
  });
  lastFolds.set(host, { ledger, events: [...events], vacancies });
  return ledger;
}

function stillHolds({ events, vacancies }: Folded, host: HostRecord): boolean {
  return (
    events.length === host.events.length &&
    events.every((event, index) => event === host.events[index]) &&
    [...vacancies].every(([birth, wasVacant]) => foundVacant(host, birth) === wasVacant)
  );
}

function foundVacant(host: HostRecord, birth: Claim): boolean {
  return handlersOf(birth)
    .map((handler) => resultOf(host, birth, handler))
    .every(({ status, foundOthers }) => !isOpen(status) && !foundOthers);
}

export function resultsOf(host: HostRecord, claim: Claim): [handler: string, result: Result][] {
  const whileNameless = claim.lookUpIn === undefined ? [NO_HANDLER] : [NO_HANDLER, LOOKUP];
  const wasSentFor = !claim.handlers.includes(WITNESS) && owes(host, claim, WITNESS);
  const named = wasSentFor ? [WITNESS, ...claim.handlers] : claim.handlers;
  const handlers = isWaitingRoom(host.name) ? whileNameless : named;
  return handlers.map((handler) => [handler, resultOf(host, claim, handler)]);
}

export function statusOf(host: HostRecord, claim: Claim): Status {
  // A verdict that has been reached has cleaned nothing.
  const results = resultsOf(host, claim)
    .filter(([handler, { status }]) => handler !== WITNESS || isOpen(status))
    .map(([, result]) => result);
  const overall = overallStatus(results.map(({ status }) => status));
  // A predecessor's clean-up is no proof that the new machine has its name.
  const naming = results.filter(({ isProof }) => isProof).map(({ status }) => status);
  return overall === 'done' && naming.length > 0 ? overallStatus(naming) : overall;
}

export function openClaimsOf(host: HostRecord): Claim[] {
  return host.events.filter(isClaim).filter((claim) => isOpen(statusOf(host, claim)));
}

/**
 * The places for a retirement's receipt: each of its deaths, and the birth that replaced it.
 * A birth can turn out to have replaced more machines than were known, so there the receipt says which.
 */
export function receiptsOf(life: Life): string[] {
  const receipts = deathsOf(life).map(({ id }) => id);
  if (life.replacedBy) receipts.push(`${life.replacedBy.id}:${anchorOf(life)}`);
  return receipts;
}

/** By claim id, which handlers have left a receipt with it, and with what status. */
export function receiptsByClaim({ receipts }: HostRecord): Map<string, string[]> {
  const byClaim = new Map<string, string[]>();
  for (const [key, status] of receipts) {
    const [id = '', ...place] = key.split(':');
    byClaim.set(id, [...(byClaim.get(id) ?? []), `${place.join(':')} ${status}`]);
  }
  return byClaim;
}

/**
 * How the handler settled this retirement, if it has. Work that was carried out is owed once, unless an operator asks
 * again or the machine dies again. Against a new death, a plan from a dry run or a skip settles nothing.
 */
export function settlementOf(host: HostRecord, life: Life, handler: string): Status | undefined {
  const receiptAt = (place: string): Status | undefined => host.receipts.get(keyFor(place, handler));
  const statuses = statusesInReceipts(host, life, handler);
  const carriedOut = statuses.find(isCarriedOut);
  const deaths = deathsOf(life);
  const settled = deaths.filter(({ id }) => receiptAt(id));
  const diedAgainAt = life.secondDeath?.time ?? Number.POSITIVE_INFINITY;
  const reopens = (death: Claim): boolean =>
    (!carriedOut || death.source === OPERATOR || death.time >= diedAgainAt) &&
    death.handlers.includes(handler) &&
    isOpen(resultOf(host, death, handler).status) &&
    !receiptAt(death.id) &&
    !settled.some((other) => isRepeat(other, death));
  return deaths.some(reopens) ? undefined : (carriedOut ?? statuses[0]);
}

/** The handler has cleaned up after this machine, though it may have been asked again since. */
export function hasCleanedUp(host: HostRecord, life: Life, handler: string): boolean {
  return statusesInReceipts(host, life, handler).some(isCarriedOut);
}

function statusesInReceipts(host: HostRecord, life: Life, handler: string): Status[] {
  return receiptsOf(life).flatMap((place) => host.receipts.get(keyFor(place, handler)) ?? []);
}

function isCarriedOut(status: Status): boolean {
  return status === 'done' || status === 'partial';
}

/** Whether anything shows that there was such a machine. A death by name alone, which found nothing, does not. */
export function isShown(host: HostRecord, life: Life): boolean {
  const { born, sightings, instanceIds, addresses, retired, claims } = life;
  if (
    born !== null ||
    retired === null ||
    [sightings, instanceIds, addresses].some(({ length }) => length > 0)
  )
    return true;
  return claims.some((claim) => claim.revives || hasFoundAnything(host, claim));
}

export function hasFoundAnything(host: HostRecord, claim: Claim): boolean {
  return resultsOf(host, claim).some(([, { changes, left }]) => changes.length + left.length > 0);
}

/** The claims under which the handler may yet settle this machine's retirement. None if it lives, or is settled. */
export function unsettledClaimsOf(host: HostRecord, life: Life, handler: string): Claim[] {
  if (life.retired === null || settlementOf(host, life, handler)) return [];
  return life.replacedBy ? [...life.claims, life.replacedBy] : life.claims;
}
