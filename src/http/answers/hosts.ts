import Type from 'typebox';
import type { FailingSearch } from '../../engine/leftovers/faults.js';
import type { LeftoverReport, LeftoversPage } from '../../engine/leftovers/list.js';
import type { Addition, Additions } from '../../engine/reports/additions.js';
import type { HostReport, Matches, Timed } from '../../engine/reports/reports.js';
import type { HostMatch } from '../../engine/reports/search.js';
import type { JournalEntry } from '../../store/encoding.js';
import {
  Count,
  Flag,
  Next,
  OrNull,
  StatusSchema,
  schemaOf,
  Text,
  Texts,
  Time,
} from '../../toolkit/schemas.js';
import { EventReportSchema, EventSummarySchema, NoteSchema } from './events.js';

const Machine = Type.Object({
  instanceIds: Texts(),
  addresses: Texts(),
  born: OrNull(Time()),
  retired: OrNull(Time()),
});

export const HostSchema = schemaOf<HostReport>()(
  Type.Object(
    {
      name: Text(),
      machines: Type.Array(Machine),
      events: Type.Array(EventReportSchema),
      restorable: Flag('A restore would bring something back, as far as the ledger shows.'),
    },
    { title: 'Host' },
  ),
);

const Old = Type.Unsafe<JournalEntry['changes'][number]['old']>({ description: 'What was there.' });

const JournalEntrySchema = schemaOf<Timed<JournalEntry>>()(
  Type.Object({
    time: Time(),
    handler: Text(),
    events: Texts('The ids of the events that it was done for.'),
    changes: Type.Array(Type.Object({ ...NoteSchema.properties, old: Old })),
  }),
);

export const JournalSchema = Type.Object({ journal: Type.Array(JournalEntrySchema) }, { title: 'Journal' });

const AdditionSchema = schemaOf<Addition>()(
  Type.Object({
    name: Text(),
    spelling: Text("The system's own name for it."),
    added: Time('When sexton first saw the system have it.'),
    instanceId: OrNull(Text()),
    addresses: Texts(),
  }),
);

export const AdditionsSchema = schemaOf<Additions>()(
  Type.Object({ hosts: Type.Array(AdditionSchema), next: Next }, { title: 'Additions' }),
);

const MatchSchema = schemaOf<HostMatch>()(
  Type.Object({
    name: Text(),
    living: OrNull(Flag(), 'Whether a machine holds the name, if any event has told of one.'),
    instanceIds: Texts('Of the holders, or else of the last machine.'),
    addresses: Texts(),
    open: OrNull(StatusSchema, 'The status of its open work, if it has any.'),
    lastEvent: Time(),
    machine: OrNull(
      Type.Object({ living: Flag(), instanceIds: Texts(), addresses: Texts() }),
      'The latest machine that had the id or address that was searched for. Another may hold the name by now.',
    ),
  }),
);

export const MatchesSchema = schemaOf<Matches>()(
  Type.Object(
    {
      hosts: Type.Array(MatchSchema),
      total: Count('How many match, of which `hosts` are the best.'),
      events: Type.Array(EventSummarySchema, {
        description: 'The event of that id, or those that have that instance id and no name.',
      }),
    },
    { title: 'Matches' },
  ),
);

const LeftoverSchema = schemaOf<LeftoverReport>()(
  Type.Object(
    {
      name: Text('The dead host.'),
      handler: Text(),
      key: Text('The same thing has the same key in every plan.'),
      summary: Text(),
      since: Time('When it was first listed.'),
    },
    { title: 'Leftover' },
  ),
);

export const FailingSearchSchema = schemaOf<FailingSearch>()(
  Type.Object(
    {
      handler: Text(),
      hosts: Count('How many hosts it has yet to answer for.'),
      since: Time('When it began to fail.'),
      detail: Text('The latest error.'),
    },
    { title: 'FailingSearch' },
  ),
);

export const LeftoversSchema = Type.Object({ leftovers: Type.Array(LeftoverSchema) }, { title: 'Leftovers' });

export const LeftoversPageSchema = schemaOf<LeftoversPage>()(
  Type.Object({ leftovers: Type.Array(LeftoverSchema), next: Next }, { title: 'LeftoversPage' }),
);
