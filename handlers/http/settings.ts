import Type, { type Static } from 'typebox';
import { Field, NextSetting } from '../../src/systems/inventory/settings.js';
import { HeaderValue, Parsed, Path, Period, Secret, Section } from '../../src/toolkit/settings.js';
import { parseUrlTemplate, type Template } from './template.js';

const UrlTemplate = Parsed('url-template', parseUrlTemplate);

const Headers = (description: string) =>
  Type.Optional(
    Type.Record(Type.String(), HeaderValue(), {
      description: `${description} Their secrets stay out of logs.`,
    }),
  );

const Status = (options: { description: string; default?: number }) =>
  Type.Integer({ minimum: 200, maximum: 599, ...options });

const Contains = Type.Optional(Field('Text that its body must hold.'));

const Reply = (description: string) =>
  Section({ status: Status({ description: 'Its status.' }), contains: Contains }, { description });

type Method = Template['method'];

/** Some APIs take a search as a POST. */
const READING: Method[] = ['GET', 'POST'];
const WRITING: Method[] = ['DELETE', 'POST', 'PUT', 'PATCH', 'GET'];

const requestKeys = (methods: Method[], usual: Method, placeholders: string) => ({
  method: Type.Enum(methods, { default: usual, description: 'The HTTP method.' }),
  url: UrlTemplate({ description: `Where to send it. ${placeholders}` }),
  headers: Headers('Headers for this request alone.'),
  body: Type.Optional(
    Type.Unknown({
      description:
        'A mapping to send as JSON. Its numbers become text; to keep them, write the whole body as JSON in quotes.',
    }),
  ),
});

const NO_PLACEHOLDERS = 'It takes no placeholders.';

const Fields = Section(
  {
    name: Type.Optional(Field('Where the host name is. By default, `name`.')),
    id: Type.Optional(Field('Where the value is that tells it from any other entry. By default, `id`.')),
    instanceId: Type.Optional(
      Field('Where the instance id is, if it is the one that your sources announce.'),
    ),
    addresses: Type.Optional(
      Type.Array(Field('Where addresses are.'), {
        description: 'Where the addresses are. By default, under the usual keys.',
      }),
    ),
  },
  { description: 'Dotted paths into each entry.' },
);

const Find = Section(
  {
    ...requestKeys(
      READING,
      'GET',
      '`{{name}}` is the host, in lower case: once in full, and once without `domain`.',
    ),
    select: Field(
      'The dotted path to the entry or the list of entries, or `.` for the whole reply. An empty list there means absent.',
    ),
    fields: Type.Optional(Fields),
    next: NextSetting,
    absent: Type.Optional(Reply('Another reply that means absent, such as a 404. It needs `rights.read`.')),
  },
  { description: "The request that gives the entries under a host's name." },
);

const Remove = Section(
  {
    ...requestKeys(WRITING, 'DELETE', '`{{name}}`, `{{id}}` and `{{entry.PATH}}` are values of the entry.'),
    only: Type.Optional(
      Type.Record(Type.String(), Type.String(), {
        description:
          'Dotted paths into an entry, and the values that they must have. Any other entry is a leftover.',
      }),
    ),
    permanent: Type.Optional(
      Reply('A refusal that trying again cannot mend, so that the work fails at once.'),
    ),
  },
  { description: 'The request that removes one entry.' },
);

const List = Section(
  {
    ...requestKeys(READING, 'GET', NO_PLACEHOLDERS),
    select: Type.Optional(Field('The dotted path to the list of entries. By default, as in `find`.')),
    next: NextSetting,
  },
  {
    description: 'The request that gives every entry, for the sweep. It is read with the `fields` of `find`.',
  },
);

const Proof = (methods: Method[], description: string) =>
  Section(
    {
      ...requestKeys(methods, 'GET', NO_PLACEHOLDERS),
      status: Status({ default: 200, description: 'The status of the reply that proves the right.' }),
      contains: Contains,
    },
    { description },
  );

export const schema = Section({
  find: Find,
  remove: Remove,
  list: Type.Optional(List),
  rights: Type.Optional(
    Section(
      {
        read: Type.Optional(Proof(READING, 'It proves the right to read, whenever `find` gives nothing.')),
        remove: Type.Optional(Proof(WRITING, 'It proves the right to remove, for `sexton check`.')),
      },
      { description: 'Requests that change nothing, and get another reply if a right is missing.' },
    ),
  ),
  removesByValue: Type.Optional(
    Type.Boolean({
      description:
        'Promises that `remove` takes only the one entry, so it may run while a successor has the name. By default, whether it picks the entry by `{{id}}`.',
    }),
  ),
  severalPerMachine: Type.Optional(
    Type.Boolean({
      description:
        'One machine may have several entries. Otherwise two that share no instance id or address are taken for two machines.',
    }),
  ),
  headers: Headers('Headers for every request.'),
  username: Type.Optional(Field('For Basic authentication.')),
  password: Type.Optional(Secret({ description: 'For Basic authentication.' })),
  ca: Type.Optional(Path({ description: "A PEM file of the authority behind the server's certificate." })),
  timeout: Period({ default: '30s', description: 'How long one request may take.' }),
  concurrency: Type.Integer({
    minimum: 1,
    maximum: 1024,
    default: 8,
    description: 'How many hosts each process works on at once.',
  }),
});

export type Settings = Static<typeof schema>;
export type FieldSettings = Static<typeof Fields>;
export type ReplySettings = Static<ReturnType<typeof Reply>>;

/** Every request that is declared, by its key in the config. */
export function templatesOf({ find, remove, list, rights }: Settings): [key: string, Template][] {
  const all = { find, remove, list, 'rights.read': rights?.read, 'rights.remove': rights?.remove };
  return Object.entries(all).flatMap(([key, template]) => (template ? [[key, template]] : []));
}
