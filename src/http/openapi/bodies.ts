import Type from 'typebox';
import { CLAIM_TYPES, LONGEST_ID } from '../../model/events.js';
import { ServiceSchema } from './host-answers.js';
import { OrNull, Text, Texts, Time } from './vocabulary.js';

const Id = (description: string) => Type.Optional(Type.String({ maxLength: LONGEST_ID, description }));

const EventSchema = Type.Object(
  {
    type: Type.Enum([...CLAIM_TYPES]),
    name: Type.Optional(Text('The host. A name with no dot gets `domain`.')),
    instanceId: Id('The machine. An event needs this or `name`.'),
    addresses: Type.Optional(Texts('Its IPv4 and IPv6 addresses.')),
    time: Type.Optional(Time('When it happened. By default, when it arrived.')),
    id: Id("The sender's id for the event. One that comes again is a duplicate."),
    system: Type.Optional(Text('For a drop, the system that is finished with the machine.')),
  },
  { title: 'Event' },
);

export const EventsBody = Type.Union([EventSchema, Type.Array(EventSchema)], {
  description:
    "For a `generic` source, which also reads JSON Lines. Other sources read their sender's own format.",
});

const CHANGES = { minProperties: 1, description: 'It is merged into the pins. A null unpins its key.' };

export const PIN_BODIES = {
  meta: Type.Record(Type.String(), OrNull(Text()), CHANGES),
  services: Type.Record(
    Type.String(),
    OrNull(Type.Partial(ServiceSchema, { additionalProperties: false })),
    CHANGES,
  ),
};
