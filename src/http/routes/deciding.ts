import Type from 'typebox';
import type { Parameter, RouteRequest } from '../../contracts/route.js';
import type { Order, Outcome } from '../../engine/operator.js';
import type { RestoreOrder } from '../../engine/restore/restore.js';
import { InputError, quote } from '../../model/errors.js';
import { DAY, formatDuration, parseDuration } from '../../model/time.js';
import { hostSegment, optional, routeDeclarer, segment } from '../../toolkit/routes.js';
import {
  BrakeDiscardedSchema,
  BrakeReleasedSchema,
  BrakeReportSchema,
  BrakeResetSchema,
  DiscardedSchema,
} from '../answers/brake.js';
import { AffectedSchema } from '../answers/events.js';
import { StatusReportSchema } from '../answers/service.js';
import { RestoredSchema } from '../answers/sweeps.js';
import { type Backend, settled } from '../backend.js';
import { eventId, flag, reason, sinceTime, wait } from './parameters.js';
import { assertSourceIsKnown, selection, statusList } from './selection.js';

const MOST_ALLOWED = 1_000_000;
const LONGEST_ALLOWANCE = 7 * DAY;

const { source } = selection;
const pending = flag('Take pending work back too.');
const status = statusList(
  'Only the events that have such work. By default, held for many hosts, and otherwise all but pending.',
);
const only = flag(
  'Leave an event whose status as a whole is another, as where one handler is held and one has failed.',
);

const restoring = {
  dryRun: flag('Show the plan, and change nothing.'),
  expect: optional(
    'The `fingerprint` of a dry run. If it would now restore anything else, it is refused with 409.',
    parseFingerprint,
  ),
  reason,
  wait,
};

const requiredSince: Parameter<number, Backend> = {
  ...sinceTime,
  required: true,
  parse(text, backend) {
    const time = sinceTime.parse(text, backend);
    if (time === undefined) throw new InputError('it is missing, and so is a host');
    return time;
  },
};

const allowedHosts: Parameter<number, unknown> = {
  description: 'How many hosts may pass. 0 withdraws the allowance.',
  schema: Type.Integer({ minimum: 0, maximum: MOST_ALLOWED }),
  required: true,
  parse(text) {
    if (text === undefined) throw new InputError('it is missing');
    if (/^\d+$/.test(text) && Number(text) <= MOST_ALLOWED) return Number(text);
    throw new InputError(`${quote(text)} is not a number from 0 to ${MOST_ALLOWED}`);
  },
};

const route = routeDeclarer<Backend>();

