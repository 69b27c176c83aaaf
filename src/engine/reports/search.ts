import { distance } from 'fastest-levenshtein';
import { parseAddress } from '../../model/addresses.js';
import { InputError } from '../../model/errors.js';
import { isClaim } from '../../model/events.js';
import {
  type HostRecord,
  ledgerOf,
  openClaimsOf,
  resultsOf,
  statusOf,
  waitingRoomOf,
} from '../../model/host.js';
import type { Ledger } from '../../model/ledger/fold.js';
import { allAddressesOf, type Life, seenAddressesOf } from '../../model/ledger/machine.js';
import { hostNameOf } from '../../model/names.js';
import { overallStatus, type Status } from '../../model/results.js';
import { isStranger } from '../../model/tasks.js';
import { formatTime } from '../../model/time.js';
import type { Store } from '../../store/store.js';

export interface HostMatch {
  name: string;
  /** Whether a machine holds the name. It is `null` where no event has told of one. */
  living: boolean | null;
  /** Of the holders, or else of the last machine. */
  instanceIds: string[];
  addresses: string[];
  /** Of its open work, if it has any. */
  open: Status | null;
  lastEvent: string;
  /** The latest machine that had the id or address that was searched for. Another may hold the name by now. */
  machine: { living: boolean; instanceIds: string[]; addresses: string[] } | null;
}

export interface HostMatches {
  hosts: HostMatch[];
  /** How many match, of which `hosts` are the best. */
  total: number;
}

export interface SearchQuery {
  /** Part of a name, or a whole address or id, in any case. Every host matches an empty one. */
  text: string;
  limit: number;
}

/** Best first: the very name, the hosts that had that instance id or address, names that start with it, and the rest. */
export async function searchHosts(
  store: Store,
  { text, limit }: SearchQuery,
  domain: string | undefined,
): Promise<HostMatches> {
  const part = text.toLowerCase();
  const address = addressIn(text);
  const byAddress = address === undefined ? [] : await hostsAt(store, address);
  const [names, byId] = await Promise.all([
    // The first search of the names scans Redis, which a known address need not wait for.
    byAddress.length > 0 ? [] : store.directory.matching(part),
    hostsWithId(store, text),
  ]);
  const exact = hostNameOf(text, domain);
  const isKnown = exact !== undefined && (await read(store, exact)).events.length > 0;
  const best = new Set([...(isKnown ? [exact] : []), ...byId, ...byAddress]);

  const starting: string[] = [];
  const holding: string[] = [];
  for (const name of names) {
    if (!best.has(name)) (name.startsWith(part) ? starting : holding).push(name);
  }

  const page = [[...best], starting, holding].flatMap((rank) => rank.slice(0, limit)).slice(0, limit);
  const byMachine = new Set([...byId, ...byAddress]);

  async function matchOf(name: string): Promise<HostMatch[]> {
    const host = await read(store, name);
    if (host.events.length === 0) return [];
    if (!byMachine.has(name)) return [describe(host, null)];
    const machine =
      machineOf(host, part, address) ?? machineOf(await store.hosts.readWithArchive(name), part, address);
    return [describe(host, machine)];
  }

  const hosts = (await Promise.all(page.map(matchOf))).flat();
  const forgotten = page.length - hosts.length;
  return { hosts, total: best.size + starting.length + holding.length - forgotten };
}

/** The ids of the events that the text may mean: its own, and those that wait for a name under it. Newest first. */
export async function searchEvents(
  { directory, hosts }: Store,
  { text, limit }: SearchQuery,
): Promise<string[]> {
  if (text === '') return [];
  const spellings = await directory.spellingsOfId(text);
  const rooms = await Promise.all(spellings.map((id) => hosts.read(waitingRoomOf(id))));
  const waiting = rooms.flatMap(({ events }) => events.filter(isClaim)).sort((a, b) => b.arrived - a.arrived);
  return [text.toLowerCase(), ...waiting.slice(0, limit).map(({ id }) => id)];
}

