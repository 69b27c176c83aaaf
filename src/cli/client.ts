import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { Remote } from '../config/remote.js';
import type { ErrorBody } from '../http/errors.js';
import { LINES } from '../http/request.js';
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
  /** Asks for the answer as JSON Lines, and hears of each step before it. There is then no time limit. */
  onProgress?(message: string): void;
}

/** Long enough for `release --all` over a full backlog. */
const ANSWER_TIMEOUT = 5 * MINUTE;

/** The commands' way to a running service. Not `fetch`, which gives up on a long `wait` and refuses some ports. */
export class Client {
  constructor(private readonly remote: Remote) {}

  async call<Answer>(
    method: string,
    path: string[],
    { query = {}, body, wait, onProgress }: Call = {},
  ): Promise<Answer> {
    const url = new URL(`${this.remote.url}/api/v1/${path.map(encodeURIComponent).join('/')}`);
    for (const [name, value] of Object.entries({ ...query, wait: wait && `${wait}ms` })) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }

    const timeout = ANSWER_TIMEOUT + (wait ?? 0);
    const signal = onProgress ? undefined : AbortSignal.timeout(timeout);
    let response: IncomingMessage;
    let answer: string;
    try {
      response = await this.send(method, url, { body, onProgress }, signal);
      answer = await (onProgress ? lastLineOf(response, onProgress) : text(response));
    } catch (error) {
      const cause = signal?.aborted ? `no answer within ${formatDuration(timeout)}` : messageOf(error);
      throw new Error(`cannot reach ${url.origin} (${cause}); is "sexton serve" running?`);
    }
    return read(response.statusCode ?? 0, answer, url);
  }

  private send(
    method: string,
    url: URL,
    { body, onProgress }: Call,
    signal: AbortSignal | undefined,
  ): Promise<IncomingMessage> {
    const headers = {
      Authorization: `Bearer ${this.remote.token.trim()}`,
      Accept: onProgress ? LINES : 'application/json',
      'Content-Length': body?.length ?? 0,
    };
    return new Promise((resolve, reject) => {
      const { request } = url.protocol === 'https:' ? https : http;
      request(url, { method, headers, signal }, resolve).on('error', reject).end(body);
    });
  }
}

async function lastLineOf(response: IncomingMessage, onProgress: (message: string) => void): Promise<string> {
  for await (const line of createInterface({ input: response })) {
    if (!line.startsWith('{"progress":')) return line;
    onProgress(JSON.parse(line).progress);
  }
  throw new Error('it hung up before its answer');
}

function read<Answer>(status: number, answer: string, url: URL): Answer {
  let parsed: Answer & Partial<ErrorBody>;
  try {
    parsed = JSON.parse(answer);
  } catch {
    throw new Error(`${url.origin} answered ${status} with something other than JSON; is it sexton?`);
  }
  if (status === 200 && !parsed.error) return parsed;
  throw new ApiError(
    status,
    parsed.error?.code ?? 'failed',
    parsed.error?.message ?? `the answer was ${status}`,
  );
}
