import { Router } from 'express';
import { bearerCheck } from '../contracts/bearer.js';
import { UnauthorizedError } from '../contracts/source.js';
import { actionRoutes } from './action-routes.js';
import type { Backend } from './backend.js';
import { reportRoutes } from './report-routes.js';

/** Everything under /api/v1, behind the admin token. */
export function api(backend: Backend): Router {
  const { adminToken } = backend;
  const isAdmin = bearerCheck(adminToken === undefined ? [] : [adminToken]);
  const refusal =
    adminToken === undefined
      ? 'the API is off, as the config has no adminToken'
      : 'the API needs the adminToken, as "Authorization: Bearer"';

  return Router()
    .use((request, _response, next) => {
      next(isAdmin(request.headers.authorization) ? undefined : new UnauthorizedError(refusal));
    })
    .use(reportRoutes(backend), actionRoutes(backend));
}
