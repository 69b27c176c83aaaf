import { PermanentError } from '../../contracts/faults.js';
import { quote } from '../../model/errors.js';

/** One command, in the form that salt-api calls a lowstate. */
export interface Call {
  client: 'wheel' | 'runner' | 'local';
  fun: string;
  [argument: string]: unknown;
}

/** Since Salt 3008 these banks hold one key for each minion. Before, each minion had a bank under `minions`. */
export const SHARED_BANKS = ['grains', 'pillar', 'mine'] as const;
export type SharedBank = (typeof SHARED_BANKS)[number];

/** Seconds that the master waits for an answer, and then for word that the job is still running. */
export const PING_WAITS = { timeout: 2, gather_job_timeout: 1 };

const PLAIN_ID = /^[A-Za-z0-9][A-Za-z0-9._-]{0,254}$/;

/**
 * Salt reads an id as a glob, a list or a path, depending on the call: an empty one flushes every minion's cache.
 * So every id enters a call through here.
 */
export function exact(id: string): string {
  if (typeof id === 'string' && PLAIN_ID.test(id)) return id;
  throw new PermanentError(
    `${quote(id)} is not safe as a minion id: it must start with a letter or a digit, ` +
      'and hold only those, ".", "-" and "_"',
  );
}

export function finger(ids: string[]): Call {
  return { client: 'wheel', fun: 'key.finger', match: ids.map(exact).join(',') };
}

export function ping(ids: string[]): Call {
  return { client: 'local', fun: 'test.ping', tgt: ids.map(exact), tgt_type: 'list', ...PING_WAITS };
}

export function listBank(bank: 'minions' | SharedBank): Call {
  return runner('cache.list', { bank });
}

export function listMinion(id: string): Call {
  return runner('cache.list', { bank: `minions/${exact(id)}` });
}

export function flushMinion(id: string): Call {
  return runner('cache.flush', { bank: `minions/${exact(id)}` });
}

export function flushShared(bank: SharedBank, id: string): Call {
  return runner('cache.flush', { bank, key: exact(id) });
}

export function fetchData(id: string): Call {
  return runner('cache.fetch', { bank: `minions/${exact(id)}`, key: 'data' });
}

export function fetchGrains(id: string): Call {
  return runner('cache.fetch', { bank: 'grains', key: exact(id) });
}

/** Arguments go in `kwarg`, because Salt parses those in `arg` as YAML and the id 007 becomes a number. */
function runner(fun: string, kwarg: Record<string, string>): Call {
  return { client: 'runner', fun, kwarg };
}
