import {
  type Claim,
  type Evidence,
  isClaim,
  isDecision,
  isEvidence,
  type LedgerEvent,
  meaningOf,
  OPERATOR,
} from '../events.js';
import { type FoundVacant, restoreOverruling } from './deaths.js';
import { deathsBeforeFirstSighting, timeAfterRestore } from './placing.js';

/** What operators and witnesses have said of a host's claims. */
export interface Rulings {
  discarded: ReadonlySet<string>;
  /** Why a source took a claim back by itself. */
  withdrawn: ReadonlyMap<string, string | undefined>;
  released: ReadonlySet<string>;
  confirmed: ReadonlyMap<string, string[]>;
  evidence: ReadonlyMap<string, Evidence>;
  /** The restores that brought a machine back. */
  revivals: Claim[];
  /** The deaths that are dated before the host was first seen. */
  premature: ReadonlySet<string>;
  foundVacant: FoundVacant;
}

type RulingsById = Pick<Rulings, 'discarded' | 'withdrawn' | 'released' | 'confirmed' | 'evidence'>;

const NO_RULINGS = rulingsById([], []);

export function rulingsIn(events: readonly LedgerEvent[], foundVacant: FoundVacant): Rulings {
  const claims = events.filter(isClaim);
  // Most hosts have only claims, none of which takes another back.
  const hasNoRulings = claims.length === events.length && claims.every(({ restores }) => !restores);
  return {
    revivals: claims.filter(({ revives }) => revives),
    premature: new Set(deathsBeforeFirstSighting(claims).map(({ id }) => id)),
    foundVacant,
    ...(hasNoRulings ? NO_RULINGS : rulingsById(events, claims)),
  };
}

function rulingsById(events: readonly LedgerEvent[], claims: Claim[]): RulingsById {
  const oldestFirst = (a: LedgerEvent, b: LedgerEvent): number => (a.id < b.id ? -1 : 1);
  const decisions = events.filter(isDecision).sort(oldestFirst);
  const discards = decisions.filter(({ type }) => type === 'operator.discard');
  const restored = claims.flatMap(({ restores = [] }) => restores);
  return {
    discarded: new Set([...discards.flatMap(({ targets }) => targets), ...restored]),
    withdrawn: new Map(
      claims
        .filter(({ source }) => source !== OPERATOR)
        .flatMap(({ restores = [], reason }) => restores.map((id) => [id, reason])),
    ),
    released: new Set(decisions.flatMap(({ type, targets }) => (type === 'operator.release' ? targets : []))),
    confirmed: new Map(decisions.flatMap(({ confirms }) => Object.entries(confirms ?? {}))),
    evidence: new Map(
      events
        .filter(isEvidence)
        .sort(oldestFirst)
        .flatMap((evidence) => evidence.targets.map((id) => [id, evidence])),
    ),
  };
}

/** It was discarded, or the witnesses refuted it. */
export function isUntrue(id: string, { discarded, confirmed, evidence }: Rulings): boolean {
  return discarded.has(id) || (!confirmed.has(id) && evidence.get(id)?.absent.length === 0);
}

/** The claim at the time at which the ledger takes it. */
export function redated(
  claim: Claim,
  claims: Claim[],
  { evidence, confirmed, revivals, premature }: Rulings,
): Claim {
  if (premature.has(claim.id)) return { ...claim, time: claim.arrived };
  const isReleasedDeath = confirmed.has(claim.id) && meaningOf(claim) === 'death';
  const restore = isReleasedDeath ? restoreOverruling(claim, revivals) : undefined;
  const time = restore ? timeAfterRestore(claim, restore, claims) : evidence.get(claim.id)?.diedBy;
  return time === undefined ? claim : { ...claim, time };
}
