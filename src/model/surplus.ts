import { type Claim, isClaim, type LedgerEvent } from './events.js';
import {
  CROWDED,
  type HostRecord,
  isWaitingRoom,
  ledgerOf,
  openClaimsOf,
  receiptsByClaim,
  resultsOf,
  statusOf,
} from './host.js';
import type { Interpretation, Ledger } from './ledger/fold.js';
import { deathsOf, type Life } from './ledger/machine.js';
import { DAY, SECOND } from './time.js';

/** How long retired machines and the journal are remembered. */
export const RETENTION = 90 * DAY;

/** The latest events stay at hand, since repeats and stragglers are mostly about them. */
const KEPT_AT_HAND = 12;

/**
 * The events that a host can be folded without: settled lives, and a living machine's routine restarts.
 * Leaving them out is what keeps a name that is reused for months as cheap as a fresh one.
 */
export function surplusOf(host: HostRecord, now: number): LedgerEvent[] {
  const ledger = ledgerOf(host);
  const needed = neededClaims(host, ledger, now);
  const isNeeded = (event: LedgerEvent): boolean =>
    isClaim(event) ? needed.has(event.id) : event.targets.some((id) => needed.has(id));

  if (host.events.every(isNeeded)) return [];

  // The proof that nothing of weight is left out: what remains must mean what it meant.
  const remaining = ledgerOf(host, host.events.filter(isNeeded));
  const isFaithful = [...remaining.interpretations].every(
    ([id, interpretation]) => gist(interpretation) === gist(ledger.interpretations.get(id)),
  );
  return isFaithful ? host.events.filter((event) => !isNeeded(event)) : [];
}

/**
 * The claims whose work has ended and whose machines are retired. They need not be surplus: an open claim keeps its
 * machine at hand, and with that each successor that replaced the one before.
 */
export function finishedIn(host: HostRecord): Claim[] {
  const open = new Set(openClaimsOf(host).map(({ id }) => id));
  return [...ledgerOf(host).interpretations.values()]
    .filter(({ claim, lives }) => !open.has(claim.id) && lives.every(({ retired }) => retired !== null))
    .map(({ claim }) => claim);
}

/** The events that have waited for a name for the whole retention. A name that came now would be another machine's. */
export function expiredIn(host: HostRecord, now: number): Claim[] {
  if (!isWaitingRoom(host.name)) return [];
  return openClaimsOf(host).filter(
    (claim) => statusOf(host, claim) === 'unresolved' && expiryOf(claim) <= now,
  );
}

/** When there may next be something to archive or expire. */
export function nextTidying(host: HostRecord, surplus: LedgerEvent[], now: number): number | undefined {
  const isCrowded = host.events.length - surplus.length > CROWDED;
  if (isCrowded && openClaimsOf(host).some((claim) => statusOf(host, claim) === 'pending'))
    return now + 5 * SECOND;

  const leaving = new Set(surplus);
  const expiries = host.events
    .filter((event) => !leaving.has(event))
    .map(expiryOf)
    .filter((expiry) => expiry > now);
  if (expiries.length > 0) return expiries.reduce((a, b) => Math.min(a, b));
  return openClaimsOf(host).length > 0 ? now + DAY : undefined;
}

function neededClaims(host: HostRecord, ledger: Ledger, now: number): Set<string> {
  const needed = new Set<string>();
  const lives = new Set<Life>(ledger.holders.filter((life) => !isForgotten(life, now)));
  const receipts = receiptsByClaim(host);

  function need(claim: Claim): void {
    needed.add(claim.id);
    for (const life of ledger.interpretations.get(claim.id)?.lives ?? []) lives.add(life);
  }

  const open = openClaimsOf(host);
  const concerned = new Set<Life>();
  for (const { id } of open) {
    const interpretation = ledger.interpretations.get(id);
    const others =
      interpretation?.kind === 'birth' ? [...interpretation.replaced, ...interpretation.rivals] : [];
    for (const life of [...(interpretation?.lives ?? []), ...others]) concerned.add(life);
  }
  const related = [...concerned].flatMap((life) => [...life.claims, ...life.sightings]);
  for (const claim of [...open, ...related]) need(claim);

  const latest = [...ledger.interpretations.values()].slice(-KEPT_AT_HAND).map(({ claim }) => claim);
  for (const claim of latest.filter((claim) => expiryOf(claim) > now)) need(claim);

  const lastDrops = lastDropsWithMarks(host, ledger);
  // A Set visits what is added to it on the way, so this follows a machine to its successor.
  for (const life of lives) {
    const deaths = deathsOf(life);
    const defining = [
      life.claims[0],
      life.addressedBy,
      life.startedBy,
      life.replacedBy,
      deaths[0],
      // After a dry run, this is not the first.
      deaths.find(({ time }) => time === life.retired),
      lastDrops.get(life),
      // Its repeats are answered from its receipt.
      deaths.findLast(({ id }) => receipts.has(id)),
      deaths.at(-1),
    ];
    const withReceipts = firstWithEachReceipt(deaths, receipts);
    for (const claim of [...defining, ...life.identifiedBy, ...withReceipts, ...definingSightings(life)]) {
      if (claim) need(claim);
    }
  }
  return needed;
}

/** Such a drop may be all that ties a key to its machine. */
function lastDropsWithMarks(host: HostRecord, { interpretations }: Ledger): Map<Life, Claim> {
  const drops = [...interpretations.values()].filter(
    ({ kind, claim }) => kind === 'drop' && resultsOf(host, claim).some(([, { marks }]) => marks),
  );
  return new Map(drops.flatMap(({ lives, claim }) => lives.map((life) => [life, claim] as const)));
}

/** Deaths that shared a task all have its receipt. There may be thousands, and one shows that the work was done. */
function firstWithEachReceipt(deaths: Claim[], receipts: Map<string, string[]>): Iterable<Claim> {
  const pairs = deaths.flatMap((death) =>
    (receipts.get(death.id) ?? []).map((each) => [each, death] as const),
  );
  return new Map(pairs.toReversed()).values();
}

function expiryOf(event: LedgerEvent): number {
  return Math.max(event.arrived, (isClaim(event) && event.lastSeen) || 0) + RETENTION;
}

/** A machine that nobody announced, and that no system has shown for so long, will never get a death either. */
function isForgotten(life: Life, now: number): boolean {
  return life.claims.length === 0 && life.sightings.every((sighting) => expiryOf(sighting) <= now);
}

/** The first, which may have started the machine; the first of each mark; and the last, for its addresses. */
function definingSightings({ sightings }: Life): (Claim | undefined)[] {
  const kindOf = ({ system, report }: Claim): string => `${system} ${report?.mark} ${report?.tentative}`;
  const firstOfEachMark = new Map(sightings.toReversed().map((sighting) => [kindOf(sighting), sighting]));
  return [sightings[0], sightings.at(-1), ...firstOfEachMark.values()];
}

function gist(interpretation: Interpretation | undefined): string {
  const lives = interpretation?.lives.map((life) => [
    life.instanceIds,
    life.retired ?? life.addresses,
    life.suspect,
  ]);
  return JSON.stringify([interpretation?.kind, lives]);
}
