import type { ParametersOf } from '../contracts/route.js';
import type { ErrorBody } from '../http/answers/service.js';
import type { Answer, ApiRoute } from '../http/routes/index.js';
import type { SweepPlan } from '../model/ghosts.js';
import { pathOf, type UrlQuery } from './address.js';
import { storedToken } from './session.js';

export type Journal = Answer<'GET /hosts/{name}/journal'>['journal'];

/** One host's latest clean-up, or all that a source has removed since some time. */
export type RestoreTarget = { name: string } | { source: string; since: string };

type Approval = 'release' | 'retry';
type Given<Name extends ApiRoute['name']> = ParametersOf<ApiRoute, Name>;

/** A reading that hangs must not leave old figures looking live. An action takes as long as it takes. */
const READ_TIMEOUT = 15_000;

export class RequestError extends Error {
  /** `status` is 0 where no answer of sexton's came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof RequestError && statuses.includes(error.status);
}

interface CallOptions {
  token?: string | null;
  body?: object;
  /** A reading that asks the systems, and so has no time limit here. */
  isSlow?: boolean;
}

async function call<Name extends ApiRoute['name']>(
  name: Name,
  parameters?: ParametersOf<ApiRoute, Name>,
  { token = storedToken(), body, isSlow = false }: CallOptions = {},
): Promise<Answer<Name>> {
  const [method, template = ''] = name.split(' /');
  const values: UrlQuery = { ...parameters };
  const path = template
    .split('/')
    .map((part) => (part.startsWith('{') ? String(values[part.slice(1, -1)]) : part));
  const query = Object.fromEntries(Object.entries(values).filter(([key]) => !template.includes(`{${key}}`)));

  // The address is relative, so that it works under a proxy's path prefix.
  const response = await fetch(`api/v1/${pathOf(path, query)}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    cache: 'no-store',
    body: body && JSON.stringify(body),
    signal: method === 'GET' && !isSlow ? AbortSignal.timeout(READ_TIMEOUT) : null,
  }).catch(() => {
    throw new RequestError(0, 'sexton does not answer');
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer as Answer<Name>;

  const message = (answer as Partial<ErrorBody> | undefined)?.error?.message;
  if (message) throw new RequestError(response.status, message);
  throw new RequestError(0, `something in front of sexton answered with status ${response.status}`);
}

export const api = {
  whoami: (token?: string) => call('GET /whoami', {}, { token }),
  status: () => call('GET /status'),
  overview: () => call('GET /overview'),
  recentEvents: (limit: number) => call('GET /events', { limit }),
  event: (id: string) => call('GET /events/{id}', { id }),
  openWork: (query: Given<'GET /held'>) => call('GET /held', query),
  brake: (source?: string) => call('GET /brake', { source }),
  leftovers: (limit: number, after: string | null) => call('GET /leftovers', { limit, after }),
  leftoversOf: (name: string) => call('GET /hosts/{name}/leftovers', { name }),
  log: (filters: ParametersOf<ApiRoute, 'GET /log'>, limit: number, after: string | null) =>
    call('GET /log', { ...filters, newestFirst: true, limit, after }),
  search: (q: string) => call('GET /search', { q }),
  host: (name: string) => call('GET /hosts/{name}', { name }),
  journal: (name: string) => call('GET /hosts/{name}/journal', { name }),
  lastSweep: () => call('GET /sweeps/last'),
  find: (q: string) => call('GET /find', { q }, { isSlow: true }),

  approveEvent: (action: Approval, id: string, reason: string) =>
    call(`POST /events/{id}/${action}`, { id, reason }),
  discardEvent: (id: string, reason: string) =>
    call('POST /events/{id}/discard', { id, pending: true, reason }),
  approveAll: (action: Approval, order: Given<'POST /release'>) => call(`POST /${action}`, order),
  discardAll: (order: Given<'POST /discard'>) => call('POST /discard', order),
  skipHandler: (handler: string, reason: string) =>
    call('POST /handlers/{handler}/skip', { handler, reason }),
  releaseBrake: (source: string, reason: string) => call('POST /brake/release', { source, reason }),
  discardBrake: (source: string, reason: string) =>
    call('POST /brake/discard', { source, pending: true, reason }),
  resetBrake: (reason: string) => call('POST /brake/reset', { reason }),
  removeLeftovers: (name: string, reason: string) =>
    call('POST /hosts/{name}/leftovers/remove', { name, reason }),
  dismissLeftovers: (name: string, reason: string) =>
    call('POST /hosts/{name}/leftovers/dismiss', { name, reason }),
  restore: (target: RestoreTarget, order: Given<'POST /restore'>) =>
    'name' in target
      ? call('POST /hosts/{name}/restore', { ...target, ...order })
      : call('POST /restore', { ...target, ...order }),
  sweep: (force?: true) => call('POST /sweeps', { force }),
  applySweep: (plan: SweepPlan, reason: string) => call('POST /sweeps/apply', { reason }, { body: plan }),
  setPaused: (action: 'pause' | 'resume', reason: string) => call(`POST /${action}`, { reason }),
};