function addressIn(text: string): string | undefined {
  try {
    return parseAddress(text);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

async function hostsWithId({ directory }: Store, text: string): Promise<string[]> {
  const spellings = await directory.spellingsOfId(text);
  return (await Promise.all(spellings.map((id) => directory.namesOf(id)))).flat();
}

/** The latest first. */
async function hostsAt(store: Store, address: string): Promise<string[]> {
  await store.backfill.complete();
  return (await store.addresses.hostsAt([address])).get(address)?.toReversed() ?? [];
}

/** The latest that had the id, which is in lower case, or the address. */
function machineOf(host: HostRecord, id: string, address: string | undefined): HostMatch['machine'] {
  const ledger = ledgerOf(host);
  const { holders, lives } = ledger;
  const removed = removedAddressesIn(host, ledger);
  const hasAddress = (life: Life, wanted: string): boolean =>
    [...allAddressesOf(life), ...seenAddressesOf(life), ...(removed.get(life) ?? [])].includes(wanted);
  const isMeant = (life: Life): boolean =>
    life.instanceIds.some((own) => own.toLowerCase() === id) ||
    (address !== undefined && hasAddress(life, address));

  const life = holders.findLast(isMeant) ?? lives.findLast(isMeant);
  if (!life) return null;
  const addresses = [...new Set([...life.addresses, ...(removed.get(life) ?? [])])];
  return { living: holders.includes(life), instanceIds: life.instanceIds, addresses };
}

/** Where its events had only a name, a machine's clean-up is all that tells of its addresses. */
function removedAddressesIn(host: HostRecord, ledger: Ledger): Map<Life, string[]> {
  const removed = new Map<Life, string[]>();
  for (const { claim, lives } of ledger.interpretations.values()) {
    const addresses = resultsOf(host, claim).flatMap(([, result]) => result.addresses ?? []);
    if (addresses.length === 0) continue;
    for (const life of lives) removed.set(life, [...(removed.get(life) ?? []), ...addresses]);
  }
  return removed;
}

/** The archive can be long, so it is read only where nothing else is left. */
async function read({ hosts }: Store, name: string): Promise<HostRecord> {
  const host = await hosts.read(name);
  return host.events.length > 0 ? host : hosts.readWithArchive(name);
}

function describe(host: HostRecord, machine: HostMatch['machine']): HostMatch {
  const { holders, lives } = ledgerOf(host);
  const shown = holders.length > 0 ? holders : lives.slice(-1);
  const open = openClaimsOf(host).map((claim) => statusOf(host, claim));
  const arrivals = host.events.map((event) =>
    Math.max(event.arrived, (isClaim(event) && event.lastSeen) || 0),
  );
  return {
    name: host.name,
    living: lives.length > 0 ? holders.length > 0 : null,
    instanceIds: shown.flatMap(({ instanceIds }) => instanceIds),
    addresses: shown.flatMap(({ addresses }) => addresses),
    open: open.length > 0 ? overallStatus(open) : null,
    lastEvent: formatTime(arrivals.reduce((a, b) => Math.max(a, b))),
    machine,
  };
}

const MOST_EDITS = 2;
const MOST_OFFERED = 3;

/** Each costs a read, and only earlier slips are passed over. */
const MOST_READ = 50;

export interface UnknownName {
  /** The known hosts whose names are most like it, nearest first. */
  nearest: string[];
}

/** Gives nothing once an event, a sighting or a handler has shown that something had the name. */
export async function unknownName(store: Store, name: string): Promise<UnknownName | undefined> {
  const isKnown = async (host: string): Promise<boolean> =>
    !isStranger(await store.hosts.readWithArchive(host));
  if (await isKnown(name)) return undefined;

  const similar = mostLike(name, await store.directory.matching('')).slice(0, MOST_READ);
  const known = await Promise.all(similar.map(isKnown));
  return { nearest: similar.filter((_, place) => known[place]).slice(0, MOST_OFFERED) };
}

/** Each is compared with every known name. */
const MOST_HINTS = 20;

/** The first of these names that nothing has ever had, each with the hosts that may have been meant. */
export async function unknownNames(store: Store, names: string[]): Promise<Map<string, UnknownName>> {
  const hints = new Map<string, UnknownName>();
  for (const name of names) {
    const hint = await unknownName(store, name);
    if (hint) hints.set(name, hint);
    if (hints.size === MOST_HINTS) break;
  }
  return hints;
}

function mostLike(name: string, names: string[]): string[] {
  const label = `${name.split('.')[0]}.`;
  const letters = lettersOf(name);

  function slipsTo(other: string): number {
    // The right host under the wrong domain.
    if (other.startsWith(label)) return 1;
    if (Math.abs(other.length - name.length) > MOST_EDITS) return Number.POSITIVE_INFINITY;
    const edits = distance(name, other);
    // Two letters that changed places are two edits, and the likeliest slip of all.
    return edits === 2 && lettersOf(other) === letters ? 0 : edits;
  }

  return names
    .filter((other) => other !== name)
    .map((other) => ({ other, slips: slipsTo(other) }))
    .filter(({ slips }) => slips <= MOST_EDITS)
    .sort((a, b) => a.slips - b.slips)
    .map(({ other }) => other);
}

function lettersOf(name: string): string {
  return [...name].sort().join('');
}
