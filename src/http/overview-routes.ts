import { Router } from 'express';
import { inTime } from '../engine/intake.js';
import { InputError, quote } from '../model/errors.js';
import { LATEST_EVENTS_KEPT } from '../store/vitals.js';
import type { Backend } from './backend.js';
import { sendJson } from './errors.js';
import { allowOnly, parameter } from './request.js';

export const USUAL_LIMIT = 50;

/** What the dashboard opens with. */
export function overviewRoutes({ lookout }: Backend): Router {
  const router = Router();

  router.get('/overview', async (_request, response) => {
    sendJson(response, 200, await inTime(lookout.overview()));
  });

  router.get('/events', async (request, response) => {
    allowOnly(request, ['limit']);
    const limit = parameter(request, 'limit', parseLimit) ?? USUAL_LIMIT;
    sendJson(response, 200, await inTime(lookout.latestEvents(limit)));
  });

  return router;
}

function parseLimit(text: string): number {
  const limit = Number(text);
  if (Number.isInteger(limit) && limit >= 1 && limit <= LATEST_EVENTS_KEPT) return limit;
  throw new InputError(`${quote(text)} is not a number from 1 to ${LATEST_EVENTS_KEPT}`);
}
