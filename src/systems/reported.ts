// A machine may report anything about itself, so a value that makes no sense is passed over.

import { parseAddress, parseNetwork } from '../model/addresses.js';

/** Loopback and link-local addresses say nothing of which machine has them. */
const LOCAL_NETWORKS = ['127.0.0.0/8', '169.254.0.0/16', '::1', 'fe80::/10'].map(parseNetwork);

/** The address in its one spelling, or none. */
export function usableAddress(value: unknown): string[] {
  if (typeof value !== 'string') return [];
  try {
    const address = parseAddress(value);
    return LOCAL_NETWORKS.some((includes) => includes(address)) ? [] : [address];
  } catch {
    return [];
  }
}

/** A number too large for JSON has lost its last digits, and would name another machine. */
export function isInstanceId(value: unknown): boolean {
  return typeof value === 'string' ? /^[!-~]{1,255}$/.test(value) : Number.isSafeInteger(value);
}
