import Type from 'typebox';
import type { HandlerType } from '../../src/contracts/handler.js';
import { Cidr, DnsServer, Parsed, Section } from '../../src/contracts/settings.js';
import { parseEndpoint, parseNetwork } from '../../src/model/addresses.js';
import type { DnsProvider } from '../../src/systems/dns/provider.js';
import { DnsHandler } from './handler.js';
import { parseZoneName, Zones } from './zones.js';

const ZoneName = Parsed('zone-name', parseZoneName);

const schema = Section({
  zones: Type.Array(ZoneName(), { minItems: 1 }),
  ttl: Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1, default: 300 }),
  onCreate: Type.Enum(['replace', 'prune'], { default: 'replace' }),
  networks: Type.Array(Cidr(), { default: [] }),
  verifyWith: Type.Array(DnsServer(), { default: [] }),
});

/** Removes a dead machine's A, AAAA, PTR and SSHFP records, and points a name at the machines that hold it. */
export const dns: HandlerType<typeof schema, DnsProvider> = {
  type: 'dns',
  schema,
  systems: ['rfc2136', 'freeipa', 'route53'],
  actsOnBirths: true,
  // A machine that one system has dropped may well be running.
  actsOnDrops: false,
  concurrency: 512,

  create({ zones, ttl, onCreate, networks, verifyWith }, provider) {
    const tests = networks.map(parseNetwork);
    return new DnsHandler(provider, {
      zones: new Zones(zones.map(parseZoneName)),
      ttl,
      onCreate,
      counts: (address) => tests.length === 0 || tests.some((isInside) => isInside(address)),
      verifyWith: verifyWith.map((server) => parseEndpoint(server, 53)),
    });
  },
};
