import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Acknowledgement } from '../engine/intake.js';
import { quote } from '../model/errors.js';
import { type Backend, settled } from './backend.js';
import { NotFoundError, sendJson } from './errors.js';
import { readBody, waitOf } from './request.js';

export interface HookAnswer {
  events: Acknowledgement[];
  ignored: number;
}

const HOOK_PATH = /^\/hooks\/([^/?]+)\/?(?:\?|$)/;

/** The name of the source that a request is for, if it is a hook. */
export function hookIn({ method, url = '' }: IncomingMessage): string | undefined {
  return method === 'POST' ? HOOK_PATH.exec(url)?.[1] : undefined;
}

/** Verify, translate, store, and only then answer. */
export async function receiveHook(
  backend: Backend,
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const origin = backend.sources.get(name);
  if (!origin?.source.receive) throw new NotFoundError(`there is no webhook source named ${quote(name)}`);
  const delivery = { headers: request.headers, body: () => readBody(request), now: backend.now() };
  const { announcements, ignored } = await origin.source.receive(delivery);
  const wait = waitOf(request);

  const stored = await backend.intake.accept(origin, announcements);
  const events = await settled(backend, request, stored, wait);
  sendJson(response, 200, {
    events,
    ignored: ignored + announcements.length - stored.length,
  } satisfies HookAnswer);
}
