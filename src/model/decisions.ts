import { awaitsBrake, isBraked } from './brake.js';
import { type Action, type Attribution, type Claim, type Decision, WITNESS } from './events.js';
import { type HostRecord, ledgerOf, openClaimsOf, resultsOf, statusOf } from './host.js';
import { confirmationOf, isUndecided } from './ledger/fold.js';
import { isOpen, type OpenStatus, type Result, toNote } from './results.js';
import { selectsClaim } from './selection.js';

export interface Instruction extends Attribution {
  action: Action;
  /** The work that it applies to. */
  statuses: OpenStatus[];
  /** It leaves an event whose status as a whole is another, as where one handler is held and one has failed. */
  only?: boolean;
  /** Only this one of the host's events. */
  event?: string;
  /** Only this source's. */
  source?: string;
  /** Only the work that the brake holds, or that awaits it. `burstAfter` is set while it is tripped. */
  brake?: { burstAfter?: number };
  /** It also ends a wait for the verdict. */
  endsWait?: boolean;
}

interface ResultUpdate {
  claim: string;
  handler: string;
  result: Result;
}

export interface Ruling {
  decision: Decision;
  updates: ResultUpdate[];
}

/** What an operator's instruction does to a host, or nothing if the host has no such work. */
export function decide(
  host: HostRecord,
  instruction: Instruction,
  id: string,
  now: number,
): Ruling | undefined {
  const { action, event, brake, reason, by } = instruction;
  const claims = openClaimsOf(host)
    .filter((claim) => (event === undefined || claim.id === event) && selectsClaim(instruction, claim))
    .filter((claim) => isAbout(instruction, host, claim));
  if (claims.length === 0) return undefined;

  // A claim is taken back from every handler at once, while a plan is approved only where it was shown.
  const isAffected = (handler: string, result: Result): boolean =>
    action === 'discard' ? isOpen(result.status) : isMeant(instruction, handler, result);
  const brakeOnly = (action === 'release' && brake !== undefined) || undefined;
  const after = brakeOnly ? pastBrake : AFTER[action];
  const meant = new Set(claims);
  const updates = openClaimsOf(host).flatMap((claim) =>
    resultsOf(host, claim).flatMap(([handler, before]) => {
      const isDecided = meant.has(claim) && isAffected(handler, before);
      const result = isDecided ? after(before, reason) : resumed(before);
      return result ? [{ claim: claim.id, handler, result }] : [];
    }),
  );

  const decision: Decision = {
    id,
    type: `operator.${action}`,
    time: now,
    arrived: now,
    targets: claims.map((claim) => claim.id),
    confirms: action === 'release' && !brakeOnly ? confirmationsOf(host, claims) : undefined,
    brakeOnly,
    reason,
    by,
  };
  return { decision, updates };
}

function isAbout(instruction: Instruction, host: HostRecord, claim: Claim): boolean {
  const { statuses, brake, only } = instruction;
  if (only && !statuses.some((status) => status === statusOf(host, claim))) return false;
  if (brake && statuses.includes('pending') && awaitsBrake(host, claim, brake.burstAfter)) return true;
  return resultsOf(host, claim).some(([handler, result]) => isMeant(instruction, handler, result));
}

function isMeant({ statuses, brake, endsWait }: Instruction, handler: string, result: Result): boolean {
  const { status, derived } = result;
  if (brake) return isBraked(result);
  if (!isOpen(status)) return false;
  // Work that only waits has no plan to release, but its claim can be taken back.
  return (
    (statuses.includes(status) && (!derived || status === 'pending')) ||
    (endsWait === true && handler === WITNESS)
  );
}

/** Nothing is approved, so a doubt that has come up since the brake held the work still stops it. */
function pastBrake(result: Result): Result {
  return { ...result, status: 'pending', reason: 'let past the brake by an operator' };
}

const AFTER: Record<Action, (result: Result, reason?: string) => Result> = {
  release: ({ changes, left, foundOthers, progress }) => ({
    status: 'pending',
    foundOthers,
    reason: 'released by an operator',
    changes,
    left,
    progress: {
      journalled: progress?.journalled,
      approved: true,
      ceiling: changes.map(({ key }) => key),
      firstCeiling: progress?.firstCeiling ?? progress?.ceiling,
      marks: progress?.marks,
      otherIds: progress?.otherIds,
      ceilingFor: progress?.ceilingFor,
    },
  }),
  discard: ({ foundOthers, progress }, reason) => ({
    status: 'skipped',
    foundOthers,
    reason: reason ? `discarded by an operator: ${reason}` : 'discarded by an operator',
    changes: (progress?.journalled ?? []).map(toNote),
    left: [],
  }),
  retry: ({ changes, left, foundOthers, progress }) => ({
    status: 'pending',
    foundOthers,
    reason: 'retried by an operator',
    changes,
    left,
    progress: { ...progress, stuckSince: undefined, attempts: undefined },
  }),
};

/**
 * Work that was held only behind other work, on any of the host's events, waits for it again with nothing approved.
 * If it stayed held until its worker came by, its event would look stuck whenever the other work ended first.
 */
export function resumed(result: Result): Result | undefined {
  if (!result.derived || result.status !== 'held') return undefined;
  return { ...result, status: 'pending', reason: 'it waits for the work that comes before it' };
}

function confirmationsOf(host: HostRecord, claims: Claim[]): Record<string, string[]> {
  const { interpretations } = ledgerOf(host);
  const confirms: Record<string, string[]> = {};
  for (const { id } of claims) {
    const interpretation = interpretations.get(id);
    if (interpretation && isUndecided(interpretation)) confirms[id] = confirmationOf(interpretation);
  }
  return confirms;
}
