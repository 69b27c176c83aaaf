import type { Clue, FoundEntry, SoughtHost } from '../../contracts/handler.js';
import type { Inventory, LivingMachine } from '../../contracts/inventory.js';
import { type HostRecord, isShown, ledgerOf, openClaimsOf, statusOf } from '../../model/host.js';
import { allAddressesOf, type Life, seenAddressesOf } from '../../model/ledger/machine.js';
import { spellingsOf } from '../../model/names.js';
import { type Note, overallStatus, type Status } from '../../model/results.js';
import { formatTime } from '../../model/time.js';
import type { RunningHandler } from '../handlers.js';
import { Fault } from '../scheduler/retry.js';
import { type LookDependencies, read } from './dependencies.js';
import { askAboutLife, type LifeAnswer } from './life.js';
import { hasClue, type Query, searchFor, type Unsearched } from './search.js';

/** An address that every machine reports, like a container bridge's, must not set off a look at the whole fleet. */
const MOST_HOSTS = 20;

export interface EntryReport extends Note {
  instanceId: string | null;
  addresses: string[];
  /** When its machine last wrote to it. */
  activeAt: string | null;
}

/** What one handler or inventory has for a host. */
export interface Holding {
  system: string;
  /** It is `null` for an inventory. */
  handler: string | null;
  /** They are `null` if the system could not be read. */
  entries: EntryReport[] | null;
  error: string | null;
  /** What it has no way to show. */
  blindSpot: string | null;
}

export interface MachineReport {
  instanceIds: string[];
  addresses: string[];
  born: string | null;
  retired: string | null;
}

export interface FoundHost {
  name: string;
  /** `silent`: some system would hear the machine, and does not. `unknown`: none can tell, or one was not reached. */
  life: 'alive' | 'silent' | 'unknown';
  witnesses: LifeAnswer[];
  holdings: Holding[];
  /** From the ledger: the holders, or else the last machine; and any that had the address or id. */
  machines: MachineReport[];
  /** The status of its open work, if it has any. */
  open: Status | null;
}

export interface FindReport {
  query: string;
  hosts: FoundHost[];
  /** How many hosts there are, of which `hosts` are the first. */
  total: number;
  /** Where an address or id could not be searched for, so that more hosts may have it. */
  unsearched: Unsearched[];
}

/** What every system holds now for a name, an address or an instance id, and whether it shows life. */
export async function findEverywhere(query: Query, dependencies: LookDependencies): Promise<FindReport> {
  const { text, name, clue } = query;
  const named = name === undefined ? undefined : await lookAt(name, {}, dependencies);
  // Most ids would do as names. The search reads whole lists, so it is not made for what has turned out to be a name.
  const isName = named !== undefined && isKnown(named);
  const { names, unsearched } = await searchFor(clue, isName ? 'ledger' : 'everywhere', dependencies);

  const others = names.filter((other) => other !== name || !isName);
  const found = await Promise.all(
    others.slice(0, MOST_HOSTS).map((each) => lookAt(each, clue, dependencies)),
  );
  const first = named && (isName || others.length === 0) ? [named] : [];
  return { query: text, hosts: [...first, ...found], total: first.length + others.length, unsearched };
}

function isKnown({ machines, holdings, life }: FoundHost): boolean {
  return machines.length > 0 || life === 'alive' || holdings.some(({ entries }) => entries?.length);
}

async function lookAt(name: string, clue: Clue, dependencies: LookDependencies): Promise<FoundHost> {
  const { store, handlers, inventories } = dependencies;
  const host = await store.hosts.readWithArchive(name);
  const lives = livesToShow(host, clue);
  const sought = soughtHost(name, lives, clue, dependencies);

  const [held, listed, answers] = await Promise.all([
    Promise.all(handlers.map((running) => heldBy(running, sought, dependencies))),
    Promise.all([...inventories].map((entry) => listedIn(entry, sought, dependencies))),
    askAboutLife(host, dependencies),
  ]);
  const witnesses = withCloudsLists(answers, listed, dependencies);
  const open = openClaimsOf(host).map((claim) => statusOf(host, claim));
  return {
    name,
    life: lifeShownBy(witnesses),
    witnesses,
    holdings: [...held.flat(), ...listed],
    machines: lives.map(reportOfMachine),
    open: open.length > 0 ? overallStatus(open) : null,
  };
}

export function reportOfMachine({ instanceIds, addresses, born, retired }: Life): MachineReport {
  const timeOf = (time: number | null): string | null => (time === null ? null : formatTime(time));
  return { instanceIds, addresses, born: timeOf(born), retired: timeOf(retired) };
}

