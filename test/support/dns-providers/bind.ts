import { startBind } from '../../../scripts/lab/bind.js';
import { rfc2136Server } from './rfc2136.js';
import type { DnsServerKind } from './server.js';

export const bind: DnsServerKind = {
  name: 'BIND',
  start: async (zones) =>
    rfc2136Server(await startBind({ zones: Object.fromEntries(zones.map((zone) => [zone, []])) })),
};
