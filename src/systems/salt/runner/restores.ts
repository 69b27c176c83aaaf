import { SetupError } from '../../setup.js';
import type { SaltApi } from '../api.js';
import * as calls from '../calls.js';
import type { WholeKey } from '../entries.js';
import { type Queues, WHOLE_BURST } from '../queues.js';
import { RightsError } from '../refusals.js';
import { asRunnerReply, INSTALL_RUNNER, outcomesIn, type RunnerLink, UPDATE_RUNNER } from './link.js';

/** The `REVISION` of sexton.py that brought public keys and `sexton.restore`. */
const FIRST_REVISION = 2;

/** The orders travel in one event, and an id's must be carried out in turn. */
const WRITES = { size: 500, concurrency: 1, ...WHOLE_BURST };
const PROBES = { size: Number.POSITIVE_INFINITY, concurrency: 1, ...WHOLE_BURST };

/** `sexton.restore`. It is called past the link, as a runner that lacks it or refuses it still does all else. */
export class Restores {
  readonly #api: SaltApi;
  readonly #link: RunnerLink;
  readonly #probe: (nothing: undefined) => Promise<{ obstacle: SetupError | undefined }>;
  readonly write: (key: WholeKey) => Promise<unknown>;

  constructor(api: SaltApi, queues: Queues, link: RunnerLink) {
    this.#api = api;
    this.#link = link;
    this.write = queues.add((keys: WholeKey[]) => this.#writeAll(keys), WRITES);
    this.#probe = queues.add(async (askers: undefined[]) => {
      const obstacle = await this.#findObstacle();
      return askers.map(() => ({ obstacle }));
    }, PROBES);
  }

  /** Why no key can be written back, if so. */
  async obstacle(): Promise<SetupError | undefined> {
    return (await this.#probe(undefined)).obstacle;
  }

  async #findObstacle(): Promise<SetupError | undefined> {
    // A function that does not exist looks like any crash, so the runner is asked for its revision.
    const reply = await this.#link.run(calls.look({ ids: [] }));
    if (!reply)
      return new SetupError('the master has no companion runner that sexton may call', INSTALL_RUNNER);
    if (Number(reply.revision ?? 1) < FIRST_REVISION) {
      return new SetupError('the companion runner is too old to read or restore public keys', UPDATE_RUNNER);
    }
    try {
      await this.#writeAll([]);
      return undefined;
    } catch (error) {
      if (error instanceof RightsError) return error;
      throw error;
    }
  }

  async #writeAll(keys: WholeKey[]): Promise<(true | Error)[]> {
    const call = calls.restore(keys);
    const [value] = await this.#api.run([call]);
    return outcomesIn(asRunnerReply(value, call.fun), 'restore', keys);
  }
}
