import Type, { type TSchema } from 'typebox';
import { OPEN_STATUSES } from '../../model/results.js';

export interface Parameter {
  name: string;
  in: 'query' | 'path';
  description: string;
  required?: boolean;
  schema: TSchema;
}

export function query(name: string, description: string, schema: TSchema = Type.String()): Parameter {
  return { name, in: 'query', description, schema };
}

export function flag(name: string, description: string): Parameter {
  return query(name, description, Type.Boolean({ default: false }));
}

export function limit(description: string, usual: number, maximum: number): Parameter {
  return query('limit', description, Type.Integer({ minimum: 1, maximum, default: usual }));
}

export const wait = query(
  'wait',
  'How long to wait for the work to end, such as `30s`. It is 200 either way.',
);
export const reason = query('reason', 'Goes into the history.');
export const after = query('after', 'The `next` of the page before.');
export const since = query('since', 'A time, a day, or how long ago, such as `2h`.');
export const force = flag('force', 'Go on though over half of what is in scope would be removed.');
export const statuses = query(
  'status',
  `Some of ${OPEN_STATUSES.join(', ')}, with commas between. By default, all but pending.`,
);

const SEGMENTS: Record<string, string> = {
  name: 'A host. A name with no dot gets `domain`.',
  id: "sexton's id for an event.",
  key: "A meta key, or a service's id.",
  source: "A source's name in the config.",
};

export function parametersIn(path: string): Parameter[] {
  return Object.entries(SEGMENTS)
    .filter(([name]) => path.includes(`{${name}}`))
    .map(([name, description]) => ({ name, in: 'path', description, required: true, schema: Type.String() }));
}
