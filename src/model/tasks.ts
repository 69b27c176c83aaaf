import { type Claim, type Decision, isDecision, meaningOf } from './events.js';
import { type HostRecord, receiptsOf, resultOf, settlementOf } from './host.js';
import { confirmationOf, type Entry, fold, type Ledger, type Reading } from './ledger/fold.js';
import { deathsOf, type Life, type Machine } from './ledger/machine.js';
import { bareResult, isOpen, type Result, type Status } from './results.js';

/** One thing that a handler owes a host. */
export type Duty =
  /** This machine holds the name, perhaps in place of others. Only for handlers that ask for births. */
  | { kind: 'birth'; machine: Machine; replaced: Machine[] }
  /** These machines are gone. */
  | { kind: 'retirement'; machines: Machine[]; time: number }
  /** The system is finished with these machines, or with an unknown one. They may well be running. */
  | { kind: 'drop'; machines: Machine[]; time: number };

export interface Task {
  /** The open claims that it answers. They all get its result. */
  claims: [Claim, ...Claim[]];
  duty: Duty;
  /** The living machines, apart from those that a drop is about. */
  holders: Machine[];
  /** Where to leave a receipt once it is settled. */
  receipts: string[];
  /** The ledger is unsure of the claim. The duty is what would be owed if an operator released it. */
  doubt?: string;
  /** A later claim says that the machine lives again. Nothing happens until that one is decided. */
  contested: boolean;
  /** An operator has released one of its claims, for this handler or another. */
  released: boolean;
}

/** Claims for which the system need not be asked. */
export interface Formality {
  claims: [Claim, ...Claim[]];
  result: Result;
}

export interface Debtor {
  name: string;
  actsOnBirths: boolean;
}

/**
 * The next thing that a handler owes, leaving out the claims that it has `visited`.
 * Ask again after each: settling one retirement can make a formality of the next claim.
 */
export function nextTask(
  host: HostRecord,
  handler: Debtor,
  visited: ReadonlySet<string>,
): Task | Formality | undefined {
  const statusOf = (claim: Claim): Status => resultOf(host, claim, handler.name).status;
  const isOwed = (claim: Claim): boolean =>
    claim.handlers.includes(handler.name) && !visited.has(claim.id) && isOpen(statusOf(claim));
  if (!host.events.some((event) => !isDecision(event) && isOwed(event))) return undefined;

  const ledger = fold(host.events);
  const owed = [...ledger.readings.values()].filter(({ claim }) => isOwed(claim));
  // Failed work waits for `retry`, or for a new claim about the same machine.
  const [first] = owed
    .filter(({ claim }) => statusOf(claim) !== 'failed')
    .sort((a, b) => urgency(a) - urgency(b));
  if (!first) return undefined;
  if (first.kind === 'doubt') return asIfReleased(host, handler, first);

  const fellows = owed.filter((entry) => entry !== first && isSameWork(entry, first));
  return taskFor(host, handler, ledger, [first, ...fellows]);
}

/**
 * A living machine's birth goes first, so that a name moves from old address to new in one step.
 * A dead one's goes last, so that the clean-up is reported under its death.
 */
function urgency(reading: Reading): number {
  if (reading.kind !== 'birth') return 1;
  return reading.lives[0].retired === null ? 0 : 2;
}

function isSameWork(a: Reading, b: Reading): boolean {
  if (a.kind !== b.kind || (a.kind !== 'birth' && a.kind !== 'death')) return false;
  return a.lives.length === b.lives.length && a.lives.every((life, index) => life === b.lives[index]);
}

/** An operator must see a plan before releasing it, so a doubtful claim is planned as if it were true. */
function asIfReleased(host: HostRecord, handler: Debtor, doubt: Entry & { kind: 'doubt' }): Task | Formality {
  const { claim, reason } = doubt;
  const release: Decision = {
    id: 'supposed',
    type: 'operator.release',
    time: claim.time,
    arrived: claim.arrived,
    targets: [claim.id],
    confirms: { [claim.id]: confirmationOf(doubt) },
  };
  const ledger = fold([...host.events, release]);
  const task = taskFor(host, handler, ledger, [ledger.readings.get(claim.id) ?? doubt]);
  return 'duty' in task
    ? { ...task, doubt: reason }
    : { claims: [claim], result: bareResult('held', reason) };
}

function taskFor(
  host: HostRecord,
  handler: Debtor,
  ledger: Ledger,
  [first, ...fellows]: [Entry, ...Entry[]],
): Task | Formality {
  const claims: Task['claims'] = [first.claim, ...fellows.map(({ claim }) => claim)];
  const task = (duty: Duty, retired: Life[], holders = ledger.holders): Task => ({
    claims,
    duty,
    holders,
    receipts: retired.flatMap(receiptsOf),
    contested: retired.some((life) => life.contestedBy !== undefined),
    released: wasReleased(host, claims),
  });

  if (first.kind === 'drop') {
    const others = ledger.holders.filter((life) => !first.lives.includes(life));
    return task({ kind: 'drop', machines: first.lives, time: first.claim.time }, [], others);
  }

  const replaced = [first, ...fellows].flatMap((entry) => (entry.kind === 'birth' ? entry.replaced : []));
  const unsettled = [...replaced, ...first.lives].filter((life) =>
    isOwedRetirement(host, life, handler.name),
  );

  if (first.kind === 'birth' && first.lives[0].retired === null && handler.actsOnBirths) {
    return task({ kind: 'birth', machine: first.lives[0], replaced: unsettled }, unsettled);
  }
  if (unsettled.length > 0) {
    const time = Math.min(...unsettled.map((life) => life.retired ?? first.claim.time));
    return task({ kind: 'retirement', machines: unsettled, time }, unsettled);
  }
  return { claims, result: nothingOwed(host, first, handler.name) };
}

/** A handler that was added after a machine's end owes nothing for it. */
function isOwedRetirement(host: HostRecord, life: Life, handler: string): boolean {
  const ends = [...deathsOf(life), ...(life.replacedBy ? [life.replacedBy] : [])];
  return ends.some((claim) => claim.handlers.includes(handler)) && !settlementOf(host, life, handler);
}

function nothingOwed(host: HostRecord, { claim, lives: [life] }: Entry, handler: string): Result {
  if (!life) return bareResult('skipped', 'discarded by an operator');
  if (meaningOf(claim) === 'birth') {
    return bareResult(
      'skipped',
      life.retired === null ? 'nothing to clean up' : 'the machine is already retired',
    );
  }
  const status = settlementOf(host, life, handler) ?? 'skipped';
  return bareResult(status, `this machine's clean-up was already ${status}, for an earlier event`);
}

function wasReleased(host: HostRecord, claims: Claim[]): boolean {
  return host.events
    .filter(isDecision)
    .some(
      ({ type, targets }) => type === 'operator.release' && claims.some(({ id }) => targets.includes(id)),
    );
}
