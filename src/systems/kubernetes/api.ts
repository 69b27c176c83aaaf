import { readFile } from 'node:fs/promises';
import { slots } from '../../async/batch.js';
import { backoff, pause } from '../../async/waiting.js';
import { messageOf, quote } from '../../model/errors.js';
import { tryPlainJson, valueAt } from '../../model/json.js';
import { SECOND } from '../../model/time.js';
import { HttpClient, type HttpRequest, type HttpSettings } from '../http.js';
import { RightsError, SetupError } from '../setup.js';

const MOST_REQUESTS = 16;
const THROTTLED = 429;
const MOST_TRIES = 5;
const LONGEST_BACKOFF = 4 * SECOND;

export interface ApiSettings extends HttpSettings {
  token?: string;
  tokenFile?: string;
  /** In milliseconds. */
  timeout: number;
}

export interface ApiReply {
  status: number;
  /** Parsed, if it is JSON. */
  body: unknown;
}

/** One cluster's API server. */
export class KubernetesApi {
  private readonly http: HttpClient;
  private readonly inTurn = slots(MOST_REQUESTS);
  private readonly closing = new AbortController();

  constructor(private readonly settings: ApiSettings) {
    this.http = new HttpClient(settings);
  }

  get url(): string {
    return this.http.url;
  }

  /** Resolves with any status but a refusal of the account. While it is throttled, a call waits and keeps its turn. */
  send(method: HttpRequest['method'], path: string, payload?: object): Promise<ApiReply> {
    return this.inTurn(async () => {
      const headers = {
        accept: 'application/json',
        'content-type': 'application/json',
        ...(await this.authorization()),
      };
      const request = {
        method,
        path,
        headers,
        body: JSON.stringify(payload),
        timeout: this.settings.timeout,
      };
      let reply = await this.http.send(request);
      for (let tries = 1; reply.status === THROTTLED && tries < MOST_TRIES; tries++) {
        await pause(backoff(tries, LONGEST_BACKOFF), this.closing.signal);
        reply = await this.http.send(request);
      }

      const answer = { status: reply.status, body: tryPlainJson(reply.body) ?? reply.body };
      if (reply.status === 401)
        throw new SetupError(
          `${this.url} does not know the token or certificate`,
          'give sexton a current one',
        );
      if (reply.status === 403)
        throw new RightsError(
          `Kubernetes refuses: ${causeOf(answer)}`,
          'apply deploy/kubernetes/rbac.yaml, and use its account',
        );
      return answer;
    });
  }

  close(): Promise<void> {
    this.closing.abort();
    return this.http.close();
  }

  /** A pod's token is replaced while it runs, so the file is read each time. */
  private async authorization(): Promise<Record<string, string>> {
    const { tokenFile } = this.settings;
    const token = tokenFile === undefined ? this.settings.token : await readToken(tokenFile);
    return token === undefined ? {} : { authorization: `Bearer ${token.trim()}` };
  }
}

async function readToken(file: string): Promise<string> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    throw new SetupError(
      `the token cannot be read (${messageOf(error)})`,
      'outside a pod, set `url` and a `token` or `tokenFile`; in one, mount its service account',
    );
  }
}

/** `what` is a noun, such as "the listing of nodes". */
export function kubernetesError(reply: ApiReply, what: string): Error {
  return new Error(`Kubernetes answered ${what} with ${reply.status}: ${causeOf(reply)}`);
}

function causeOf({ body }: ApiReply): string {
  const message = valueAt(body, ['message']);
  if (typeof message === 'string') return message;
  // An object that was not expected may hold secrets.
  return typeof body === 'string' ? quote(body.trim()) : 'another kind of object than was asked for';
}
