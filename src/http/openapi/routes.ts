import Type from 'typebox';
import { ACTING, PINS } from './acting-routes.js';
import { EventsBody } from './bodies.js';
import { HookReceiptSchema } from './event-answers.js';
import { wait } from './parameters.js';
import { READING } from './reading-routes.js';
import type { Route } from './route.js';
import { OkSchema } from './service-answers.js';

const HOOK = '/hooks/{source}';

const HOOKS: Route[] = [
  {
    id: 'sendEvents',
    method: 'POST',
    path: HOOK,
    summary: 'Stores every event of the body, or none.',
    query: [wait],
    body: EventsBody,
    answer: HookReceiptSchema,
  },
  {
    id: 'pingHook',
    method: 'GET',
    path: HOOK,
    summary: "Answers the health check of Chef's data collector.",
    answer: OkSchema,
  },
  {
    id: 'greetHook',
    method: 'OPTIONS',
    path: HOOK,
    summary: 'Answers the CloudEvents handshake, for `generic` and `azure`.',
    answer: OkSchema,
  },
];

const HEALTH: Route[] = [
  {
    id: 'getLiveness',
    method: 'GET',
    path: '/healthz',
    summary: 'Is 200 while the process is alive, and its workers take the jobs that wait for them.',
    answer: OkSchema,
  },
  {
    id: 'getReadiness',
    method: 'GET',
    path: '/readyz',
    summary: 'Is 200 while events can be stored.',
    answer: OkSchema,
  },
  {
    id: 'getMetrics',
    method: 'GET',
    path: '/metrics',
    summary: "The metrics, in Prometheus's text format.",
    answer: Type.String(),
    type: 'text/plain',
  },
];

export const GROUPS = [
  { name: 'Hooks', description: "They take their source's token or signature.", routes: HOOKS },
  { name: 'Reading', description: 'They take `adminToken` or `readToken`.', routes: READING },
  { name: 'Acting', description: 'They take `adminToken`.', routes: ACTING },
  { name: 'Pins', description: 'They take `adminToken`, or `readToken` for a GET.', routes: PINS },
  {
    name: 'Health',
    description: 'They need no token, and are all that `--role worker` serves.',
    routes: HEALTH,
  },
];
