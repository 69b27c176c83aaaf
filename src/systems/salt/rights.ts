import type { Call } from './calls.js';
import { isMapping } from './values.js';

/**
 * Whether the `perms` of a login grant a wheel or runner function outright, by the master's own rules.
 * A grant that depends on the arguments does not count.
 */
export function isGranted(perms: unknown[], { client, fun }: Pick<Call, 'client' | 'fun'>): boolean {
  const [module, name = ''] = fun.split('.');
  const subjects = new Map([
    [`@${client}`, fun],
    [`@${client}s`, fun],
    [`@${module}`, name],
  ]);

  return perms.some((grant) => {
    if (typeof grant === 'string') return subjects.has(grant);
    const [only, ...more] = isMapping(grant) ? Object.entries(grant) : [];
    const subject = only && more.length === 0 ? subjects.get(only[0]) : undefined;
    return subject !== undefined && [only?.[1]].flat().some((pattern) => matches(pattern, subject));
  });
}

/** Like Python's `re.match`, it is anchored at the start only. */
function matches(pattern: unknown, subject: string): boolean {
  try {
    return typeof pattern === 'string' && new RegExp(`^(?:${pattern})`).test(subject);
  } catch {
    return false;
  }
}
