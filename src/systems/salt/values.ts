// Salt reports most failures as a 200 with a string where the value should be, so every value's type is checked.

import { isMapping } from '../../model/json.js';

export { isMapping };

export function asMapping(value: unknown, what: string): Record<string, unknown> {
  if (isMapping(value)) return value;
  throw unexpected(value, what, 'a mapping');
}

export function asStrings(value: unknown, what: string): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  throw unexpected(value, what, 'a list of strings');
}

export function asNumber(value: unknown, what: string): number {
  if (typeof value === 'number') return value;
  throw unexpected(value, what, 'a number');
}

export function asBoolean(value: unknown, what: string): boolean {
  if (typeof value === 'boolean') return value;
  throw unexpected(value, what, 'true or false');
}

/** The mapping that a wheel function returned. Its envelope's `success` can be true of a failure too. */
export function asWheelResult(value: unknown, fun: string): Record<string, unknown> {
  const data = asMapping(asMapping(value, fun).data, fun);
  const result = asMapping(data.return, fun);
  if (data.success === false) throw new Error(`Salt reported that ${fun} failed; see the master's log`);
  return result;
}

export function unexpected(value: unknown, what: string, expected: string): Error {
  return new Error(`Salt answered ${what} with ${describe(value)} instead of ${expected}`);
}

/** Says what kind of thing came without repeating it: any value or traceback may hold pillar data. */
function describe(value: unknown): string {
  if (value === undefined || value === null) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object') return 'a mapping';
  if (typeof value !== 'string') return `a ${typeof value}`;
  if (value.startsWith('\nPassed invalid arguments')) return 'a complaint about its arguments';
  if (!value.startsWith('Exception occurred')) return 'a string';
  const systemError = /\[Errno \d+\] [A-Za-z /-]+/.exec(value);
  return `an exception (${systemError?.[0] ?? "see the master's log"})`;
}
