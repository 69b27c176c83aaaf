import Type, { type Static } from 'typebox';
import type { LogEntry, LogPage } from '../../engine/reports/audit-log.js';
import type { BrakeStatus } from '../../engine/reports/brake.js';
import type {
  HandlerLoad,
  MinuteOfActivity,
  OverviewReport,
  SourceHealth,
  SystemHealth,
} from '../../engine/reports/overview.js';
import type { StatusReport, Timed } from '../../engine/reports/reports.js';
import { OUTCOMES } from '../../model/audit.js';
import { OPERATOR_ACTIONS, type OperatorAction } from '../../store/controls.js';
import { Count, Flag, Next, OrNull, schemaOf, Text, Texts, Time } from '../../toolkit/schemas.js';
import { FailingSearchSchema } from './hosts.js';

export const ErrorSchema = Type.Object(
  {
    error: Type.Object({
      code: Text('Such as `bad_request`, `unauthorized` or `unavailable`.'),
      message: Text('It names the field and the cause.'),
    }),
  },
  { title: 'Error' },
);

export type ErrorBody = Static<typeof ErrorSchema>;

export const OkSchema = Type.Object({ status: Type.Literal('ok') }, { title: 'Ok' });

export const IdentitySchema = Type.Object(
  { name: Text(), access: Type.Enum(['admin', 'read']) },
  { title: 'Identity' },
);

const OperationSchema = schemaOf<Timed<OperatorAction>>()(
  Type.Object(
    {
      time: Time(),
      action: Type.Enum([...OPERATOR_ACTIONS]),
      source: Type.Optional(Text('What it was narrowed to.')),
      match: Type.Optional(Text()),
      hosts: Type.Optional(Count('How many an allowance lets pass.')),
      for: Type.Optional(Count('How long it lasts, in milliseconds.')),
      reason: Type.Optional(Text()),
      by: Type.Optional(Text("The name of the operator's token.")),
    },
    { title: 'Operation' },
  ),
);

export const HistorySchema = Type.Object({ history: Type.Array(OperationSchema) }, { title: 'History' });

const LogEntrySchema = schemaOf<LogEntry>()(
  Type.Object(
    {
      time: Time('When it was decided, or when the change was written to the journal.'),
      action: Text('`change`, or what was decided, such as `release` or `pause`.'),
      name: OrNull(Text(), 'The host, if it is about one.'),
      handler: OrNull(Text()),
      summary: Text(),
      outcome: OrNull(Type.Enum([...OUTCOMES]), 'Of a change. Only `done` has been read back.'),
      detail: OrNull(Text(), 'Why a change is not `done`.'),
      sources: Texts('Those of the events behind it, or `operator`.'),
      by: Texts('The names of the tokens that decided it, or sent or released its events.'),
      reason: OrNull(Text()),
      events: Texts('The ids of the events behind it. A decision about a host has its own first.'),
      old: Type.Unsafe<LogEntry['old']>({ description: 'What was there before a change.' }),
    },
    { title: 'LogEntry' },
  ),
);

export const LogPageSchema = schemaOf<LogPage>()(
  Type.Object({ entries: Type.Array(LogEntrySchema), next: Next }, { title: 'LogPage' }),
);

export const BrakeStatusSchema = schemaOf<BrakeStatus>()(
  Type.Object({
    machines: Count(),
    per: Type.Number({ description: 'In milliseconds.' }),
    tripped: Flag(),
    trippedAt: OrNull(Time()),
    allowance: OrNull(
      Type.Object({
        hosts: Count(),
        left: Count('How many more may pass.'),
        until: Time(),
        by: OrNull(Text()),
        reason: OrNull(Text()),
      }),
      'For a planned scale-in.',
    ),
  }),
);

export const StatusReportSchema = schemaOf<StatusReport>()(
  Type.Object(
    {
      pending: Count(),
      held: Count(),
      failed: Count(),
      unresolved: Count(),
      leftovers: Count('Entries that have stayed at dead hosts, or still point at them.'),
      failingSearches: Type.Array(FailingSearchSchema, {
        description: 'While there are any, the list of leftovers may be incomplete.',
      }),
      paused: Flag(),
      pause: OrNull(OperationSchema, 'The first of `pauses`, with the reasons of them all.'),
      pauses: Type.Array(OperationSchema, { description: 'Each pause since the last resume, oldest first.' }),
      brake: BrakeStatusSchema,
      dryRun: Flag('Every handler is in dry run.'),
      handlers: Type.Array(
        Type.Object({ name: Text(), system: Text(), dryRun: Flag(), pendingHosts: Count() }),
      ),
    },
    { title: 'StatusReport', description: 'The first four counts are of events.' },
  ),
);

const part = { name: Text(), type: Text() };
const detail = OrNull(Text(), 'What is wrong, if anything.');

const SourceSchema = schemaOf<SourceHealth>()(
  Type.Object({
    ...part,
    health: Type.Enum(['ok', 'failing', 'quiet'], { description: '`quiet` is for no news in the last day.' }),
    detail,
    lastEvent: OrNull(Time()),
    lastFailure: OrNull(Time(), 'When its bus, its last poll or its last request failed, if any did.'),
  }),
);

const SystemSchema = schemaOf<SystemHealth>()(
  Type.Object({
    ...part,
    health: Type.Enum(['ok', 'failing', 'unknown'], { description: 'How the latest call to it ended.' }),
    detail,
    lastContact: OrNull(Time(), 'When it last answered well.'),
    lastFailure: OrNull(Time(), 'When a call to it last failed.'),
  }),
);

const HandlerSchema = schemaOf<HandlerLoad>()(
  Type.Object({ ...part, system: Text(), dryRun: Flag(), pending: Count('In hosts.') }),
);

const MinuteSchema = schemaOf<MinuteOfActivity>()(
  Type.Object(
    {
      minute: Time(),
      received: Count(),
      done: Count(),
      partial: Count(),
      planned: Count(),
      held: Count(),
      failed: Count(),
    },
    {
      description:
        '`received` counts new events but sightings. The rest count one for each event and handler.',
    },
  ),
);

export const OverviewSchema = schemaOf<OverviewReport>()(
  Type.Object(
    {
      version: Text(),
      status: StatusReportSchema,
      stuck: Type.Object({
        events: Count('The events that are held, failed or unresolved for any handler.'),
        held: Count('Those in which any one handler is held, whatever the others are.'),
        failed: Count('Those in which any one handler has failed.'),
      }),
      goneAtBrake: Count(
        'While the brake is tripped: the hosts that lost something before it did, and are not restored.',
      ),
      oldestPending: OrNull(Time(), 'When the pending event that has waited longest arrived.'),
      sources: Type.Array(SourceSchema),
      systems: Type.Array(SystemSchema),
      handlers: Type.Array(HandlerSchema),
      activity: Type.Array(MinuteSchema, { description: 'The last sixty minutes, oldest first.' }),
    },
    { title: 'Overview' },
  ),
);
