import type { TypeCatalog } from '../../config/load.js';
import type { AnswerOf, RouteDescription } from '../../contracts/route.js';
import { hookRoutes } from '../hooks.js';
import { actingRoutes } from './acting.js';
import { decidingRoutes } from './deciding.js';
import { healthRoutes } from './health.js';
import { readingRoutes } from './reading.js';
import { retiringRoutes } from './retiring.js';

/** The API, apart from what systems and handlers add. */
export const apiRoutes = [...readingRoutes, ...retiringRoutes, ...actingRoutes, ...decidingRoutes];

export type ApiRoute = (typeof apiRoutes)[number];

/** What a route answers, as in `Answer<'GET /status'>`. */
export type Answer<Name extends ApiRoute['name']> = AnswerOf<ApiRoute, Name>;

/** All that is served, but the dashboard's files. */
export function allRoutes({ systems, handlers }: TypeCatalog): RouteDescription[] {
  const added = [...systems, ...handlers].flatMap(({ routes = [] }): RouteDescription[] => routes);
  return [...hookRoutes, ...apiRoutes, ...added, ...healthRoutes];
}
