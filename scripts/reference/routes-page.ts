import type { Route } from '../../src/http/openapi/route.js';
import { GROUPS } from '../../src/http/openapi/routes.js';
import { code, NOTICE, page, table } from './markdown.js';

export function routesPage(): string {
  return page([
    '# Routes',
    NOTICE,
    'The [API guide](api.md) has examples, errors and limits. [`openapi.json`](../schemas/openapi.json) has every parameter, body and answer.',
    ...GROUPS.flatMap(({ name, description, routes }) => [
      `## ${name}`,
      description,
      table(['Route', 'Parameters', 'Does'], routes.map(rowOf)),
    ]),
  ]);
}

function rowOf({ method, path, query = [], body, summary }: Route): string[] {
  const parameters = query.map(({ name, required }) => code(name) + (required ? ' (required)' : ''));
  return [code(`${method} ${path}`), [...parameters, ...(body ? ['a body'] : [])].join(', '), summary];
}
