import type { EventReport, ResultReport, StatusReport } from '../engine/reports/reports.js';
import type { Answer } from '../http/routes/index.js';
import type { Action } from '../model/events.js';
import type { Status } from '../model/results.js';
import { api } from './api.js';
import { confirm, type Preview } from './confirm.js';
import { type Content, h } from './dom.js';
import { counted } from './format.js';
import { actionButton } from './parts.js';
import { resultList } from './results.js';

export const WORDING: Record<Action, { verb: string; past: string; consequence: string }> = {
  release: {
    verb: 'Release',
    past: 'Released',
    consequence:
      'The held changes are then made. Whatever has appeared since they were planned is left alone.',
  },
  retry: {
    verb: 'Retry',
    past: 'Retried',
    consequence: 'The failed work runs again, through the guards.',
  },
  discard: {
    verb: 'Discard',
    past: 'Discarded',
    consequence:
      'No handler changes anything more for it, and a machine that it called dead counts as living. What is already removed stays removed, until it is restored.',
  },
};

export const OPEN: Status[] = ['pending', 'failed', 'held', 'unresolved'];

/** The verdict and the looking up of names have results like a handler's, and are in no config. */
const BUILT_IN = ['witness', 'lookup'];

/** The handlers that owe the event work, and have left the config. */
export function missingHandlers({ results }: EventReport, { handlers }: StatusReport): string[] {
  const present = new Set([...BUILT_IN, ...handlers.map(({ name }) => name)]);
  const owing = results.filter(({ status }) => OPEN.includes(status)).map(({ handler }) => handler);
  return [...new Set(owing)].filter((name) => !present.has(name));
}

/** All its open work is held behind another event's, so nothing can be decided here. */
export function waitsOnOthers({ status, results }: EventReport): boolean {
  return status === 'held' && results.every((result) => result.waits || !OPEN.includes(result.status));
}

/** The actions that would get the event any further. */
export function actionsFor(event: EventReport, status: StatusReport): Action[] {
  const missing = missingHandlers(event, status);
  const own = event.results.filter(({ handler, waits }) => !waits && !missing.includes(handler));
  const helps: Record<Action, boolean> = {
    release: own.some((result) => result.status === 'held'),
    retry: own.some((result) => result.status === 'failed'),
    discard: OPEN.includes(event.status) && !waitsOnOthers(event),
  };
  return (['release', 'retry', 'discard'] as const).filter((action) => helps[action]);
}

export function decisionButtons(event: EventReport, status: StatusReport): Content {
  return actionsFor(event, status).map((action) =>
    actionButton(WORDING[action].verb, () => decideOne(action, event), subjectOf(event)),
  );
}

function decideOne(action: Action, event: EventReport): Promise<void> {
  const { verb, consequence } = WORDING[action];

  /** Read afresh, and whole: an event that is filed under several names is decided for them all. */
  async function preview(): Promise<Preview> {
    const { results } = await api.event(event.id);
    return { verb, ...(action === 'release' ? releasePreview(results) : { details: resultList(results) }) };
  }

  const send = (reason: string): Promise<DecisionAnswer> =>
    action === 'discard' ? api.discardEvent(event.id, reason) : api.approveEvent(action, event.id, reason);
  return confirm({
    title: `${verb} ${event.type} for ${subjectOf(event)}?`,
    consequence,
    isDestructive: action === 'release',
    preview,
    act: async (reason) => outcomeOf(action, await send(reason)),
  });
}

/** A release overrules every doubt, so a new reason is as much news as a new removal. */
function releasePreview(results: ResultReport[]): Preview {
  const approved = results
    .filter(({ status, waits }) => status === 'held' && !waits)
    .flatMap(({ name, handler, reason, changes }) =>
      [reason, ...changes.map(({ key }) => key)].map((part) => `${name} ${handler} ${part}`),
    );
  const endsWait = results.some(
    ({ handler, status }) => handler === 'witness' && (status === 'pending' || status === 'failed'),
  );
  const warning = 'This also ends the wait for the verdict, though the machine may still be alive.';
  return {
    details: [endsWait && h('h3.warn', { key: 'verdict' }, warning), resultList(results)],
    covers: new Set(endsWait ? [...approved, 'verdict'] : approved),
  };
}

export function subjectOf({ name, instanceId, id }: EventReport): string {
  return name ?? instanceId ?? id;
}

export type DecisionAnswer = Answer<'POST /release'> & Partial<Pick<Answer<'POST /discard'>, 'gone'>>;

export function outcomeOf(action: Action, { events, gone }: DecisionAnswer): string {
  if (events.length === 0) return `There was nothing to ${action}: it is already decided.`;
  const done = `${WORDING[action].past} ${counted(events.length, 'event')}.`;
  if (!gone?.total) return done;
  return `${done} ${counted(gone.total, 'host has', 'hosts have')} already lost entries, which only a restore puts back.`;
}