/** What an operator decides about stuck work, the brake, the pause, and what is already gone. */
export const decidingRoutes = [
  ...approvalRoutes('release', 'Approves the held plans'),
  ...approvalRoutes('retry', 'Retries the failed work'),
  route({
    name: 'POST /discard',
    id: 'discardAll',
    right: 'admin',
    summary: 'Takes back the claims behind the held work of every host.',
    parameters: { ...selection, status, only, pending, reason, wait },
    answer: DiscardedSchema,
    handle: (order, backend, request) => discard({ ...order, scope: 'all' }, backend, request),
  }),
  route({
    name: 'POST /hosts/{name}/discard',
    id: 'discardHost',
    right: 'admin',
    summary: 'Takes back the claims behind the stuck work of a host.',
    parameters: { name: hostSegment, source, status, pending, reason, wait },
    answer: DiscardedSchema,
    handle: ({ name, ...order }, backend, request) =>
      discard({ ...order, scope: { host: name } }, backend, request),
  }),
  route({
    name: 'POST /events/{id}/discard',
    id: 'discardEvent',
    right: 'admin',
    summary: 'Takes back an event that has stuck work.',
    parameters: { id: eventId, status, pending, reason, wait },
    answer: DiscardedSchema,
    handle: ({ id, ...order }, backend, request) =>
      discard({ ...order, scope: { event: id } }, backend, request),
  }),
  route({
    name: 'GET /brake',
    id: 'getBrake',
    right: 'read',
    summary: 'The brake: the hosts that went before it tripped, what it holds, and what is still to come.',
    parameters: selection,
    answer: BrakeReportSchema,
    async handle(selected, backend) {
      const report = await backend.reports.brakeReport(selected, backend.now());
      const { gone, held, pending } = report;
      if (gone.total + held.events + pending.events === 0) await assertSourceIsKnown(selected, backend);
      return report;
    },
  }),
  route({
    name: 'POST /brake/release',
    id: 'releaseBrake',
    right: 'admin',
    summary: 'Lets what the brake holds go on, and resets it unless that is narrowed.',
    parameters: { ...selection, reason, wait },
    answer: BrakeReleasedSchema,
    async handle(parameters, backend, request) {
      const order = { ...parameters, action: 'release', by: request.by } as const;
      const outcome = await backend.operator.answerBrake(order, backend.reports.brake.per);
      return { ...(await affected(outcome, order, backend, request)), trip: outcome.trip };
    },
  }),
  route({
    name: 'POST /brake/discard',
    id: 'discardBrake',
    right: 'admin',
    summary: 'Takes back what the brake holds, and resets it unless that is narrowed.',
    parameters: {
      ...selection,
      pending: flag('Also the deaths and drops that have yet to come to the brake, as during a pause.'),
      reason,
      wait,
    },
    answer: BrakeDiscardedSchema,
    async handle(parameters, backend, request) {
      const order = { ...parameters, action: 'discard', scope: 'brake', by: request.by } as const;
      const outcome = await backend.operator.answerBrake(order, backend.reports.brake.per);
      return { ...(await discarded(outcome, order, backend, request)), trip: outcome.trip };
    },
  }),
  route({
    name: 'POST /brake/reset',
    id: 'resetBrake',
    right: 'admin',
    summary: 'Lets new events pass the brake again. What it holds stays held.',
    parameters: { reason },
    answer: BrakeResetSchema,
    handle: async ({ reason }, { operator }, { by }) => ({ trip: await operator.resetBrake({ reason, by }) }),
  }),
  route({
    name: 'POST /brake/allow',
    id: 'allowPastBrake',
    right: 'admin',
    summary: 'Lets a planned scale-in past the brake. It replaces any allowance before it, and ends no trip.',
    parameters: {
      hosts: allowedHosts,
      for: optional('How long it lasts, such as `1h`. It is needed unless `hosts` is 0.', parseAllowanceTime),
      reason,
    },
    answer: StatusReportSchema,
    async handle({ hosts, for: duration, reason }, { operator, reports }, { by }) {
      if (hosts > 0 && duration === undefined) throw new InputError('for: it is missing');
      await operator.allow(hosts, duration ?? 0, { reason, by });
      return reports.status();
    },
  }),
  pauseRoute('pause', 'Stops changes. Events are still stored.'),
  pauseRoute('resume', 'Lets changes go on.'),
  route({
    name: 'POST /restore',
    id: 'restoreAll',
    right: 'admin',
    summary: 'Restores every host that has lost something since then.',
    parameters: { since: requiredSince, ...selection, ...restoring },
    answer: RestoredSchema,
    handle: (parameters, backend, request) => restore(parameters, backend, request),
  }),
  route({
    name: 'POST /hosts/{name}/restore',
    id: 'restoreHost',
    right: 'admin',
    summary: 'Puts back what a host has lost.',
    parameters: { name: hostSegment, since: sinceTime, source, ...restoring },
    answer: RestoredSchema,
    handle: (parameters, backend, request) => restore(parameters, backend, request),
  }),
  route({
    name: 'POST /handlers/{handler}/skip',
    id: 'skipHandler',
    right: 'admin',
    summary:
      'Ends the open work of a handler that has left the config, as `partial`. Its events still stand.',
    parameters: { handler: segment('The name that the handler had.'), reason },
    answer: AffectedSchema,
    async handle(order, { skip, reports }, { by }) {
      const events = await reports.summaries(await skip({ ...order, by }));
      return { events: events.filter((event) => event !== undefined) };
    },
  }),
];

