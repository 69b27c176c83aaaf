import { type Network, parseNetwork } from './addresses.js';
import { parseNameGlob } from './names.js';

/** Says why one of these names or addresses must not be touched, if that is so. */
export type Protection = (names: string[], addresses: string[]) => string | undefined;

type Rule = { text: string } & ({ network: Network } | { glob: RegExp });

/** Reads one entry of `protect`. What looks like an address must be one: a slip there would protect nothing. */
export function parseProtectRule(text: string, domain?: string): Rule {
  const rule = text.trim().replace(/\.$/, '');
  if (/[:/]|^[\d.]+$/.test(rule)) return { text, network: parseNetwork(rule) };
  // Host names are completed with the domain, so a short pattern must match with it as well as without.
  const globs = domain && !rule.includes('.') ? [rule, `${rule}.${domain}`] : [rule];
  return { text, glob: new RegExp(globs.map((glob) => parseNameGlob(glob).source).join('|')) };
}

export function parseProtection(texts: string[], domain?: string): Protection {
  const rules = texts.map((text) => parseProtectRule(text, domain));
  return (names, addresses) => {
    for (const rule of rules) {
      const match =
        'glob' in rule ? names.find((name) => rule.glob.test(name)) : addresses.find(rule.network);
      if (match !== undefined) return `${match} is protected by "${rule.text}"`;
    }
    return undefined;
  };
}
