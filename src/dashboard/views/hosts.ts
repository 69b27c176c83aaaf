import type { EventSummary } from '../../engine/reports/reports.js';
import type { HostMatch } from '../../engine/reports/search.js';
import { linkTo } from '../address.js';
import { api } from '../api.js';
import { type Content, h, type Tag } from '../dom.js';
import { counted, figure } from '../format.js';
import {
  clippedIds,
  dot,
  empty,
  heading,
  hostLink,
  literals,
  muted,
  panel,
  statusBadge,
  table,
  timeAgo,
} from '../parts.js';
import { subjectCell } from './events.js';

export async function hostsView(text: string): Promise<Content> {
  const { hosts, total, events } = await api.search(text);
  const found = text ? `${tally(total, events.length)} “${text}”.` : `${counted(total, 'host')}.`;
  const cut =
    total > hosts.length ? ` These are the first ${figure(hosts.length)}; search to find another.` : '';
  const nothing = text
    ? empty(
        'No host matches',
        'Search by any part of a name, or by a whole address, instance id or event id. ',
        h('a', { href: linkTo(['find', text]) }, 'Ask the systems for it'),
        ', which also know hosts that no event has named.',
      )
    : empty('No host yet', 'A host appears here with the first event that names it.');
  return [
    heading('Hosts', h('span', { role: 'status' }, found + cut)),
    hosts.length > 0 && h('section.panel', {}, hostTable(hosts)),
    events.length > 0 && panel('Events', null, matchingEvents(events)),
    hosts.length + events.length === 0 && h('section.panel', {}, nothing),
  ];
}

function tally(hosts: number, events: number): string {
  if (events === 0) return counted(hosts, 'host matches', 'hosts match');
  if (hosts === 0) return counted(events, 'event matches', 'events match');
  return `${counted(hosts, 'host')} and ${counted(events, 'event')} match`;
}

export function lifeMark(living: boolean | null): Tag {
  if (living === null) return dot('unknown', 'plain');
  return living ? dot('living', 'good') : dot('retired', 'plain');
}

function hostTable(hosts: HostMatch[]): Tag {
  // Whoever asks by an id or an address means that machine, whichever has the name now.
  const rows = hosts.map((host) => ({ ...host, ...host.machine, isInUse: host.living }));
  return table(rows, ({ name }) => name, [
    { title: 'Host', cell: ({ name, open }) => [hostLink(name), open && [' ', statusBadge(open)]] },
    {
      title: 'Machine',
      cell: ({ living, isInUse }) => [
        lifeMark(living),
        isInUse && !living && h('p.muted', {}, 'another has the name now'),
      ],
    },
    { title: 'Instance id', kind: 'wide', cell: ({ instanceIds }) => clippedIds(instanceIds) },
    { title: 'Addresses', kind: 'wide', cell: ({ addresses }) => literals(addresses) },
    { title: 'Last event', kind: 'wide end', cell: ({ lastEvent }) => muted(timeAgo(lastEvent)) },
  ]);
}

function matchingEvents(events: EventSummary[]): Tag {
  return table(events, ({ id }) => id, [
    { title: 'Status', cell: ({ status }) => statusBadge(status) },
    {
      title: 'Event',
      cell: (event) => [
        h('a', { href: linkTo(['events', event.id]) }, event.type),
        h('p', {}, subjectCell(event)),
      ],
    },
  ]);
}