type Request = Omit<Parameters<Backend['operator']['carryOut']>[0], 'action' | 'by'> & { wait: number };

/** One route for every host, one for a host, and one for an event. */
function approvalRoutes<Verb extends 'release' | 'retry'>(action: Verb, does: string) {
  async function carryOut(order: Request, backend: Backend, request: RouteRequest) {
    const outcome = await backend.operator.carryOut({ ...order, action, by: request.by });
    return affected(outcome, order, backend, request);
  }

  return [
    route({
      name: `POST /${action}`,
      id: `${action}All`,
      right: 'admin',
      summary: `${does} of every host.`,
      parameters: { ...selection, reason, wait },
      answer: AffectedSchema,
      handle: (order, backend, request) => carryOut({ ...order, scope: 'all' }, backend, request),
    }),
    route({
      name: `POST /hosts/{name}/${action}`,
      id: `${action}Host`,
      right: 'admin',
      summary: `${does} of a host.`,
      parameters: { name: hostSegment, source, reason, wait },
      answer: AffectedSchema,
      handle: ({ name, ...order }, backend, request) =>
        carryOut({ ...order, scope: { host: name } }, backend, request),
    }),
    route({
      name: `POST /events/{id}/${action}`,
      id: `${action}Event`,
      right: 'admin',
      summary: `${does} of an event.`,
      parameters: { id: eventId, reason, wait },
      answer: AffectedSchema,
      handle: ({ id, ...order }, backend, request) =>
        carryOut({ ...order, scope: { event: id } }, backend, request),
    }),
  ];
}

async function discard(order: Request, backend: Backend, request: RouteRequest) {
  const outcome = await backend.operator.carryOut({ ...order, action: 'discard', by: request.by });
  return discarded(outcome, order, backend, request);
}

async function affected(
  { events }: Outcome,
  order: Pick<Order, 'source'> & { wait: number },
  backend: Backend,
  request: RouteRequest,
) {
  if (events.length === 0) await assertSourceIsKnown(order, backend);
  const summaries = (await backend.reports.summaries(events)).filter((event) => event !== undefined);
  return { events: await settled(backend, request, summaries, order.wait) };
}

async function discarded(
  outcome: Outcome,
  order: Pick<Order, 'scope' | 'source' | 'match'> & { wait: number },
  backend: Backend,
  request: RouteRequest,
) {
  const { discards } = outcome;
  return {
    ...(await affected(outcome, order, backend, request)),
    alongside: discards.flatMap(({ alongside }) => alongside),
    gone: await backend.operator.goneBefore(discards, order, backend.reports.brake.per),
  };
}

function pauseRoute<Verb extends 'pause' | 'resume'>(action: Verb, summary: string) {
  return route({
    name: `POST /${action}`,
    id: action,
    right: 'admin',
    summary,
    parameters: { reason },
    answer: StatusReportSchema,
    async handle({ reason }, { operator, reports }, { by }) {
      await operator.setPaused(action, { reason, by });
      return reports.status();
    },
  });
}

async function restore(
  { wait, ...order }: RestoreOrder & { wait: number },
  backend: Backend,
  request: RouteRequest,
) {
  const answer = await backend.restore({ ...order, by: request.by });
  if (answer.hosts.length === 0) await assertSourceIsKnown(order, backend);
  return { ...answer, events: await settled(backend, request, answer.events, wait) };
}

function parseAllowanceTime(text: string): number {
  const duration = parseDuration(text);
  if (duration > 0 && duration <= LONGEST_ALLOWANCE) return duration;
  throw new InputError(`it must be more than nothing, and ${formatDuration(LONGEST_ALLOWANCE)} at most`);
}

function parseFingerprint(text: string): string {
  if (/^[0-9a-f]{16}$/.test(text)) return text;
  throw new InputError(`${quote(text)} is not the fingerprint of a dry run`);
}
