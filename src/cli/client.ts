import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { ConnectionOptions } from 'node:tls';
import type { Remote } from '../config/remote.js';
import type { ApiClient, CallOptions } from '../contracts/command.js';
import type { AnswerOf, Callable, ParametersOf } from '../contracts/route.js';
import type { ErrorBody } from '../http/answers/service.js';
import { JSON_LINES } from '../http/body.js';
import type { ApiRoute } from '../http/routes/index.js';
import { messageOf } from '../model/errors.js';
import { formatDuration, MINUTE } from '../model/time.js';
import { agentFor, protocolOf } from '../net/clients.js';
import { ProxyError } from '../net/proxy.js';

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

/** Nothing listens at the service's address. */
export class NotListeningError extends Error {}

/** Long enough for `release --all` over a full backlog. */
const ANSWER_TIMEOUT = 5 * MINUTE;

/** The commands' way to a running service. Not `fetch`, which gives up on a long `wait` and refuses some ports. */
export class ServiceClient<Routes extends Callable = ApiRoute> implements ApiClient<Routes> {
  constructor(private readonly remote: Remote) {}

  async call<Name extends Routes['name']>(
    name: Name,
    parameters?: ParametersOf<Routes, Name>,
    { body, wait, onProgress }: CallOptions = {},
  ): Promise<AnswerOf<Routes, Name>> {
    const [method = '', path = ''] = name.split(' ');
    const url = urlOf(`${this.remote.url}/api/v1`, path, { wait: wait && `${wait}ms`, ...parameters });
    const timeout = ANSWER_TIMEOUT + (wait ?? 0);
    const signal = onProgress ? undefined : AbortSignal.timeout(timeout);
    let response: IncomingMessage;
    let answer: string;
    try {
      response = await this.send(method, url, { body, onProgress }, signal);
      answer = await (onProgress ? lastLineOf(response, onProgress) : text(response));
    } catch (error) {
      if (error instanceof ProxyError) throw new Error(`cannot reach ${url.origin}: ${error.message}`);
      const cause = signal?.aborted ? `no answer within ${formatDuration(timeout)}` : messageOf(error).trim();
      const Failure = (error as NodeJS.ErrnoException).code === 'ECONNREFUSED' ? NotListeningError : Error;
      throw new Failure(`cannot reach ${url.origin} (${cause}); ${adviceOn(error, this.remote)}`);
    }
    return read(response.statusCode ?? 0, answer, url);
  }

  private send(
    method: string,
    url: URL,
    { body, onProgress }: CallOptions,
    signal: AbortSignal | undefined,
  ): Promise<IncomingMessage> {
    const headers = {
      Authorization: `Bearer ${this.remote.token.trim()}`,
      Accept: onProgress ? JSON_LINES : 'application/json',
      'Content-Length': body?.length ?? 0,
    };
    return new Promise((resolve, reject) => {
      const { request } = url.protocol === 'https:' ? https : http;
      const agent = this.remote.isLocal ? undefined : agentFor(protocolOf(url.href));
      request(url, { method, headers, signal, agent, ...trustIn(this.remote) }, resolve)
        .on('error', reject)
        .end(body);
    });
  }
}

/** The parameters that the path does not name go into the query. */
function urlOf(base: string, path: string, parameters: Record<string, unknown>): URL {
  const url = new URL(
    base + path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(parameters[name]))),
  );
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== null && !path.includes(`{${name}}`))
      url.searchParams.set(name, String(value));
  }
  return url;
}

function trustIn({ ca, certificate }: Remote): ConnectionOptions {
  if (!certificate) return { ca };
  // The address in `listen` is seldom among a certificate's names, and its authority is not in the config.
  return {
    ca: certificate.toString(),
    allowPartialTrustChain: true,
    checkServerIdentity: (_host, shown) =>
      shown.raw.equals(certificate.raw) ? undefined : new Error('it shows another certificate than tls.cert'),
  };
}

function adviceOn(error: unknown, { url, certificate }: Remote): string {
  const { code = '' } = error as NodeJS.ErrnoException;
  if (code === 'CERT_HAS_EXPIRED') return 'renew it, and reload sexton';
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'SEXTON_URL must use a name that the certificate has';
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return certificate
      ? 'reload sexton if tls.cert has changed'
      : "SEXTON_CA names a private authority's PEM file";
  if (code === 'EPROTO') return 'does it serve plain HTTP?';
  if (code === 'ECONNRESET' && url.startsWith('http:')) return 'is "sexton serve" running, and without TLS?';
  return 'is "sexton serve" running?';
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
