import Type from 'typebox';
import type { Parameter } from '../../contracts/route.js';
import { inTime } from '../../engine/intake/intake.js';
import { parseQuery, type Query } from '../../engine/look/search.js';
import { parseCursor } from '../../engine/reports/additions.js';
import { parseLogCursor } from '../../engine/reports/audit-log.js';
import { InputError, NotFoundError, quote } from '../../model/errors.js';
import { LONGEST_ID } from '../../model/events.js';
import { parseLine } from '../../model/text.js';
import { LATEST_EVENTS_KEPT } from '../../store/vitals.js';
import { hostSegment, optional, optionalText, routeDeclarer } from '../../toolkit/routes.js';
import { EventReportSchema, OpenWorkSchema, RecentEventsSchema } from '../answers/events.js';
import {
  AdditionsSchema,
  HostSchema,
  JournalSchema,
  LeftoversPageSchema,
  LeftoversSchema,
  MatchesSchema,
} from '../answers/hosts.js';
import { FindReportSchema } from '../answers/looks.js';
import {
  HistorySchema,
  IdentitySchema,
  LogPageSchema,
  OverviewSchema,
  StatusReportSchema,
} from '../answers/service.js';
import { LastSweepSchema } from '../answers/sweeps.js';
import { type Backend, settled } from '../backend.js';
import { eventId, flag, limit, sinceTime, wait } from './parameters.js';
import { assertSourceIsKnown, selection, statusList } from './selection.js';

const HOSTS_A_PAGE = 1000;
const USUAL_LIMIT = 50;
const USUAL_LOG_LIMIT = 500;
const HIGHEST_LOG_LIMIT = 1000;
const AFTER = 'The `next` of the page before.';

const pageSize = limit('How many hosts a page has.', HOSTS_A_PAGE, HOSTS_A_PAGE);

const systemName: Parameter<string, Backend> = {
  description: "The system's name in the config.",
  schema: Type.String(),
  required: true,
  parse(name, { systems }) {
    if (name !== undefined && systems.has(name)) return name;
    const problem = name === undefined ? 'it is missing' : `there is none named ${quote(name)}`;
    throw new InputError(`${problem} (configured: ${[...systems.keys()].join(', ') || 'none'})`);
  },
};

const sought: Parameter<Query, Backend> = {
  description: 'A name, an address or an instance id.',
  schema: Type.String(),
  required: true,
  parse: (text = '', { domain }) => parseQuery(text, domain),
};

const route = routeDeclarer<Backend>();

