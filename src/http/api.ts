import { Router } from 'express';
import { bearerCheck } from '../contracts/bearer.js';
import { UnauthorizedError } from '../contracts/source.js';
import { actionRoutes } from './action-routes.js';
import type { Backend } from './backend.js';
import { pinRoutes } from './pin-routes.js';
import { refreshRoutes } from './refresh-routes.js';
import { reportRoutes } from './report-routes.js';
import { sweepRoutes } from './sweep-routes.js';

/** Everything under /api/v1, behind the admin token. */
export function api(backend: Backend): Router {
  const { adminToken } = backend;
  const isAdmin = bearerCheck(adminToken === undefined ? [] : [adminToken]);

  function refusal(authorization: string | undefined): string {
    if (adminToken === undefined) return 'the API is off, as the config has no adminToken';
    if (/^Bearer /i.test(authorization ?? '')) return "the token is not the service's adminToken";
    return 'the API needs the adminToken, as "Authorization: Bearer"';
  }

  return Router()
    .use(({ headers: { authorization } }, _response, next) => {
      next(isAdmin(authorization) ? undefined : new UnauthorizedError(refusal(authorization)));
    })
    .use(reportRoutes(backend), actionRoutes(backend), refreshRoutes(backend), sweepRoutes(backend))
    .use(pinRoutes(backend));
}
