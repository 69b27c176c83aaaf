import type { RecentEvent } from '../../engine/reports/overview.js';
import type { EventSummary } from '../../engine/reports/reports.js';
import { linkTo } from '../address.js';
import { api } from '../api.js';
import { type Content, h, type Tag } from '../dom.js';
import {
  type Column,
  clipped,
  clippedIds,
  empty,
  heading,
  literals,
  muted,
  statusBadge,
  subjectLink,
  table,
  timeAgo,
} from '../parts.js';

const EVENTS_SHOWN = 100;

export async function eventsView(): Promise<Content> {
  const { events } = await api.recentEvents(EVENTS_SHOWN);
  return [
    heading('Events', `The latest ${EVENTS_SHOWN}, newest first, as they arrive.`),
    h('section.panel', {}, eventTable(events, 'full')),
  ];
}

export function eventTable(events: RecentEvent[], detail: 'brief' | 'full'): Tag {
  if (events.length === 0)
    return empty('No event yet', 'Send one to a hook, or with ', h('code', {}, 'sexton emit'), '.');

  const machine: Column<RecentEvent> = {
    title: 'Machine',
    kind: 'wide',
    cell: ({ instanceId, addresses }) => [clippedIds([instanceId]), literals(addresses)],
  };
  return table(events, ({ id }) => id, [
    { title: 'Status', cell: ({ status }) => statusBadge(status) },
    {
      title: 'Host',
      cell: (event) => [
        subjectCell(event),
        h(
          'p.narrow.muted',
          {},
          h('a', { href: linkTo(['events', event.id]) }, event.type),
          ', ',
          timeAgo(event.arrived),
        ),
      ],
    },
    {
      title: 'Event',
      kind: 'wide',
      cell: ({ id, type }) => h('a.quiet.whole', { href: linkTo(['events', id]) }, type),
    },
    ...(detail === 'full' ? [machine] : []),
    { title: 'Source', kind: 'wide', cell: ({ source }) => h('span.muted.whole', {}, source) },
    { title: 'Arrived', kind: 'wide end', cell: ({ arrived }) => muted(timeAgo(arrived)) },
  ]);
}

export function subjectCell(event: EventSummary): Tag {
  const link = subjectLink(event);
  return event.name === null ? clipped(link, event.instanceId ?? event.id) : link;
}
