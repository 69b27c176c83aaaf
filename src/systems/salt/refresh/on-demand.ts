import { withDeadline } from '../../../async/deadline.js';
import { messageOf } from '../../../model/errors.js';
import type { Salt } from '../index.js';
import type { Refreshable } from './procedures.js';
import { refresh } from './refresh.js';
import { causeIn, type RefreshReport } from './results.js';
import { acceptedMinions, matching, whyUnmatched } from './targets.js';
import { expecting } from './values.js';

export interface Demand {
  what: Refreshable;
  targets: string[];
  expect: [key: string, value: string][];
  timeout: number;
}

/** An operator's refresh. It is `done` only if every target matches, and every minion is proven. */
export async function refreshOnDemand(salt: Salt, demand: Demand): Promise<RefreshReport> {
  const { what, targets, expect, timeout } = demand;
  let accepted: string[];
  try {
    accepted = await withDeadline(acceptedMinions(salt), timeout, 'the master');
  } catch (error) {
    return { status: 'failed', reason: messageOf(error), minions: [] };
  }
  const unmatched = whyUnmatched(targets, accepted);
  if (unmatched) return { status: 'failed', reason: unmatched, minions: [] };

  const ids = matching(targets, accepted);
  const keys = expect.map(([key]) => key);
  const { minions, fault } = await refresh(salt, { what, ids, keys, inspect: expecting(expect), timeout });
  const reason = fault?.message ?? causeIn(minions) ?? null;
  return { status: reason === null ? 'done' : 'failed', reason, minions };
}
