import type { OverviewReport } from '../../engine/reports/overview.js';
import type { EventReport } from '../../engine/reports/reports.js';
import type { Action } from '../../model/events.js';
import { linkTo } from '../address.js';
import { api } from '../api.js';
import { bulkButton } from '../bulk.js';
import { actionsFor } from '../decisions.js';
import { type Content, h, type Tag } from '../dom.js';
import { counted, duration, figure, since } from '../format.js';
import { failingParts, isLate, troublesOf } from '../headline.js';
import { dot, empty, heading, muted, panel, type Tone, timeAgo } from '../parts.js';
import { workCard } from './work-card.js';

const HOSTS_A_PAGE = 25;

const STUCK = { status: undefined, title: 'All', lead: 'Work that goes no further by itself.' };

const FILTERS = [
  STUCK,
  { status: 'held', title: 'Held', lead: 'A guard stopped these plans, or they wait behind other work.' },
  { status: 'failed', title: 'Failed', lead: 'Mend the cause, and then retry.' },
  { status: 'unresolved', title: 'Unresolved', lead: 'These resume once an event names their instance id.' },
  {
    status: 'pending',
    title: 'Pending',
    lead: 'Queued, running or waiting to retry. These go on by themselves.',
  },
] as const;

const PAUSED = 'Work is paused. These wait until someone resumes.';

type Filter = (typeof FILTERS)[number];

/** What the address asks for. */
interface Listing {
  filter: Filter;
  source: string | undefined;
  after: string | null;
}

/** A page of hosts at a time, so that thousands cost no more than a few. */
export async function stuckView(query: URLSearchParams, overview: OverviewReport): Promise<Content> {
  const { status } = overview;
  const filter = FILTERS.find((each) => each.status === query.get('status')) ?? STUCK;
  const [source, after] = [query.get('source') || undefined, query.get('after')];
  const listing = { filter, source, after };
  const page = await api.openWork({ status: filter.status, source, limit: HOSTS_A_PAGE, after });
  const events = await oneForEach(page.events);
  const hasOtherPages = after !== null || page.next !== null;
  const cards = events.map((event) => workCard(event, status));
  return [
    heading(
      source ? `Stuck work from ${source}` : 'Stuck work',
      filter.status === 'pending' && status.paused ? PAUSED : filter.lead,
      bulkButtons(listing, overview, hasOtherPages ? undefined : events),
    ),
    troublesPanel(overview),
    h('div.pager', { key: 'filters' }, tabs(listing, overview), sourceChoice(listing, overview, events)),
    h('section.panel', {}, cards.length > 0 ? cards : nothing(listing, overview)),
    hasOtherPages && pager(listing, page.next),
  ];
}

/** Those that would do something to `events`. Where there are other pages, only the counts can tell. */
function bulkButtons({ filter, source }: Listing, overview: OverviewReport, events?: EventReport[]): Content {
  const { status, stuck } = overview;
  if (filter.status === 'pending')
    return events?.length !== 0 && bulkButton({ action: 'discard', status: 'pending', source });

  const offers = (action: Action, kind: 'held' | 'failed'): boolean => {
    const isTaken = (event: EventReport): boolean =>
      actionsFor(event, status).includes(action) && (action !== 'discard' || event.status === 'held');
    return (filter.status ?? kind) === kind && (events?.some(isTaken) ?? stuck[kind] > 0);
  };
  return [
    offers('retry', 'failed') && bulkButton({ action: 'retry', status: 'failed', source }),
    offers('release', 'held') && bulkButton({ action: 'release', status: 'held', source }),
    offers('discard', 'held') && bulkButton({ action: 'discard', status: 'held', source }),
  ];
}

/** A renamed machine's death is listed under each of its names. It is counted and decided once, so it gets one card. */
function oneForEach(events: EventReport[]): Promise<EventReport[]> {
  const copies = Map.groupBy(events, ({ id }) => id);
  return Promise.all([...copies].map(([id, [first, second]]) => (first && !second ? first : api.event(id))));
}

