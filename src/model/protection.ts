import { type Network, parseNetwork } from './addresses.js';
import { parseHostGlob } from './names.js';

/** Says why one of these names or addresses must not be touched, if that is so. */
export type Protection = (names: string[], addresses: string[]) => string | undefined;

type Rule = { text: string } & ({ network: Network } | { glob: RegExp });

/** Reads one entry of `protect`. What looks like an address must be one: a slip there would protect nothing. */
export function parseProtectRule(text: string, domain?: string): Rule {
  const rule = text.trim().replace(/\.$/, '');
  if (/[:/]|^[\d.]+$/.test(rule)) return { text, network: parseNetwork(rule) };
  return { text, glob: parseHostGlob(rule, domain) };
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
