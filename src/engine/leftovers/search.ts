import { withDeadline } from '../../async/waiting.js';
import type { DeadHost, Leftover } from '../../contracts/handler.js';
import { messageOf } from '../../model/errors.js';
import { type Claim, isClaim, SURVEY } from '../../model/events.js';
import { type HostRecord, ledgerOf, openClaimsOf, resultOf } from '../../model/host.js';
import type { Ledger } from '../../model/ledger/fold.js';
import { allAddressesOf } from '../../model/ledger/machine.js';
import { chunksOf } from '../../model/lists.js';
import { isOpen } from '../../model/results.js';
import { DAY, MINUTE, SECOND } from '../../model/time.js';
import type { NewClaim } from '../../store/filer.js';
import type { HandlersNote, HostLeftovers, Look } from '../../store/leftovers.js';
import type { FleetDependencies } from '../dependencies.js';
import type { HandlerProfile, RunningHandler } from '../handlers.js';
import { draftClaim } from '../intake/claims.js';
import { preview } from '../reconcile/handler-job.js';
import { pastAddressesOf, released, withoutHolders } from './addresses.js';
import { isBirthOrDeath } from './aftermath.js';
import { type SearchFault, SearchFaults } from './faults.js';

const HOSTS_AT_ONCE = 500;

/** Hosts that have leftovers are all looked at again at the same moments, so that one listing serves them. */
const LOOK_AGAIN_EVERY = 10 * MINUTE;

const LISTING_TIMEOUT = 5 * MINUTE;

/** Plans are read host by host, so a handler starts no more after this long. The rest wait for another search. */
const PREVIEWS_FOR = 10 * SECOND;

/** One host during a search. It holds no ledger, since a search may be of a whole fleet. */
interface Subject {
  /** With its released addresses. */
  host: DeadHost;
  /** It starts as what is listed, which stands wherever a handler cannot be asked. */
  look: Look;
  /** The handlers that have yet to answer. */
  unanswered: string[];
  /** A later search will need the addresses: work is still going on there, or a holder may have them for now. */
  isUnfinished?: boolean;
  /** What is not to be removed unasked, each as "HANDLER KEY". */
  spared: string[];
  /** What is. */
  due: HandlersNote[];
}

/**
 * Brings the list up to date for these hosts, and has what is due removed. Where a handler cannot be asked, its part
 * of the list stays and the host is due again at `retryAt`. Says whether that was for a fault.
 */
export async function searchAt(
  names: string[],
  retryAt: () => number,
  dependencies: FleetDependencies,
): Promise<boolean> {
  const { store, handlers, observer, now, log } = dependencies;
  const subjects: Subject[] = [];
  for (const some of chunksOf(names, HOSTS_AT_ONCE))
    subjects.push(...(await readSubjects(some, dependencies)));

  const faults = new SearchFaults(store);
  let hasFailed = false;
  async function ask(running: RunningHandler): Promise<void> {
    const waiting = (): Subject[] => subjects.filter(({ unanswered }) => unanswered.includes(running.name));
    const own = waiting();
    const askThem = running.handler.addressRecords ? askForAll : askForEach;
    let fault: SearchFault | undefined;
    try {
      if (own.length > 0) await observer.contacting(running.system, askThem(own, running, dependencies));
    } catch (error) {
      hasFailed = true;
      const detail = observer.describe(error);
      fault = { hosts: waiting().map(({ host }) => host.name), detail, time: now() };
      log.warn(
        { handler: running.name, error: messageOf(error) },
        'the search for leftovers will be tried again',
      );
    }
    // The hosts stay due until `conclude`, so a crash cannot leave a fault that nothing would end.
    const settled = new Set(names);
    for (const { host } of waiting()) settled.delete(host.name);
    await faults.note(running.name, settled, fault);
  }
  await Promise.all(handlers.map(ask));

  for (const some of chunksOf(subjects, HOSTS_AT_ONCE)) await conclude(some, retryAt(), dependencies);
  return hasFailed;
}

