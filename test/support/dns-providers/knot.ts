import { startKnot } from '../../../scripts/lab/knot.js';
import { rfc2136Server } from './rfc2136.js';
import type { DnsServerKind } from './server.js';

export const knot: DnsServerKind = {
  name: 'Knot',
  start: async (zones) => rfc2136Server(await startKnot({ zones })),
};
