import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import type { RecordType } from '../../../src/systems/dns/provider.js';
import { rfc2136 } from '../../../src/systems/dns/rfc2136/index.js';
import { clientOf, dnsLab, ZONE } from '../../support/dns-lab.js';

const TYPES: RecordType[] = ['A', 'AAAA', 'PTR', 'SSHFP'];
const OK = { level: 'ok', message: expect.any(String) };

function failure(message: RegExp, fix: RegExp) {
  return { level: 'error', message: expect.stringMatching(message), fix: expect.stringMatching(fix) };
}

describe('checking the server', () => {
  it('passes with a good key', async () => {
    const { dns } = await dnsLab();
    expect(await dns.check()).toEqual([OK]);
  });

  it('names the setting to change for a bad key', async () => {
    const { bind } = await dnsLab();
    const dns = clientOf(bind, { tsig: { name: bind.tsig.name, secret: 'AAAA' } });
    expect(await dns.check()).toEqual([failure(/BADSIG/, /tsig\.secret/)]);
  });

  it('reports, rather than throws, when it is down', async () => {
    const { bind, dns } = await dnsLab();
    await bind.stop();
    expect(await dns.check()).toEqual([failure(/ECONNREFUSED/, /`server`/)]);
    expect(await dns.checkZone(ZONE, TYPES)).toEqual([failure(/ECONNREFUSED/, /`server`/)]);
  });
});

describe('checking a zone', () => {
  it('proves the right to each type and leaves the serial as it was', async () => {
    const { bind, dns } = await dnsLab();
    const soa = await bind.query(ZONE, 'SOA');
    expect(await dns.checkZone(ZONE, TYPES)).toEqual([OK, OK, OK, OK, OK, OK]);
    expect(await bind.query(ZONE, 'SOA')).toEqual(soa);
    expect(await bind.records(ZONE)).toEqual([]);
  });

  it.each(TYPES)('finds that %s is not granted', async (denied) => {
    const { dns } = await dnsLab([], { grant: TYPES.filter((type) => type !== denied) });
    const problems = (await dns.checkZone(ZONE, TYPES)).filter(({ level }) => level !== 'ok');
    expect(problems).toEqual([failure(new RegExp(`^${denied} records.*REFUSED`), /update-policy/)]);
  });

  it('finds that it is static', async () => {
    const { dns } = await dnsLab([], { staticZones: [ZONE] });
    expect(await dns.checkZone(ZONE, ['A'])).toEqual([OK, failure(/REFUSED/, /dynamic updates/), OK]);
  });

  it('only warns when it may not be transferred', async () => {
    const { dns } = await dnsLab([], { unlistedZones: [ZONE] });
    const warning = { ...failure(/cannot be swept.*REFUSED/, /allow-transfer/), level: 'warning' };
    expect(await dns.checkZone(ZONE, ['A'])).toEqual([OK, OK, warning]);
  });

  it('finds that it is not served, not an apex, or not a name', async () => {
    const { dns } = await dnsLab(['web A 192.0.2.1']);
    expect(await dns.checkZone('other.test', TYPES)).toEqual([failure(/REFUSED/, /serves the zone/)]);
    expect(await dns.checkZone(`web.${ZONE}`, TYPES)).toEqual([failure(/not a zone/, /SOA/)]);
    expect(await dns.checkZone('a b', TYPES)).toEqual([failure(/not a DNS name/, /config/)]);
  });
});

describe('the settings', () => {
  const validate = new Ajv({ validateFormats: false }).compile(rfc2136.schema);
  const accepts = (tsig: object) => validate({ server: '127.0.0.1', tsig: { name: 'k', ...tsig } });

  it('take a secret only in base64', () => {
    expect(['c2V4', 'c2U=', 'cw=='].filter((secret) => !accepts({ secret }))).toEqual([]);
    expect(['', 'c2V', 'not base64!', 'c2V4\n', '===='].filter((secret) => accepts({ secret }))).toEqual([]);
  });

  it('take only the algorithms that are supported', () => {
    expect(accepts({ secret: 'c2V4', algorithm: 'hmac-sha512' })).toBe(true);
    expect(accepts({ secret: 'c2V4', algorithm: 'gss-tsig' })).toBe(false);
  });
});
