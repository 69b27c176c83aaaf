import { formatDuration, SECOND } from '../../../model/time.js';
import type { SaltApi } from '../api.js';
import { exact } from '../calls.js';
import { asMapping, unexpected } from '../values.js';
import { ask, asTrue, MinionFailure, mapReturns, type Returns, runJob, survivors } from './jobs.js';
import { type MinionValues, valueAtKey } from './values.js';

/** How to refresh one kind of data, and how to read it back. */
interface Procedure {
  /** Blocks for about `patience` milliseconds at most. Its `true` proves nothing. */
  refresh(api: SaltApi, ids: string[], patience: number): Promise<Returns<true>>;
  /** Always a job of its own: within the refreshing job, a minion still sees what it had before. */
  read(api: SaltApi, ids: string[], keys: string[]): Promise<Returns<MinionValues>>;
}

export const REFRESH_PILLAR = 'saltutil.refresh_pillar';
/** It reads the minion's memory. `pillar.items` renders anew, and looks fresh while the minion is not. */
export const READ_PILLAR = 'pillar.item';

const LONGEST_ERROR = 1000;

const pillar: Procedure = {
  async refresh(api, ids, patience) {
    const timeout = Math.max(1, Math.ceil(patience / SECOND));
    const limit = timeout * SECOND;
    const started = performance.now();
    const returns = await runJob(api, { fun: REFRESH_PILLAR, kwarg: { wait: true, timeout } }, ids, limit);
    // A minion that gave up waiting says `true` as well. Only the clock tells.
    const mayHaveGivenUp = performance.now() - started >= limit;
    const timedOut = new MinionFailure('unproven', `the refresh timed out after ${formatDuration(limit)}`);
    return mapReturns(returns, (value) => (mayHaveGivenUp ? timedOut : asTrue(value, REFRESH_PILLAR)));
  },

  async read(api, ids, keys) {
    const returns = await ask(api, { fun: READ_PILLAR, arg: ['_errors', ...keys] }, ids);
    return mapReturns(returns, (values) => renderErrorIn(values) ?? values);
  },
};

function renderErrorIn({ _errors: errors }: MinionValues): MinionFailure | undefined {
  if (errors === '') return undefined;
  if (!Array.isArray(errors))
    return new MinionFailure('error', unexpected(errors, READ_PILLAR, '_errors').message);
  if (errors.length === 0) return undefined;
  const text = errors.join('; ').replace(/[\s\p{Cc}]+/gu, ' ');
  return new MinionFailure('error', `its pillar failed to render: ${text.slice(0, LONGEST_ERROR)}`);
}

/**
 * `refresh_grains` cannot wait, and by default starts a pillar refresh that nobody watches. So that one is
 * turned off, and a waited one follows: the minion loads its grains first, and sends them along to the master.
 */
const grains: Procedure = {
  async refresh(api, ids, patience) {
    const job = { fun: 'saltutil.refresh_grains', kwarg: { refresh_pillar: false } };
    const asked = mapReturns(await runJob(api, job, ids), (value) => asTrue(value, job.fun));
    return new Map([...asked, ...(await pillar.refresh(api, survivors(asked), patience))]);
  },

  async read(api, ids, keys) {
    const rendered = await pillar.read(api, ids, []);
    if (keys.length === 0) return rendered;
    return new Map([
      ...rendered,
      ...(await ask(api, { fun: 'grains.item', arg: keys }, survivors(rendered))),
    ]);
  },
};

const mine: Procedure = {
  async refresh(api, ids, patience) {
    return mapReturns(await runJob(api, { fun: 'mine.update' }, ids, patience), (value) =>
      value === null ? new MinionFailure('error', 'it has no mine_functions') : asTrue(value, 'mine.update'),
    );
  },

  /** Asks the minions what they should have sent, and the master what it has. */
  async read(api, ids, keys) {
    const configured = await ask(api, { fun: 'mine.valid' }, ids);
    const answering = survivors(configured);
    const names = [...configured.values()].flatMap((each) =>
      each instanceof MinionFailure ? [] : Object.keys(each),
    );
    const served = new Map<string, MinionValues>();
    for (const name of new Set(names)) served.set(name, await readMine(api, name, answering));

    return mapReturns(configured, (functions, id) => {
      const own = Object.keys(functions).map((name) => [name, served.get(name)?.[id]] as const);
      const missing = own.filter(([, value]) => value === undefined).map(([name]) => name);
      if (missing.length > 0)
        return new MinionFailure('stale', `the master's mine lacks its ${missing.join(', ')}`);
      const data = Object.fromEntries(own);
      return Object.fromEntries(keys.map((key) => [key, valueAtKey(data, key)]));
    });
  },
};

async function readMine(api: SaltApi, name: string, ids: string[]): Promise<MinionValues> {
  const kwarg = { tgt: ids.map(exact), tgt_type: 'list', fun: name };
  const [value] = await api.run([{ client: 'runner', fun: 'mine.get', kwarg }]);
  return asMapping(value, 'mine.get');
}

export const PROCEDURES = { pillar, mine, grains };

export type Refreshable = keyof typeof PROCEDURES;
