import { type Claim, meaningOf, OPERATOR, WITNESS } from './events.js';
import { type HostRecord, keyFor } from './host.js';
import { hasAnchorIn, type Life } from './ledger/machine.js';
import { FRESH_FOR } from './ledger/order.js';
import type { Verdict } from './results.js';
import type { Task } from './tasks.js';
import { formatDuration, MINUTE } from './time.js';

/** A handler that comes later than this sends for a new verdict, since a successor may have started meanwhile. */
const VERDICT_LASTS = 5 * MINUTE;

/** How far the verdict on a task's machines has come. */
export type VerdictStatus =
  | { status: 'missing' | 'pending' | 'failed' }
  | { status: 'held'; reason: string }
  | { status: 'reached'; reason: string; verdict: Verdict };

export function verdictOn(
  host: HostRecord,
  { claims, lives }: Task,
  now: number,
  gapAt: number,
): VerdictStatus {
  const results = claims.flatMap(({ id }) => host.results.get(keyFor(id, WITNESS)) ?? []);
  const isYetToStart = ({ id, handlers }: Claim): boolean =>
    handlers.includes(WITNESS) && !host.results.has(keyFor(id, WITNESS));
  if (claims.some(isYetToStart) || results.some(({ status }) => status === 'pending'))
    return { status: 'pending' };

  const stopped = results.find(({ status }) => status === 'held' || status === 'failed');
  if (stopped?.status === 'failed') return { status: 'failed' };
  if (stopped) return { status: 'held', reason: stopped.reason ?? 'its verdict is held' };

  const stands = ({ outcome, time, machines }: Verdict): boolean =>
    time >= gapAt &&
    (outcome === 'released' || now - time < VERDICT_LASTS) &&
    lives.every((life) => hasAnchorIn(life, machines));
  const [latest] = results
    .flatMap(({ verdict, reason = '' }) => (verdict && stands(verdict) ? [{ verdict, reason }] : []))
    .sort((a, b) => b.verdict.time - a.verdict.time);
  return latest ? { status: 'reached', ...latest } : { status: 'missing' };
}

/** A sign of life, with how long it has lasted. */
export function afterFirstLook(sign: string, waited: number): string {
  return waited > 0 ? `${sign}, ${formatDuration(waited)} after the first look` : sign;
}

/** `word` is a cloud's or an operator's. `id` is the machine's own instance id, from a sender that is no machine. */
export type Proof = 'word' | 'id' | 'none';

/** What the claims themselves show of these machines' end. */
export function proofIn(claims: Claim[], lives: Life[], isInDoubt: boolean): Proof {
  if (claims.some(({ source, approved }) => source === OPERATOR || approved)) return 'word';
  if (isInDoubt) return 'none';
  // A creation proves the end of a machine that was announced under another id, and not of one that was only seen.
  const wereAnnounced = lives.every(({ claims }) =>
    claims.some(({ instanceId }) => instanceId !== undefined),
  );
  const telling = claims.filter((claim) => {
    const meaning = meaningOf(claim);
    return !claim.forgeable && (meaning === 'death' || (meaning === 'birth' && wereAnnounced));
  });
  if (telling.some(({ fromCloud }) => fromCloud)) return 'word';
  return telling.some(({ instanceId }) => instanceId !== undefined) ? 'id' : 'none';
}

/**
 * The ledger may have missed a successor, as no worker ran for a while or Redis went back in time. That concerns what
 * had arrived by the gap's end, and what was old news by then.
 */
export function predatesGap(claims: Claim[], gapAt: number): boolean {
  return claims.every(({ arrived, time }) => arrived < gapAt || time < gapAt - FRESH_FOR);
}
