import { batched } from '../../async/batch.js';
import { LimitError } from '../../model/errors.js';
import { isMapping, tryPlainJson, valueAt } from '../../model/json.js';
import { bodyOf, type ConsulApi, type ConsulCall, consulError, tokenMayNot } from './api.js';
import { type CatalogNode, type CatalogService, type Check, listOf } from './objects.js';

/** Consul's own limit. Later releases allow 128. */
export const MOST_OPERATIONS = 64;

type Verb = 'get' | 'set' | 'cas' | 'delete' | 'delete-cas';

/** Only `get` honours a node's `ID`. A `cas` with a `ModifyIndex` of 0 only creates. */
export type TxnOperation =
  | { Node: { Verb: Verb; Node: Partial<CatalogNode> } }
  | { Service: { Verb: Verb; Node: string; Service: Partial<CatalogService> } }
  | { Check: { Verb: Verb; Check: Partial<Check> } };

/** Unless it is `applied`, nothing was written: a `get` found nothing, or an index was not the present one. */
export type TxnOutcome = 'applied' | 'missing' | 'stale';

interface TxnError {
  OpIndex: number;
  What: string;
}

/** The operations of one caller, which take effect together or not at all. */
interface Part {
  operations: TxnOperation[];
  outcome?: TxnOutcome | Error;
}

const areTxnErrors = listOf(
  (value): value is TxnError =>
    isMapping(value) && typeof value.OpIndex === 'number' && typeof value.What === 'string',
);

/** Concurrent callers share a transaction. If Consul objects to one of them, it is sent again without that one. */
export function transactor(api: ConsulApi): (operations: TxnOperation[]) => Promise<TxnOutcome> {
  async function settle(parts: Part[]): Promise<void> {
    const owners = parts.flatMap((part) => part.operations.map(() => part));
    const call: ConsulCall = {
      method: 'PUT',
      path: '/v1/txn',
      body: parts.flatMap(({ operations }) => operations),
    };
    const reply = await api.send(call);

    // Too large, or unreadable. Consul does not say whose fault that is.
    if ([400, 413].includes(reply.status) && parts.length > 1) {
      await Promise.all(parts.map((part) => settleOrFail([part])));
    } else if (reply.status === 409) {
      const errors = valueAt(tryPlainJson(reply.body), ['Errors']);
      for (const { OpIndex, What } of areTxnErrors(errors) ? errors : []) {
        const owner = owners[OpIndex];
        if (owner) owner.outcome ??= outcomeOf(What);
      }
      const others = parts.filter(({ outcome }) => outcome === undefined);
      if (others.length === parts.length) throw consulError(call, reply);
      if (others.length > 0) await settle(others);
    } else {
      bodyOf(call, reply, isMapping);
      for (const part of parts) part.outcome = 'applied';
    }
  }

  async function settleOrFail(parts: Part[]): Promise<void> {
    await settle(parts).catch((error: Error) => {
      for (const part of parts) part.outcome ??= error;
    });
  }

  const transact = batched<TxnOperation[], TxnOutcome>(
    async (calls) => {
      const parts = calls.map((operations): Part => ({ operations }));
      await Promise.all(packed(parts).map(settleOrFail));
      return parts.map(({ outcome }) => outcome ?? new Error('the transaction was not sent'));
    },
    { size: MOST_OPERATIONS, concurrency: 4 },
  );

  return async (operations) => {
    if (operations.length > MOST_OPERATIONS)
      throw new LimitError(`a Consul transaction takes at most ${MOST_OPERATIONS} operations`);
    return operations.length > 0 ? transact(operations) : 'applied';
  };
}

/** All of these come as a 409. */
function outcomeOf(message: string): TxnOutcome | Error {
  if (message.includes('Permission denied')) return tokenMayNot('make this change to the catalog');
  if (message.endsWith('index is stale')) return 'stale';
  if (message.endsWith("doesn't exist")) return 'missing';
  return new Error(`Consul refused the transaction: ${message}`);
}

function packed(parts: Part[]): Part[][] {
  const transactions: Part[][] = [];
  let room = 0;
  for (const part of parts) {
    if (part.operations.length > room) {
      transactions.push([]);
      room = MOST_OPERATIONS;
    }
    transactions.at(-1)?.push(part);
    room -= part.operations.length;
  }
  return transactions;
}
