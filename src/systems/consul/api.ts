import { slots } from '../../async/batch.js';
import { backoff, pause } from '../../async/waiting.js';
import { quote } from '../../model/errors.js';
import { tryPlainJson } from '../../model/json.js';
import { SECOND } from '../../model/time.js';
import { HttpClient, type HttpReply, type HttpRequest, type HttpSettings } from '../http.js';
import { RightsError, SetupError } from '../setup.js';

/** Consul closes connections past 200 from one address, and other programs may share ours. */
const MOST_REQUESTS = 16;
const BUSY = [429, 503];
const MOST_TRIES = 5;
const LONGEST_BACKOFF = 4 * SECOND;

interface ConsulApiSettings extends HttpSettings {
  token?: string;
  /** In milliseconds. */
  timeout: number;
}

export interface ConsulCall {
  method: HttpRequest['method'];
  /** With its query, and every name in it encoded. */
  path: string;
  body?: unknown;
  /** For a blocking query: how much longer than usual it may take. */
  wait?: number;
  signal?: AbortSignal;
}

export class ConsulApi {
  readonly url: string;
  private readonly http: HttpClient;
  private readonly headers: Record<string, string>;
  private readonly timeout: number;
  private readonly inTurn = slots(MOST_REQUESTS);
  private readonly closing = new AbortController();

  constructor(settings: ConsulApiSettings) {
    this.http = new HttpClient(settings);
    this.url = this.http.url;
    this.headers = settings.token === undefined ? {} : { 'x-consul-token': settings.token.trim() };
    this.timeout = settings.timeout;
  }

  /** Resolves with any status but a refusal of the token. While Consul is busy, a call waits and keeps its turn. */
  send({ method, path, body, wait = 0, signal }: ConsulCall): Promise<HttpReply> {
    const timeout = this.timeout + wait;
    const request = { method, path, headers: this.headers, body: JSON.stringify(body), timeout, signal };
    return this.inTurn(async () => {
      let reply = await this.http.send(request);
      for (let tries = 1; BUSY.includes(reply.status) && tries < MOST_TRIES; tries++) {
        await pause(backoff(tries, LONGEST_BACKOFF), this.closing.signal);
        reply = await this.http.send(request);
      }
      if (reply.status !== 403) return reply;
      if (!reply.body.includes('ACL not found')) throw tokenMayNot(describe({ method, path }));
      throw new SetupError(
        `${this.url} does not know the token`,
        'set `token` to the SecretID of an ACL token',
      );
    });
  }

  /** The body of a 200, if it is as expected. All else throws. */
  async ask<Body>(call: ConsulCall, isExpected: (body: unknown) => body is Body): Promise<Body> {
    return bodyOf(call, await this.send(call), isExpected);
  }

  close(): Promise<void> {
    this.closing.abort();
    return this.http.close();
  }
}

export function bodyOf<Body>(
  call: ConsulCall,
  reply: HttpReply,
  isExpected: (body: unknown) => body is Body,
): Body {
  if (reply.status !== 200) throw consulError(call, reply);
  const body = tryPlainJson(reply.body);
  if (isExpected(body)) return body;
  throw new Error(`the reply to ${describe(call)} is not what Consul sends`);
}

export function consulError(call: ConsulCall, { status, body }: HttpReply): Error {
  const cause = status === 429 ? 'it is over its rate limit' : quote(body.trim());
  return new Error(`Consul answered ${describe(call)} with ${status}: ${cause}`);
}

/** `what` ends the sentence "the token may not", and `rule` is the line of a policy that would allow it. */
export function tokenMayNot(what: string, rule?: string): RightsError {
  return new RightsError(
    `the Consul token may not ${what}`,
    rule
      ? `give it \`${rule}\`, with no rule that denies a part`
      : 'give it the policy in docs/systems/consul.md',
  );
}

function describe({ method, path }: ConsulCall): string {
  return `${method} ${path.split('?')[0]}`;
}
