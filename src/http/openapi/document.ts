import { readVersion } from '../../engine/monitoring/version.js';
import { LINES } from '../request.js';
import { parametersIn } from './parameters.js';
import { API, type Route } from './route.js';
import { GROUPS } from './routes.js';
import { ErrorSchema } from './service-answers.js';

const JSON_TYPE = 'application/json';

const SECURITY_SCHEMES = {
  adminToken: { type: 'http', scheme: 'bearer' },
  readToken: { type: 'http', scheme: 'bearer' },
  sourceToken: {
    type: 'http',
    scheme: 'bearer',
    description: "A source's `token`. Each type of source has more ways.",
  },
  sourceTokenInUrl: { type: 'apiKey', in: 'query', name: 'access_token' },
  sourceSignature: {
    type: 'apiKey',
    in: 'header',
    name: 'webhook-signature',
    description: 'Standard Webhooks, with `webhook-id` and `webhook-timestamp`.',
  },
};

const ERRORS = {
  Refused: { description: 'The request was refused.', content: { [JSON_TYPE]: { schema: ErrorSchema } } },
  Failed: {
    description: 'sexton failed, or is unavailable for now.',
    headers: {
      'Retry-After': { description: 'When to send again, in seconds.', schema: { type: 'integer' } },
    },
    content: { [JSON_TYPE]: { schema: ErrorSchema } },
  },
};

const PROGRESS = {
  schema: {
    type: 'string',
    description: 'A `{progress}` line for each step, and then the answer or the error.',
  },
};

/** The OpenAPI 3.1 description of all that is served, but the dashboard's files. */
export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const { name, routes } of GROUPS) {
    for (const route of routes)
      paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route, name) };
  }

  const schemas: Record<string, unknown> = {};
  return {
    openapi: '3.1.0',
    info: {
      title: 'sexton',
      version: readVersion(),
      description: 'Removes what dead machines leave behind, and reads it back. Answers may gain fields.',
      license: { name: 'Apache-2.0', identifier: 'Apache-2.0' },
    },
    tags: GROUPS.map(({ name, description }) => ({ name, description })),
    paths: hoist(paths, schemas),
    components: { securitySchemes: SECURITY_SCHEMES, responses: hoist(ERRORS, schemas), schemas },
  };
}

function operationOf(route: Route, tag: string): object {
  const { id, path, summary, query = [], body, answer, type = JSON_TYPE, streams } = route;
  return {
    operationId: id,
    tags: [tag],
    summary,
    security: keysTo(route).map((scheme) => ({ [scheme]: [] })),
    parameters: [...parametersIn(path), ...query],
    requestBody: body && { required: true, content: { [JSON_TYPE]: { schema: body } } },
    responses: {
      200: {
        description: 'The answer.',
        content: { [type]: { schema: answer }, [LINES]: streams && PROGRESS },
      },
      '4XX': { $ref: '#/components/responses/Refused' },
      '5XX': { $ref: '#/components/responses/Failed' },
    },
  };
}

function keysTo({ method, path }: Route): (keyof typeof SECURITY_SCHEMES)[] {
  if (path.startsWith(API)) return method === 'GET' ? ['adminToken', 'readToken'] : ['adminToken'];
  if (!path.startsWith('/hooks/') || method === 'OPTIONS') return [];
  return method === 'GET' ? ['sourceToken'] : ['sourceToken', 'sourceTokenInUrl', 'sourceSignature'];
}

/** Moves each schema that has a title into `schemas`, and leaves a reference. Clients name their types by them. */
function hoist(value: unknown, schemas: Record<string, unknown>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => hoist(item, schemas));

  const copy = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, hoist(item, schemas)]));
  if (typeof copy.title !== 'string') return copy;
  schemas[copy.title] = copy;
  return { $ref: `#/components/schemas/${copy.title}` };
}
