import type { RequestListener } from 'node:http';
import express, { type ErrorRequestHandler, type Express, Router } from 'express';
import type { Logger } from 'pino';
import type { Route } from '../contracts/route.js';
import { NotFoundError } from '../model/errors.js';
import { tokenCheck } from './access.js';
import type { Backend } from './backend.js';
import { dashboard } from './dashboard.js';
import { answerError } from './errors.js';
import type { LoginRecords } from './failed-logins.js';
import { hookIn, receiveHook } from './hooks.js';
import { API_PREFIX, requireAdmin, routerOf } from './router.js';
import { type Health, healthRoutes } from './routes/health.js';
import { apiRoutes } from './routes/index.js';

/** Without a backend it answers for its health alone, as a process that only works should. */
export function createApp(
  backend: Backend | undefined,
  health: Health,
  logins: LoginRecords,
  log: Logger,
): RequestListener {
  const routes = createRoutes(backend, health, logins, log);
  // Hooks go round express, which costs more a request than all the rest of intake.
  return (request, response) => {
    const source = hookIn(request);
    if (!backend || source === undefined) routes(request, response);
    else
      receiveHook(backend, source, request, response, log).catch((error) =>
        answerError(error, request, response, log),
      );
  };
}

function createRoutes(
  backend: Backend | undefined,
  health: Health,
  logins: LoginRecords,
  log: Logger,
): Express {
  const app = express().disable('x-powered-by');
  if (backend) app.use(API_PREFIX, api(backend, logins, log)).use(dashboard());
  app.use(routerOf<Health>(healthRoutes, health));

  app.use((request) => {
    const hint = backend ? '' : '; this process has the role "worker"';
    throw new NotFoundError(`there is no route ${request.method} ${request.path}${hint}`);
  });
  const onError: ErrorRequestHandler = (error, request, response, _next) =>
    answerError(error, request, response, log);
  return app.use(onError);
}

/** Everything under /api/v1. Even to learn that a route does not exist takes a token. */
function api(backend: Backend, logins: LoginRecords, log: Logger): Router {
  const identify = tokenCheck(backend.access, logins);
  let ofParts: Router | undefined;
  return Router().use(
    (request, response, next) => {
      Object.assign(response.locals, identify(request));
      // Whatever right a route declares.
      if (request.method !== 'GET' && request.method !== 'HEAD') requireAdmin(response);
      next();
    },
    routerOf<Backend>(apiRoutes, backend),
    async (request, response, next) => {
      ofParts ??= await routerOfParts(backend, log);
      ofParts(request, response, next);
    },
  );
}

/** The systems' and handlers' own routes. To know them takes loading every type, which most services never need. */
async function routerOfParts({ routedTypes, domain, note }: Backend, log: Logger): Promise<Router> {
  const router = Router();
  for (const { routes, parts } of await routedTypes()) {
    const withLog = routes.map((route) => logged(route, log));
    router.use(routerOf(withLog, { domain, parts, note }));
  }
  return router;
}

/** What a system's or a handler's own route does is no event. This says who asked for it, even while Redis is away. */
function logged<Context>(route: Route<Context>, log: Logger): Route<Context> {
  if (route.right !== 'admin') return route;
  return {
    ...route,
    handle(parameters, context, request) {
      log.info({ action: route.name, parameters, by: request.by }, 'operator action');
      return route.handle(parameters, context, request);
    },
  };
}
