import type { ErrorRequestHandler, Response } from 'express';
import type { Logger } from 'pino';
import { UnauthorizedError } from '../contracts/source.js';
import { InputError, LimitError } from '../model/errors.js';
import { StoreUnavailableError } from '../store/connection.js';

export class NotFoundError extends Error {
  override name = 'NotFoundError';
}

export interface ErrorBody {
  error: { code: string; message: string };
}

interface Refusal {
  status: number;
  code: string;
  headers?: Record<string, string>;
}

function refusalFor(error: unknown): Refusal | undefined {
  if (error instanceof LimitError) return { status: 413, code: 'too_large' };
  // express throws a URIError for a path that is not valid percent-encoding.
  if (error instanceof InputError || error instanceof URIError) return { status: 400, code: 'bad_request' };
  if (error instanceof NotFoundError) return { status: 404, code: 'not_found' };
  if (error instanceof UnauthorizedError) {
    return { status: 401, code: 'unauthorized', headers: { 'WWW-Authenticate': 'Bearer' } };
  }
  if (error instanceof StoreUnavailableError) {
    return { status: 503, code: 'unavailable', headers: { 'Retry-After': '5' } };
  }
  return undefined;
}

/** `res.json` spends more on charsets and ETags than the rest of a hook's answer costs. */
export function sendJson(
  response: Response,
  status: number,
  body: unknown,
  headers?: Record<string, string>,
): void {
  const text = `${JSON.stringify(body)}\n`;
  response.writeHead(status, {
    'Content-Type': 'application/json; charset=utf-8',
    'Content-Length': Buffer.byteLength(text),
    ...headers,
  });
  response.end(text);
}

export function answerErrors(log: Logger): ErrorRequestHandler {
  return (error: Error, request, response, _next) => {
    const refusal = refusalFor(error);
    const { method, path } = request;
    if (refusal) log.warn({ method, path, status: refusal.status, reason: error.message }, 'request refused');
    else log.error({ method, path, err: error }, 'request failed');

    const { status, code, headers } = refusal ?? { status: 500, code: 'internal' };
    const message = refusal ? error.message : 'sexton failed; its log has the cause';
    sendJson(response, status, { error: { code, message } } satisfies ErrorBody, headers);
  };
}
