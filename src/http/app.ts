import type { RequestListener } from 'node:http';
import express, { type ErrorRequestHandler, type Express } from 'express';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { api } from './api.js';
import type { Backend } from './backend.js';
import { dashboard } from './dashboard.js';
import { answerError, NotFoundError, sendJson } from './errors.js';
import { hookIn, receiveHook } from './hooks.js';

export interface Health {
  /** The handlers whose workers have stopped taking the jobs that wait for them. */
  stalledHandlers(): string[];
  /** Throws unless events can be stored. */
  assertReady(): Promise<void>;
  metrics: Registry;
}

/** Without a backend it answers for its health alone, as a process that only works should. */
export function createApp(backend: Backend | undefined, health: Health, log: Logger): RequestListener {
  const routes = createRoutes(backend, health, log);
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

export function createRoutes(backend: Backend | undefined, health: Health, log: Logger): Express {
  const app = express().disable('x-powered-by');
  if (backend) app.use('/api/v1', api(backend)).use(dashboard());

  app.get('/healthz', (_request, response) => {
    const stalled = health.stalledHandlers();
    const message = `the workers of ${stalled.join(', ')} are idle while jobs wait; restart this process`;
    if (stalled.length === 0) sendJson(response, 200, { status: 'ok' });
    else sendJson(response, 503, { error: { code: 'stalled', message } });
  });

  app.get('/readyz', async (_request, response) => {
    await health.assertReady();
    sendJson(response, 200, { status: 'ok' });
  });

  app.get('/metrics', async (_request, response) => {
    const text = await health.metrics.metrics();
    response.writeHead(200, { 'Content-Type': health.metrics.contentType }).end(text);
  });

  app.use((request) => {
    const hint = backend ? '' : '; this process has the role "worker"';
    throw new NotFoundError(`there is no route ${request.method} ${request.path}${hint}`);
  });
  const onError: ErrorRequestHandler = (error, request, response, _next) =>
    answerError(error, request, response, log);
  return app.use(onError);
}
