import { bind } from './bind.js';
import { knot } from './knot.js';
import type { DnsServerKind } from './server.js';

/** The contract and the scenarios run on each of these. Run one with `vitest run FILE -t NAME`. */
export const DNS_SERVERS: DnsServerKind[] = [
  bind,
  knot,
  // One line for each server.
];
