import { isMapping } from '../../model/json.js';
import { SetupError } from '../setup.js';
import { Failure, NOT_FOUND, oddReply } from './faults.js';

/** What one command gave. */
export type Outcome = Record<string, unknown> | Failure;

/** A directory entry: attributes in lower case, most of them lists. */
export type Attributes = Record<string, unknown>;

/** Lifts the limits of 100 entries and 2 s, which leaves those of the directory server. */
export const UNLIMITED = { sizelimit: 0, timelimit: 0 };

export function resultOf(outcome: Outcome | undefined): Record<string, unknown> {
  if (outcome instanceof Failure) throw outcome.toError();
  if (!outcome) throw oddReply('a command has no result');
  return outcome;
}

export function hasCode(outcome: Outcome | undefined, ...codes: number[]): boolean {
  return outcome instanceof Failure && codes.includes(outcome.code);
}

/** Of a `*_show`. Undefined may also mean that the entry's parent is missing. */
export function entryIn(outcome: Outcome | undefined): Attributes | undefined {
  if (hasCode(outcome, NOT_FOUND)) return undefined;
  const { result } = resultOf(outcome);
  if (!isMapping(result)) throw oddReply('an entry is missing');
  return result;
}

/** Of a `*_find`. There is no paging, and what is left out would pass for absent. */
export function entriesIn(outcome: Outcome | undefined, what: string): Attributes[] {
  const { result, truncated } = resultOf(outcome);
  if (truncated === true) {
    const fix = "raise the directory server's size, look-through or time limit for the account";
    throw new SetupError(`FreeIPA truncated the list of ${what}`, fix);
  }
  if (truncated !== false || !Array.isArray(result) || !result.every(isMapping))
    throw oddReply(`the list of ${what}`);
  return result;
}

/** An attribute's values as text. Names and times come wrapped. */
export function textsOf(entry: Attributes, attribute: string): string[] {
  return [entry[attribute] ?? []].flat().map((value: unknown) => {
    const bare = isMapping(value) ? (value.__dns_name__ ?? value.__datetime__) : value;
    if (bare === undefined || typeof bare === 'object') throw oddReply(`a value of ${attribute}`);
    return String(bare);
  });
}

export function requiredText(entry: Attributes, attribute: string): string {
  const [text] = textsOf(entry, attribute);
  if (text === undefined) throw oddReply(`an entry has no ${attribute}`);
  return text;
}

/** For `batched`, where one item's error must not fail the others. */
export function orError<T>(work: () => T): T | Error {
  try {
    return work();
  } catch (error) {
    return error instanceof Error ? error : new Error(String(error));
  }
}
