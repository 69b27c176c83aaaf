import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished, vi } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { openApiDocument } from '../../src/http/openapi.js';
import { ADMIN_TOKEN, OPS_TOKEN } from '../support/config.js';

export const document = JSON.parse(JSON.stringify(openApiDocument(catalog)));

/** By route, such as `GET /healthz`. */
export const operations = new Map(
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  ),
);

/** Clients must expect new fields. Here, one that is not described is a fault. */
const closed = JSON.parse(JSON.stringify(document.components.schemas), (_, value) =>
  value?.properties ? { ...value, additionalProperties: false } : value,
);

const ajv = new Ajv2020({ formats: { 'date-time': /^\d{4}-\d\d-\d\dT[\d:.]+Z$/ }, inlineRefs: false });
for (const [name, schema] of Object.entries(closed)) ajv.addSchema(localised(schema), name);

function localised(schema: unknown) {
  return JSON.parse(JSON.stringify(schema).replaceAll('#/components/schemas/', ''));
}

export function expectToFit(schema: object, value: unknown, route: string) {
  ajv.validate(localised(schema), value);
  expect(ajv.errors, `${route}: ${JSON.stringify(value)}`).toBeNull();
}

interface Call {
  /** For the path and the query alike. */
  [parameter: string]: unknown;
  body?: unknown;
}

/** Calls a service that runs in this process, and holds each request and answer to the description. */
export function describedApi(url: string) {
  const called = new Set<string>();
  // A route that does not refuse unknown parameters reads each of its own through this, whether or not it was sent.
  const reads = vi.spyOn(URLSearchParams.prototype, 'getAll');
  onTestFinished(() => reads.mockRestore());

  function send(route: string, { body, ...parameters }: Call, token?: string) {
    const [method, template] = route.split(' ');
    const path = template.replace(/\{(\w+)\}/g, (_, name) => String(parameters[name]));
    const query = Object.entries(parameters).filter(([name]) => !template.includes(`{${name}}`));
    return fetch(`${url}${path}?${new URLSearchParams(query)}`, {
      method,
      headers: {
        authorization: `Bearer ${token ?? (path.startsWith('/hooks') ? OPS_TOKEN : ADMIN_TOKEN)}`,
        'webhook-request-origin': 'sender.example.test',
      },
      body: JSON.stringify(body),
    });
  }

  /** A route that refuses unknown parameters says which it knows. */
  async function parametersAllowed(route: string, values: Call): Promise<string[] | undefined> {
    if (!route.includes('/api/')) return undefined;
    const { error } = await (await send(route, { ...values, unheardOf: 1 })).json();
    return /is not a parameter here; there are (.*)/.exec(error?.message)?.[1].split(', ');
  }

  async function call(route: string, values: Call = {}) {
    const { parameters, requestBody, responses } = operations.get(route);
    expect(values.body !== undefined, `${route} has a body`).toBe(requestBody !== undefined);
    if (requestBody) expectToFit(requestBody.content['application/json'].schema, values.body, route);

    const allowed = await parametersAllowed(route, values);
    reads.mockClear();
    const response = await send(route, values);
    const [type] = response.headers.get('content-type').split(';');
    const answer = type === 'application/json' ? await response.json() : await response.text();
    expect(response.status, `${route}: ${JSON.stringify(answer)}`).toBe(200);
    expectToFit(responses[200].content[type].schema, answer, route);

    const served = new Set(allowed ?? reads.mock.calls.map(([name]) => name));
    const described = parameters.filter((parameter) => parameter.in === 'query').map(({ name }) => name);
    expect(served, `the parameters of ${route}`).toEqual(new Set(described));
    called.add(route);
    return answer;
  }

  return { send, call, called };
}
