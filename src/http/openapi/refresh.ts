import Type from 'typebox';
import { PROCEDURES } from '../../systems/salt/refresh/procedures.js';
import type { MinionResult, RefreshReport } from '../../systems/salt/refresh/results.js';
import { OrNull, schemaOf, Text, Texts } from './vocabulary.js';

const Expected = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);

export const RefreshRequestSchema = Type.Object(
  {
    targets: Type.Union([Texts(), Text()], { description: 'Globs of minion ids.' }),
    system: Type.Optional(Text('Which master, where the config has several.')),
    what: Type.Optional(Type.Enum(Object.keys(PROCEDURES), { default: 'pillar' })),
    expect: Type.Optional(
      Type.Union([Type.Record(Type.String(), Expected), Texts()], {
        description: 'What each minion must then have, as an object or a list of `KEY=VALUE`.',
      }),
    ),
    timeout: Type.Optional(
      Type.Union([Text(), Type.Number()], { description: 'For all of it: `2m` by default.' }),
    ),
  },
  { title: 'RefreshRequest', additionalProperties: false },
);

const MinionSchema = schemaOf<MinionResult>()(
  Type.Object({
    id: Text(),
    status: Type.Enum(['refreshed', 'silent', 'error', 'unproven', 'stale', 'not-attempted']),
    reason: OrNull(Text()),
  }),
);

export const RefreshReportSchema = schemaOf<RefreshReport>()(
  Type.Object(
    { status: Type.Enum(['done', 'failed']), reason: OrNull(Text()), minions: Type.Array(MinionSchema) },
    { title: 'RefreshReport' },
  ),
);
