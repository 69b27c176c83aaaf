import type { EventReport, ResultReport } from '../engine/reports/reports.js';
import type { Action } from '../model/events.js';
import { api } from './api.js';
import { confirm, type Preview } from './confirm.js';
import { type DecisionAnswer, OPEN, outcomeOf, subjectOf, WORDING } from './decisions.js';
import { type Content, h, type Tag } from './dom.js';
import { someOf } from './format.js';
import { actionButton } from './parts.js';
import { type EventGroup, eventsCoveredBy, eventsIn, groupList, groupsOf, readWork } from './work-groups.js';

/** A decision on all work that has one status, or on one source's. */
interface Bulk {
  action: Action;
  status: 'held' | 'failed' | 'pending';
  source?: string;
}

/** Where pending work is only mentioned, a huge backlog must not keep the dialog from opening. */
const PAGES_MENTIONED = 5;

export function bulkButton(bulk: Bulk): Content {
  return actionButton(`${WORDING[bulk.action].verb} all ${bulk.status}`, () => decideAll(bulk));
}

function decideAll(bulk: Bulk): Promise<void> {
  const { action, status, source } = bulk;
  const { verb, consequence } = WORDING[action];
  const send = (reason: string): Promise<DecisionAnswer> =>
    action === 'discard'
      ? api.discardAll({ status, source, only: status === 'held', reason })
      : api.approveAll(action, { source, reason });
  return confirm({
    title: `${verb} all ${status} work${source ? ` from ${source}` : ''}?`,
    consequence,
    isDestructive: action === 'release',
    preview: (reread) => preview(bulk, reread),
    act: async (reason) => outcomeOf(action, await send(reason)),
  });
}

async function preview(bulk: Bulk, reread: () => Promise<void>): Promise<Preview> {
  const { action, status, source } = bulk;
  // Work that is held behind other work is no part of a decision.
  const isMeant = (result: ResultReport): boolean => result.status === status && !result.waits;
  const isMixed = ({ results }: EventReport): boolean =>
    results.some((result) => result.status !== status && OPEN.includes(result.status));
  const listed = (await readWork(status, source)).events.filter(({ results }) => results.some(isMeant));
  const mixed = action === 'discard' ? listed.filter(isMixed) : [];
  // A discard takes an event back from all handlers, so one of held work leaves the events that have other work too.
  const discardsHeld = action === 'discard' && status === 'held';
  const groups = groupsOf(discardsHeld ? listed.filter((event) => !isMixed(event)) : listed, isMeant);
  const resetsBrake = action === 'release' && source === undefined && (await api.status()).brake.tripped;

  // A source that is still sending would otherwise outrun every attempt to stop it.
  const takesMoreAlike = action === 'discard' && source !== undefined;
  const covers = new Set(takesMoreAlike ? groups.map(({ key }) => key) : eventsCoveredBy(groups));
  if (resetsBrake) covers.add('brake');
  return {
    verb: groups.length > 0 ? `${WORDING[action].verb} ${eventsIn(groups)}` : undefined,
    covers,
    details: [
      resetsBrake && h('h3.warn', { key: 'brake' }, 'This also resets the brake.'),
      groups.length > 0 ? groupList(groups) : h('p.footnote', {}, `There is nothing to ${action}.`),
      mixed.length > 0 && mixedNote(mixed, discardsHeld),
      discardsHeld && (await pendingWork('Still pending, and not discarded by this', reread)).details,
    ],
  };
}

function mixedNote(events: EventReport[], areLeft: boolean): Tag {
  const names = someOf(events.map(subjectOf));
  const text = areLeft
    ? `Left alone, as other work has failed or is pending there: ${names}.`
    : `This also ends the held or failed work of ${names}.`;
  return h('p.footnote', { key: 'mixed' }, text);
}

/** What will be carried out with no further question, and a button to discard each source's share. */
export async function pendingWork(title: string, reread: () => Promise<void>): Promise<Preview> {
  const { events, isCut } = await readWork('pending', undefined, PAGES_MENTIONED);
  const groups = groupsOf(events, ({ status }) => status === 'pending');
  const discard = ({ source }: EventGroup): Content =>
    actionButton(
      'Discard…',
      () => decideAll({ action: 'discard', status: 'pending', source }).then(reread),
      `pending work from ${source}`,
    );
  return {
    // In a busy fleet, more of the same kind comes faster than anyone can confirm.
    covers: new Set(groups.map(({ key }) => key)),
    details: groups.length > 0 && [
      h('h3.warn', {}, `${title}: ${isCut ? 'at least ' : ''}${eventsIn(groups)}`),
      groupList(groups, discard),
    ],
  };
}