function livesToShow(host: HostRecord, clue: Clue): Life[] {
  const { lives, holders } = ledgerOf(host);
  const shown = lives.filter((life) => isShown(host, life));
  const latest = holders.length > 0 ? holders : shown.slice(-1);
  const meant = shown.findLast((life) => hasClue(life, clue));
  return meant && !latest.includes(meant) ? [...latest, meant] : latest;
}

function soughtHost(name: string, lives: Life[], clue: Clue, { domain }: LookDependencies): SoughtHost {
  const eachKnown = (values: (string | undefined)[]): string[] => [
    ...new Set(values.flatMap((each) => each ?? [])),
  ];
  const seenAs = lives.flatMap(({ sightings }) =>
    sightings.map(({ report }) => report?.spelling.toLowerCase()),
  );
  return {
    name,
    spellings: eachKnown([...spellingsOf(name, domain), ...seenAs]),
    instanceIds: eachKnown([clue.instanceId, ...lives.flatMap(({ instanceIds }) => instanceIds)]),
    addresses: eachKnown([clue.address, ...lives.flatMap(allAddressesOf), ...lives.flatMap(seenAddressesOf)]),
  };
}

async function heldBy(
  running: RunningHandler,
  host: SoughtHost,
  { clean }: LookDependencies,
): Promise<Holding[]> {
  const { name, system, handler } = running;
  const findIn = handler.find?.bind(handler);
  if (!findIn) return [];
  const found = await read(name, () => findIn(host));
  return [holdingOf({ system, handler: name }, found, clean)];
}

async function listedIn(
  [system, inventory]: [string, Inventory],
  { name, instanceIds }: SoughtHost,
  { clean }: LookDependencies,
): Promise<Holding> {
  const isMeant = (machine: LivingMachine): boolean =>
    machine.name === name || instanceIds.some((id) => hasClue(machine, { instanceId: id }));
  const found = await read(system, async () => {
    const listing = await inventory.read?.();
    const entries = (listing?.machines ?? (await inventory.list())).filter(isMeant).map(entryOfMachine);
    // It is no row's sure name, and would spare the host in a sweep all the same.
    const mention = entries.length === 0 && listing?.mentions.nameFor(name);
    return { entries: mention ? [{ key: mention, summary: `"${mention}", which may mean it` }] : entries };
  });
  return holdingOf({ system, handler: null }, found, clean);
}

function entryOfMachine({ name, instanceId, addresses }: LivingMachine): FoundEntry {
  const key = name ?? instanceId ?? '';
  return { key: [key, ...addresses].join(' '), summary: `the machine ${key}`, instanceId, addresses };
}

function holdingOf(
  place: Pick<Holding, 'system' | 'handler'>,
  found: { entries: FoundEntry[]; blindSpot?: string } | Fault,
  clean: LookDependencies['clean'],
): Holding {
  if (found instanceof Fault)
    return { ...place, entries: null, error: clean(found.message), blindSpot: null };
  const entries = found.entries.map(({ key, summary, instanceId, addresses = [], activeAt }) => ({
    key,
    summary: clean(summary),
    instanceId: instanceId === undefined ? null : clean(instanceId),
    addresses,
    activeAt: activeAt === undefined ? null : formatTime(activeAt),
  }));
  return { ...place, entries, error: null, blindSpot: found.blindSpot ? clean(found.blindSpot) : null };
}

/** A cloud is asked by id, which the ledger may not have. What it lists under the name exists all the same. */
function withCloudsLists(
  answers: LifeAnswer[],
  listed: Holding[],
  { witnesses }: LookDependencies,
): LifeAnswer[] {
  const signs = listed
    .filter(({ system }) => witnesses.get(system)?.witness.isCloud)
    .filter(({ system }) => !answers.some((each) => each.system === system && each.answer === 'alive'))
    .flatMap(({ system, entries }) =>
      (entries ?? []).map(
        ({ instanceId, summary }): LifeAnswer => ({
          system,
          answer: 'alive',
          reason: `${system} lists ${instanceId ?? summary}`,
        }),
      ),
    );
  const isOutdone = ({ system, answer }: LifeAnswer): boolean =>
    answer === 'unknown' && signs.some((sign) => sign.system === system);
  return [...signs, ...answers.filter((each) => !isOutdone(each))];
}

function lifeShownBy(witnesses: LifeAnswer[]): FoundHost['life'] {
  const anySays = (wanted: LifeAnswer['answer']): boolean =>
    witnesses.some(({ answer }) => answer === wanted);
  if (anySays('alive')) return 'alive';
  return anySays('silent') && !anySays('unreached') ? 'silent' : 'unknown';
}