export const readingRoutes = [
  route({
    name: 'GET /status',
    id: 'getStatus',
    right: 'read',
    summary: 'The counts of open events and leftovers, the pause and the brake.',
    answer: StatusReportSchema,
    handle: (_, { reports }) => reports.status(),
  }),
  route({
    name: 'GET /overview',
    id: 'getOverview',
    right: 'read',
    summary: "The status, each part's health, and the last hour's work.",
    answer: OverviewSchema,
    handle: (_, { statusReader }) => inTime(statusReader.overview()),
  }),
  route({
    name: 'GET /events',
    id: 'listEvents',
    right: 'read',
    summary: 'The latest events, newest first.',
    parameters: { limit: limit('How many.', USUAL_LIMIT, LATEST_EVENTS_KEPT) },
    answer: RecentEventsSchema,
    handle: ({ limit }, { statusReader }) => inTime(statusReader.latestEvents(limit)),
  }),
  route({
    name: 'GET /events/{id}',
    id: 'getEvent',
    right: 'read',
    summary: "An event, with each handler's result.",
    parameters: { id: eventId, wait },
    ignoresUnknownParameters: true,
    answer: EventReportSchema,
    async handle({ id, wait }, backend, request) {
      const [event] = await backend.reports.events([id]);
      if (!event) throw new NotFoundError(`there is no event ${quote(id)}`);
      await settled(backend, request, [event], wait);
      const [latest = event] = wait > 0 ? await backend.reports.events([id]) : [];
      return latest;
    },
  }),
  route({
    name: 'GET /held',
    id: 'listOpenWork',
    right: 'read',
    summary: 'The events that have open work, by host.',
    parameters: {
      status: statusList('By default, all but pending.'),
      ...selection,
      limit: pageSize,
      after: optionalText(AFTER),
    },
    ignoresUnknownParameters: true,
    answer: OpenWorkSchema,
    async handle({ status, limit, after, ...selected }, backend) {
      const work = await backend.reports.openWork(
        status ?? ['held', 'failed', 'unresolved'],
        selected,
        limit,
        after,
      );
      if (work.events.length === 0 && after === undefined) await assertSourceIsKnown(selected, backend);
      return work;
    },
  }),
  route({
    name: 'GET /leftovers',
    id: 'listLeftovers',
    right: 'read',
    summary: 'What has stayed at dead hosts or still points at them, by host.',
    parameters: { limit: pageSize, after: optionalText(AFTER) },
    answer: LeftoversPageSchema,
    handle: ({ limit, after }, { leftovers }) => leftovers.page(limit, after),
  }),
  route({
    name: 'GET /hosts/{name}/leftovers',
    id: 'getLeftovers',
    right: 'read',
    summary: "One dead host's leftovers.",
    parameters: { name: hostSegment },
    answer: LeftoversSchema,
    handle: async ({ name }, { leftovers }) => ({ leftovers: await leftovers.of([name]) }),
  }),
  route({
    name: 'GET /search',
    id: 'searchHosts',
    right: 'read',
    summary: 'The hosts and events that best match a text.',
    parameters: {
      q: optional(
        'Part of a name, or a whole address, instance id or event id. Without it, all hosts match.',
        (text) => parseLine(text, LONGEST_ID),
      ),
      limit: limit('How many.', USUAL_LIMIT, HOSTS_A_PAGE),
    },
    answer: MatchesSchema,
    handle: ({ q, limit }, { reports, domain }) => reports.search({ text: q ?? '', limit }, domain),
  }),
  route({
    name: 'GET /hosts',
    id: 'listAdditions',
    right: 'read',
    summary: 'What a system has gained and still has, oldest first.',
    parameters: {
      system: systemName,
      since: sinceTime,
      limit: pageSize,
      after: optional(AFTER, parseCursor),
    },
    answer: AdditionsSchema,
    handle: ({ system, since, limit, after }, { reports, domain }) =>
      reports.additions({ system, after: after ?? { time: since ?? 0, spelling: '' }, limit }, domain),
  }),
  route({
    name: 'GET /hosts/{name}',
    id: 'getHost',
    right: 'read',
    summary: "A host's machines and events, newest first.",
    parameters: { name: hostSegment },
    answer: HostSchema,
    async handle({ name }, { reports }) {
      const host = await reports.host(name);
      if (!host) throw new NotFoundError(`no event has named ${name}`);
      return host;
    },
  }),
  route({
    name: 'GET /hosts/{name}/journal',
    id: 'getJournal',
    right: 'read',
    summary: "A host's changes with their old values, newest first.",
    parameters: { name: hostSegment },
    answer: JournalSchema,
    handle: async ({ name }, { reports }) => ({ journal: await reports.journal(name) }),
  }),
  route({
    name: 'GET /history',
    id: 'getHistory',
    right: 'read',
    summary: 'Pauses, and actions on all hosts.',
    answer: HistorySchema,
    handle: async (_, { reports }) => ({ history: await reports.history() }),
  }),
  route({
    name: 'GET /sweeps/last',
    id: 'getLastSweep',
    right: 'read',
    summary: 'How the latest sweep ended.',
    answer: LastSweepSchema,
    handle: async (_, { reports }) => ({ sweep: await reports.lastSweep() }),
  }),
  route({
    name: 'GET /whoami',
    id: 'getIdentity',
    right: 'read',
    summary: "The token's name, and what it allows.",
    answer: IdentitySchema,
    handle: (_, _backend, { by, access }) => ({ name: by, access }),
  }),
  route({
    name: 'GET /openapi.json',
    id: 'getOpenApi',
    right: 'read',
    summary: 'The OpenAPI description.',
    answer: Type.Record(Type.String(), Type.Unknown()),
    handle: (_, backend) => backend.describeApi(),
  }),
  route({
    name: 'GET /log',
    id: 'readLog',
    right: 'read',
    summary: 'Every change and decision, across hosts, oldest first.',
    parameters: {
      since: sinceTime,
      until: { ...sinceTime, description: 'Only what came before this. It is written like `since`.' },
      match: selection.match,
      source: { ...selection.source, description: "Only what concerns this source's events." },
      by: { ...selection.source, description: 'Only what the token of this name did.' },
      newestFirst: flag('Start with the latest.'),
      limit: limit(
        'How many decisions and writes to the journal a page has, at most.',
        USUAL_LOG_LIMIT,
        HIGHEST_LOG_LIMIT,
      ),
      after: optional(AFTER, parseLogCursor),
    },
    answer: LogPageSchema,
    handle(query, { reports }) {
      const { since = 0, until = Number.POSITIVE_INFINITY, after } = query;
      // By a later page, a `since` such as "1h" may have passed `until`.
      if (after === undefined && until <= since) throw new InputError('until: it must be later than since');
      return reports.log(query);
    },
  }),
  route({
    name: 'GET /find',
    id: 'find',
    right: 'read',
    summary: 'What every system holds for a host now, and whether it shows life.',
    parameters: { q: sought },
    answer: FindReportSchema,
    handle: ({ q }, { find }) => find(q),
  }),
];