async function readSubjects(
  names: string[],
  { store, handlers, now }: FleetDependencies,
): Promise<Subject[]> {
  // The ledgers are read first. The list changes only together with one, so a look at an outdated list is refused.
  const records = await Promise.all(names.map((name) => store.hosts.read(name)));
  const lists = await store.leftovers.read(names);
  const subjects = records.flatMap((record, index) => {
    const known = lists[index];
    return known ? [subjectOf(record, known, handlers, now())] : [];
  });

  const asked = subjects.filter(({ unanswered }) => unanswered.length > 0);
  const hosts = await released(
    asked.map(({ host }) => host),
    store,
  );
  for (const [index, subject] of asked.entries()) subject.host = hosts[index] ?? subject.host;
  return subjects;
}

function subjectOf(
  record: HostRecord,
  known: HostLeftovers,
  handlers: RunningHandler[],
  now: number,
): Subject {
  const { name, revision } = record;
  const ledger = ledgerOf(record);
  const isHeld = ledger.holders.length > 0;
  const addresses = pastAddressesOf(ledger, known, handlers);
  const free = withoutHolders(addresses, ledger.holders);
  // Under a held name only released addresses can be leftovers, and only a handler that lists can find those.
  const concerned = isHeld
    ? handlers.filter(({ handler }) => handler.addressRecords && free.length > 0)
    : handlers;

  const found = known.listed
    .filter(({ handler }) => concerned.some(({ name }) => name === handler))
    .map(({ handler, key, summary }) => ({ handler, key, summary }));
  // A replaced machine may still be running for as long as any handler, or the verdict, has not finished with it.
  const isChangingHands = isHeld && openClaimsOf(record).some(isBirthOrDeath);
  const cleaning = concerned.filter(({ name }) => isChangingHands || isStillCleaning(record, name));
  const asked = concerned.filter(
    ({ name, handler }) =>
      found.some((note) => note.handler === name) ||
      (handler.addressRecords && hasCleaned(record, ledger, name)),
  );
  const announced = ledger.lives.flatMap(allAddressesOf);
  const wouldForget = addresses.some((address) => !free.includes(address) && !announced.includes(address));
  return {
    host: { name, addresses: free, ...(isHeld && { isHeld }) },
    look: { host: name, revision, found, addresses },
    unanswered: asked.filter((running) => !cleaning.includes(running)).map(({ name }) => name),
    isUnfinished: cleaning.length > 0 || wouldForget,
    spared: [...known.dismissed.map(entryOf), ...alreadyClaimed(record, ledger, now)],
    due: [],
  };
}

/** After a dry run, or for a protected host, all is still there, and none of it is a leftover. */
function hasCleaned(record: HostRecord, { interpretations, holders }: Ledger, handler: string): boolean {
  // A holder's creation clears away the machine that it replaced.
  const kinds = holders.length > 0 ? ['death', 'birth'] : ['death'];
  return kinds.some((wanted) => {
    const last = [...interpretations.values()].findLast(({ kind }) => kind === wanted);
    const status = last && resultOf(record, last.claim, handler).status;
    return status === 'done' || status === 'partial';
  });
}

function isStillCleaning(record: HostRecord, handler: string): boolean {
  return openClaimsOf(record)
    .filter(({ type, handlers }) => type !== 'leftovers.removed' && handlers.includes(handler))
    .some((claim) => isOpen(resultOf(record, claim, handler).status));
}

/** What is protected, discarded, in dry run or put back by someone is claimed only once a day. */
function alreadyClaimed(record: HostRecord, { lives }: Ledger, now: number): string[] {
  const since = Math.max(now - DAY, ...lives.map(({ retired }) => Math.min(retired ?? 0, now)));
  const open = openClaimsOf(record);
  return record.events
    .filter(isClaim)
    .filter((claim) => claim.type === 'leftovers.removed' && (claim.arrived >= since || open.includes(claim)))
    .flatMap(({ allowed = {} }) => Object.entries(allowed))
    .flatMap(([handler, keys]) => keys.map((key) => entryOf({ handler, key })));
}

async function askForAll(
  subjects: Subject[],
  running: RunningHandler,
  { context }: FleetDependencies,
): Promise<void> {
  const finding = running.handler.addressRecords?.findLeftovers(
    subjects.map(({ host }) => host),
    context,
  );
  const found = finding && (await withDeadline(finding, LISTING_TIMEOUT, `${running.name}'s listing`));
  for (const subject of subjects) answer(subject, running.name, found?.get(subject.host.name) ?? []);
}

