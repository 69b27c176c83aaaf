import type { Entry } from '../../src/contracts/custom.js';
import { shareAny } from '../../src/model/addresses.js';

/** What tells one machine from another. An empty list means unknown. */
export interface Marks {
  instanceIds: string[];
  addresses: string[];
}

/** The entry stays for a reason, or it goes: `tied` by its own value, or else for being at the name. */
export type Verdict = { stays: string } | { tied: boolean };

export function marksOf({ instanceId, addresses = [] }: Entry): Marks {
  return { instanceIds: instanceId === undefined ? [] : [instanceId], addresses };
}

/** An id outranks an address, which the next machine may have been given. Undefined where nothing can be compared. */
export function areSame(some: Marks, other: Marks): boolean | undefined {
  const kind = (['instanceIds', 'addresses'] as const).find(
    (each) => some[each].length > 0 && other[each].length > 0,
  );
  return kind && shareAny(some[kind], other[kind]);
}

export function judge(entry: Entry, dead: Marks[], holders: Marks[]): Verdict {
  const marks = marksOf(entry);
  const tied = dead.some((machine) => areSame(marks, machine));
  if (holders.some((holder) => areSame(marks, holder) || shareAny(marks.addresses, holder.addresses)))
    return { stays: 'it has the id or an address of the machine that holds the name' };
  if (holders.length > 0 && (!tied || holders.some((holder) => areSame(marks, holder) === undefined)))
    return { stays: 'it may belong to the machine that holds the name' };
  if (dead.length > 0 && dead.every((machine) => areSame(marks, machine) === false))
    return { stays: 'it gives the id or the address of another machine' };
  return { tied };
}
