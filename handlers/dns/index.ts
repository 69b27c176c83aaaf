import Type from 'typebox';
import type { HandlerType } from '../../src/contracts/handler.js';
import { parseEndpoint } from '../../src/model/addresses.js';
import { parseZoneName } from '../../src/model/names.js';
import type { DnsProvider } from '../../src/systems/dns/provider.js';
import { Cidr, DnsServer, Parsed, Section } from '../../src/toolkit/settings.js';
import { DnsHandler } from './handler.js';
import { parseNetworks } from './networks.js';
import { Zones } from './zones.js';

const ZoneName = Parsed('zone-name', parseZoneName);

const schema = Section({
  zones: Type.Array(ZoneName(), {
    minItems: 1,
    description: 'The zones that may be changed. PTRs need their reverse zones here.',
  }),
  ttl: Type.Integer({
    minimum: 0,
    maximum: 2 ** 31 - 1,
    default: 300,
    description: 'For the records that it writes, in seconds.',
  }),
  onCreate: Type.Enum(['replace', 'prune'], {
    default: 'replace',
    description:
      "`replace` points a name at exactly its holders' addresses. `prune` only removes a predecessor's.",
  }),
  networks: Type.Array(Cidr(), {
    default: [],
    description:
      'CIDRs. Only addresses in them count. None means all. Loopback, link-local and such are written only if one has nothing else, like `127.0.0.0/8`.',
  }),
  alsoRemove: Type.Array(Type.Enum(['TXT', 'DHCID']), {
    default: [],
    uniqueItems: true,
    description: "More types of record that go from a machine's name when it dies or is replaced.",
  }),
  removeLeftovers: Type.Boolean({
    default: false,
    description:
      'Remove the records that point at a dead host or serve its released address, without waiting for an operator.',
  }),
  verifyWith: Type.Array(DnsServer(), {
    default: [],
    description:
      'More servers, as `host` or `host:port`. Work stays `pending` while one differs from the primary.',
  }),
});

/** Removes a dead machine's A, AAAA, PTR and SSHFP records, and points a name at the machines that hold it. */
export const dns: HandlerType<typeof schema, DnsProvider> = {
  type: 'dns',
  description: 'Removes and writes [DNS records](../systems/dns.md).',
  schema,
  systems: ['rfc2136', 'freeipa', 'route53'],
  // A machine that one system has dropped may well be running.
  accepts: ['birth', 'retirement', 'leftovers'],
  concurrency: 512,

  create({ zones, ttl, onCreate, networks, alsoRemove, removeLeftovers, verifyWith }, provider) {
    return new DnsHandler(provider, {
      zones: new Zones(zones.map(parseZoneName)),
      ttl,
      onCreate,
      alsoRemove,
      removeLeftovers,
      ...parseNetworks(networks),
      verifyWith: verifyWith.map((server) => parseEndpoint(server, 53)),
    });
  },
};