/** A handler that cannot list shows what is still there by its plan for a removal. */
async function askForEach(
  subjects: Subject[],
  running: RunningHandler,
  dependencies: FleetDependencies,
): Promise<void> {
  const { store, now } = dependencies;
  async function askFor(subject: Subject): Promise<void> {
    const claim = removalOf(subject.host, {
      source: SURVEY,
      arrived: now(),
      handlers: [running],
    });
    const plan = await preview(await store.hosts.read(subject.host.name), claim, {
      running,
      ...dependencies,
    });
    const listed = subject.look.found.filter(({ handler }) => handler === running.name);
    if ((plan.skip ?? plan.later) !== undefined) return answer(subject, running.name, listed);

    const present = [
      ...plan.changes.filter(({ destructive }) => destructive),
      ...(plan.left ?? []).filter(({ isNoGhost }) => !isNoGhost),
    ];
    // The clean-up's note says why it stayed.
    const notes = present.map((note) => listed.find(({ key }) => key === note.key) ?? note);
    answer(subject, running.name, notes);
  }

  const began = performance.now();
  let failure: PromiseRejectedResult | undefined;
  // A host that always fails must not keep those behind it from their turn.
  for (const some of chunksOf(subjects, running.concurrency)) {
    if (performance.now() - began > PREVIEWS_FOR) break;
    const outcomes = await Promise.allSettled(some.map(askFor));
    failure ??= outcomes.find((outcome) => outcome.status === 'rejected');
  }
  if (failure) throw failure.reason;
}

function answer(subject: Subject, handler: string, leftovers: Leftover[]): void {
  const { look, spared } = subject;
  look.found = look.found.filter((note) => note.handler !== handler);
  for (const { key, summary, isDue } of leftovers) {
    const note = { handler, key, summary };
    look.found.push(note);
    if (isDue && !subject.host.isHeld && !spared.includes(entryOf(note))) subject.due.push(note);
  }
  subject.unanswered = subject.unanswered.filter((name) => name !== handler);
}

async function conclude(
  subjects: Subject[],
  retryAt: number,
  dependencies: FleetDependencies,
): Promise<void> {
  const { store, intake, handlers, now } = dependencies;
  const arrived = now();
  const routine = (Math.floor(arrived / LOOK_AGAIN_EVERY) + 1) * LOOK_AGAIN_EVERY;
  function nextLook({ look, unanswered, isUnfinished }: Subject): number | undefined {
    if (unanswered.length > 0) return retryAt;
    return look.found.length > 0 || isUnfinished ? routine : undefined;
  }
  const areStored = await store.leftovers.store(
    subjects.map((each) => ({ again: nextLook(each), ...each.look })),
  );

  const removalsFor = ({ host, due }: Subject): NewClaim[] =>
    handlers
      .filter(({ name }) => due.some(({ handler }) => handler === name))
      .map((running) => removalOf(host, { source: SURVEY, arrived, handlers: [running], only: due }))
      .map((claim) => ({ name: host.name, claim }));
  await intake.fileAll(subjects.filter((_, index) => areStored[index]).flatMap(removalsFor));
}

function entryOf({ handler, key }: Omit<HandlersNote, 'summary'>): string {
  return `${handler} ${key}`;
}

interface RemovalOrder {
  source: string;
  arrived: number;
  /** Those that are to work on it. */
  handlers: HandlerProfile[];
  /** Nothing else may be removed. Without it there is no such limit, which is for previews. */
  only?: HandlersNote[];
}

/** The claim that a host's leftovers are to go. */
export function removalOf(
  { name, addresses }: DeadHost,
  { source, arrived, handlers, only }: RemovalOrder,
): Claim {
  const { claim } = draftClaim(
    { name: source, uniqueNames: true },
    { type: 'leftovers.removed', name, addresses },
    { arrived, handlers, handler: handlers.length === 1 ? handlers[0]?.name : undefined },
  );
  if (!only) return claim;
  const keysOf = (name: string): string[] =>
    only.filter(({ handler }) => handler === name).map(({ key }) => key);
  return { ...claim, allowed: Object.fromEntries(handlers.map(({ name }) => [name, keysOf(name)])) };
}
