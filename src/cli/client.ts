import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { Remote } from '../config/remote.js';
import type { ErrorBody } from '../http/errors.js';
import { messageOf } from '../model/errors.js';
import { formatDuration, MINUTE } from '../model/time.js';

/** The service answered, and refused. */
export class ApiError extends Error {
  override name = 'ApiError';

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface Call {
  query?: Record<string, string | boolean | undefined>;
  body?: Buffer;
  /** Milliseconds to block for the result. */
  wait?: number;
}

/** Long enough for `release --all` over a full backlog. */
const ANSWER_TIMEOUT = 5 * MINUTE;

/** The commands' way to a running service. Not `fetch`, which gives up on a long `wait` and refuses some ports. */
export class Client {
  constructor(private readonly remote: Remote) {}

  async call<Answer>(method: string, path: string[], { query = {}, body, wait }: Call = {}): Promise<Answer> {
    const url = new URL(`${this.remote.url}/api/v1/${path.map(encodeURIComponent).join('/')}`);
    for (const [name, value] of Object.entries({ ...query, wait: wait && `${wait}ms` })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }

    const timeout = ANSWER_TIMEOUT + (wait ?? 0);
    const signal = AbortSignal.timeout(timeout);
    let response: IncomingMessage;
    let answer: string;
    try {
      response = await this.send(method, url, body, signal);
      answer = await text(response);
    } catch (error) {
      const cause = signal.aborted ? `no answer within ${formatDuration(timeout)}` : messageOf(error);
      throw new Error(`cannot reach ${url.origin} (${cause}); is "sexton serve" running?`);
    }
    return read(response.statusCode ?? 0, answer, url);
  }

  private send(
    method: string,
    url: URL,
    body: Buffer | undefined,
    signal: AbortSignal,
  ): Promise<IncomingMessage> {
    const headers = {
      Authorization: `Bearer ${this.remote.token.trim()}`,
      'Content-Length': body?.length ?? 0,
    };
    return new Promise((resolve, reject) => {
      const { request } = url.protocol === 'https:' ? https : http;
      request(url, { method, headers, signal }, resolve).on('error', reject).end(body);
    });
  }
}

function read<Answer>(status: number, answer: string, url: URL): Answer {
  let parsed: Answer & Partial<ErrorBody>;
  try {
    parsed = JSON.parse(answer);
  } catch {
    throw new Error(`${url.origin} answered ${status} with something other than JSON; is it sexton?`);
  }
  if (status === 200) return parsed;
  throw new ApiError(
    status,
    parsed.error?.code ?? 'failed',
    parsed.error?.message ?? `the answer was ${status}`,
  );
}
