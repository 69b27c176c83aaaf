import type { EventReport, ResultReport } from '../engine/reports/reports.js';
import { api } from './api.js';
import { subjectOf } from './decisions.js';
import { type Content, h, type Tag } from './dom.js';
import { counted, someOf } from './format.js';
import { muted } from './parts.js';

/** Events that are alike, as a dialog about many lists them. */
export interface EventGroup {
  key: string;
  source: string;
  type: string;
  reason: string | null;
  events: EventReport[];
}

const HOSTS_A_PAGE = 1000;
const GROUPS_UNFOLDED = 20;

export async function readWork(status: string, source?: string, pages = Number.POSITIVE_INFINITY) {
  const events: EventReport[] = [];
  let after: string | null = null;
  for (let read = 0; read === 0 || (after !== null && read < pages); read++) {
    const page = await api.openWork({ status, source, limit: HOSTS_A_PAGE, after });
    events.push(...page.events);
    after = page.next;
  }
  return { events, isCut: after !== null };
}

/**
 * The events that have a result that is meant, the largest group first. Stuck work is grouped by reason too, since one
 * host that is held for still answering must not hide among thousands that the brake holds.
 */
export function groupsOf(events: EventReport[], isMeant: (result: ResultReport) => boolean): EventGroup[] {
  const groups = new Map<string, EventGroup>();
  for (const event of events) {
    const { source, type, results } = event;
    const reasons = results
      .filter(isMeant)
      .map(({ status, reason }) => (status === 'pending' ? null : reason));
    for (const reason of new Set(reasons)) {
      const key = `${source} ${type} ${reason}`;
      const group = groups.get(key) ?? { key, source, type, reason, events: [] };
      groups.set(key, group);
      group.events.push(event);
    }
  }
  return [...groups.values()].sort((a, b) => b.events.length - a.events.length);
}

/** A key for each event at each of its hosts, with the reason that it was shown with. */
export function eventsCoveredBy(groups: EventGroup[]): string[] {
  return groups.flatMap(({ key, events }) => events.map(({ id, name }) => `${key} ${id} ${name}`));
}

/** One that is filed under several names, or is stuck for several reasons, is listed for each. */
export function eventsIn(groups: EventGroup[]): string {
  return counted(new Set(groups.flatMap(({ events }) => events.map(({ id }) => id))).size, 'event');
}

export function groupList(groups: EventGroup[], action?: (group: EventGroup) => Content): Content {
  const listOf = (some: EventGroup[]): Tag =>
    h(
      'ul.groups',
      {},
      some.map((group) => row(group, action?.(group))),
    );
  const rest = groups.slice(GROUPS_UNFOLDED);
  return [
    listOf(groups.slice(0, GROUPS_UNFOLDED)),
    rest.length > 0 &&
      h(
        'details',
        {},
        h(
          'summary.footnote',
          {},
          h('span.hint', {}, `${counted(rest.length, 'more kind')}, with ${eventsIn(rest)}`),
        ),
        listOf(rest),
      ),
  ];
}

function row({ key, source, type, reason, events }: EventGroup, action: Content): Tag {
  const names = [...new Set(events.map(subjectOf))];
  const title = h(
    'p',
    {},
    h('strong', {}, `${counted(names.length, 'host')} from ${source}`),
    ' ',
    muted(type),
  );
  return h(
    'li',
    { key },
    h('div', {}, title, reason && h('p.why', {}, reason), h('p.muted', {}, someOf(names))),
    action,
  );
}