function nothing({ filter: { status }, source, after }: Listing, overview: OverviewReport): Tag {
  const hint = 'This list keeps itself up to date.';
  if (after !== null) return empty('Nothing is left on this page', hint);
  if (source !== undefined) return empty(`Nothing from ${source} is ${status ?? 'stuck'}`, hint);
  if (status !== undefined) return empty(`Nothing is ${status}`, hint);
  const troubles = troublesOf(overview);
  return troubles.length > 0
    ? empty('No event needs a decision', `${troubles.join('. ')}.`)
    : empty('Nothing is stuck', hint);
}

/** The counts are of all sources, so they are left out where one is chosen. */
function tabs({ filter, source }: Listing, overview: OverviewReport): Tag {
  const counts = { ...overview.status, ...overview.stuck };
  const links = FILTERS.map(({ status, title }) =>
    h(
      'a',
      { href: linkTo(['stuck'], { status, source }), 'aria-current': status === filter.status && 'true' },
      `${title} `,
      source === undefined && muted(figure(counts[status ?? 'events'])),
    ),
  );
  return h('nav.tabs', { key: 'tabs', 'aria-label': 'Kinds of work' }, links);
}

function sourceChoice({ filter, source }: Listing, { sources }: OverviewReport, events: EventReport[]): Tag {
  const names = new Set(
    [source ?? [], sources.map(({ name }) => name), events.map((each) => each.source)].flat(),
  );
  const options = [...names]
    .sort()
    .map((name) => h('option', { key: name, selected: name === source }, name));
  const onchange = ({ target }: Event): void => {
    if (target instanceof HTMLSelectElement)
      location.hash = linkTo(['stuck'], { status: filter.status, source: target.value });
  };
  // The key makes it follow the address, which a choice by hand would otherwise outlast.
  const attributes = { key: source, 'aria-label': 'Source', onchange };
  return h('select', attributes, h('option', { value: '' }, 'All sources'), options);
}

function pager({ filter: { status }, source, after }: Listing, next: string | null): Tag {
  const link = (label: string, from?: string): Tag =>
    h('a.button', { key: label, href: linkTo(['stuck'], { status, source, after: from }) }, label);
  return h(
    'nav.pager',
    { key: 'pager', 'aria-label': 'Pages' },
    muted(`${HOSTS_A_PAGE} hosts a page, by name`),
    h('div.actions', {}, after !== null && link('First page'), next !== null && link('Next page', next)),
  );
}

/** What is wrong that no card shows. The pause and the brake have their banners. */
function troublesPanel(overview: OverviewReport): Content {
  const { status, oldestPending } = overview;
  const rows = [
    ...failingParts(overview).map(({ name, detail, lastFailure }) =>
      troubleRow(
        'bad',
        `${name} is failing`,
        lastFailure && muted('last failed ', timeAgo(lastFailure)),
        detail,
      ),
    ),
    ...status.failingSearches.map(({ handler, detail }) =>
      troubleRow(
        'bad',
        `${handler} cannot search for leftovers`,
        link('Leftovers', linkTo(['leftovers'])),
        detail,
      ),
    ),
  ];
  if (isLate(oldestPending)) {
    const pending = link(counted(status.pending, 'pending event'), linkTo(['stuck'], { status: 'pending' }));
    rows.push(
      troubleRow('warn', `Work has been waiting for ${duration(since(oldestPending))}`, pending, null),
    );
  }
  return rows.length > 0 && panel('Failing or late', null, h('ul.health', {}, rows));
}

function troubleRow(tone: Tone, what: string, aside: Content, detail: string | null): Tag {
  return h(
    'li',
    {},
    h('div.line', {}, h('strong', {}, dot(what, tone)), aside),
    detail && h('p.why', {}, detail),
  );
}

function link(text: string, href: string): Tag {
  return h('a', { href }, text);
}
