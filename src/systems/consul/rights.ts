import { randomUUID } from 'node:crypto';
import { batched } from '../../async/batch.js';
import { isMapping } from '../../model/json.js';
import { type ConsulApi, RightsError } from './api.js';
import { listOf } from './objects.js';

const MOST_QUESTIONS = 64;

export interface Right {
  resource: 'node' | 'service' | 'operator';
  access: 'read' | 'write';
  /** Without one, the right is asked for over all names. */
  name?: string;
}

const areVerdicts = listOf(
  (value): value is { Allow: boolean } => isMapping(value) && typeof value.Allow === 'boolean',
);

/** To Consul's reads, what a token may not see is simply not there. So an absence counts only once this was asked. */
export class Rights {
  /** Only a rule for all names covers this one. */
  readonly #anyName = randomUUID();
  readonly has: (right: Right) => Promise<boolean>;

  constructor(api: ConsulApi) {
    this.has = batched(
      async (rights: Right[]) => {
        const body = rights.map(({ resource, access, name = this.#anyName }) => ({
          Resource: resource,
          Access: access,
          Segment: name,
        }));
        const verdicts = await api.ask(
          { method: 'POST', path: '/v1/internal/acl/authorize', body },
          areVerdicts,
        );
        return verdicts.map(({ Allow }) => Allow);
      },
      { size: MOST_QUESTIONS, concurrency: 4 },
    );
  }

  async demand(right: Right): Promise<void> {
    if (!(await this.has(right))) throw lackOf(right);
  }
}

export function lackOf({ resource, access, name }: Right): RightsError {
  if (resource === 'operator') return new RightsError('force a member to leave', `operator = "${access}"`);
  const what = name === undefined ? `every ${resource}` : `the ${resource} ${name}`;
  return new RightsError(`${access} ${what}`, `${resource}_prefix "" { policy = "${access}" }`);
}
