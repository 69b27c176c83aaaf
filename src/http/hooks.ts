import type { RequestHandler } from 'express';
import type { Acknowledgement } from '../engine/intake.js';
import { quote } from '../model/errors.js';
import { type Backend, settled } from './backend.js';
import { NotFoundError, sendJson } from './errors.js';
import { readBody, waitOf } from './request.js';

export interface HookAnswer {
  events: Acknowledgement[];
  ignored: number;
}

/** Verify, translate, store, and only then answer. */
export function receiveHook(backend: Backend): RequestHandler<{ source: string }> {
  return async (request, response) => {
    const origin = backend.sources.get(request.params.source);
    if (!origin) throw new NotFoundError(`there is no source named ${quote(request.params.source)}`);
    const delivery = { headers: request.headers, body: () => readBody(request), now: backend.now() };
    const { announcements, ignored } = await origin.source.receive(delivery);
    const wait = waitOf(request);

    const stored = await backend.intake.accept(origin, announcements);
    sendJson(response, 200, {
      events: await settled(backend, request, stored, wait),
      ignored,
    } satisfies HookAnswer);
  };
}
