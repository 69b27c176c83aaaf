import { describe, expect, it, onTestFinished } from 'vitest';
import { type KnotOptions, startKnot } from '../../../scripts/lab/knot.js';
import { catalog } from '../../../src/app/catalog.js';
import { checkUp } from '../../../src/app/check.js';
import { loadConfig } from '../../../src/config/load.js';
import { scratchFolder, writeConfig } from '../../support/config.js';
import { adding, clientOf, outcomeOf, ZONE } from '../../support/dns-lab.js';

async function knotWith(options: Partial<KnotOptions> = {}) {
  const knot = await startKnot({ zones: [ZONE], ...options });
  onTestFinished(() => knot.destroy());
  return knot;
}

/** What `sexton check` finds wrong with the server and the handler, a line each. */
async function problemsOf({ server, tsig }, zones = [ZONE]) {
  const path = writeConfig(scratchFolder(), {
    systems: { knot: { type: 'rfc2136', server, tsig } },
    handlers: { dns: { type: 'dns', system: 'knot', zones } },
  });
  const sections = await checkUp(loadConfig(path, catalog));
  expect(sections.map(({ subject }) => subject)).toContain('handler dns');
  return sections
    .filter(({ subject }) => subject !== 'config')
    .flatMap(({ findings }) => findings)
    .filter(({ level }) => level !== 'ok')
    .map(({ level, message, fix }) => `${level}: ${message}; ${fix}`);
}

describe('sexton check on Knot', () => {
  it('passes with the documented ACL, and leaves the serial as it was', async () => {
    const zones = [ZONE, '2.0.192.in-addr.arpa'];
    const knot = await knotWith({ zones, grant: ['A', 'AAAA', 'PTR', 'SSHFP'] });

    expect(await problemsOf(knot, zones)).toEqual([]);
    expect(await Promise.all(zones.map(knot.serial))).toEqual(['1', '1']);
  });

  it('blames the ACL, not the key, for just what the ACL denies', async () => {
    const knot = await knotWith({ actions: ['update'], grant: ['A', 'AAAA'] });

    expect(await problemsOf(knot)).toEqual([
      expect.stringMatching(/^error: SSHFP records in example.test cannot be changed: .*acl/),
      expect.stringMatching(
        /^warning: example.test cannot be swept, nor searched for records that point at a dead host: .*acl/,
      ),
    ]);
  });

  it('names a wrong secret, an unknown key and a zone that is not served', async () => {
    const knot = await knotWith();
    const withKey = (changes: object) => problemsOf({ ...knot, tsig: { ...knot.tsig, ...changes } });

    expect(await withKey({ secret: 'AAAA' })).toEqual([expect.stringMatching(/BADSIG.*tsig\.secret/)]);
    expect(await withKey({ name: 'other' })).toEqual([expect.stringMatching(/BADKEY.*tsig\.name/)]);
    expect(await problemsOf(knot, ['other.test'])).toEqual([
      expect.stringMatching(/other\.test.*serves that zone/),
    ]);
  });
});

describe('an update on Knot', () => {
  it('fails alone when the ACL denies it, whatever shared its message', async () => {
    const knot = await knotWith({ grant: ['A'] });
    const dns = clientOf(knot);
    const edits = [adding('A', '192.0.2.1'), adding('AAAA', '2001:db8::2'), adding('A', '192.0.2.3')];

    const outcomes = edits.map((edit, n) => outcomeOf(dns.edit(ZONE, `web${n + 1}.${ZONE}`, [edit])));

    expect(await Promise.all(outcomes)).toEqual(['ok', expect.stringMatching(/^permanent: .*acl/), 'ok']);
    expect(await knot.recordsWithTtl(ZONE)).toEqual([
      `web1.${ZONE} 300 A 192.0.2.1`,
      `web3.${ZONE} 300 A 192.0.2.3`,
    ]);
  });

  it('still blames a key that the server lacks', async () => {
    const knot = await knotWith();
    const dns = clientOf(knot, { tsig: { name: 'other', secret: knot.tsig.secret } });

    await expect(dns.edit(ZONE, `web1.${ZONE}`, [adding('A', '192.0.2.1')])).rejects.toThrow('BADKEY');
  });
});
