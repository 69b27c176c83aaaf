import { describe, expect, it } from 'vitest';
import { clientThrough, dnsLab, machines, outcomeOf, ZONE } from '../../support/dns-lab.js';

const WEB = `web.${ZONE}`;
const NOTHING = { kind: 'records', sets: [] };

function holding(type: string, ...values: string[]) {
  return { kind: 'records', sets: [{ type, ttl: 300, values }] };
}

describe('looking up a name', () => {
  it('gives the sets that were asked for, each value in its one spelling', async () => {
    const { dns } = await dnsLab([
      'WEB 60 A 192.0.2.2',
      'WEB 60 A 192.0.2.1',
      'web AAAA 2001:DB8:0:0::1',
      `web SSHFP 4 2 ${'AB'.repeat(32)}`,
      'web PTR other',
    ]);
    expect(await dns.lookUp(ZONE, WEB, ['A', 'AAAA', 'SSHFP'])).toEqual({
      kind: 'records',
      sets: [
        { type: 'A', ttl: 60, values: ['192.0.2.1', '192.0.2.2'] },
        { type: 'AAAA', ttl: 300, values: ['2001:db8::1'] },
        { type: 'SSHFP', ttl: 300, values: [`4 2 ${'ab'.repeat(32)}`] },
      ],
    });
  });

  it('asks for all types at once after a name with records, and for one first after an empty name', async () => {
    const { bind } = await dnsLab(['web A 192.0.2.1']);
    const asked = [];
    const dns = await clientThrough(bind, ({ kind, name, forward }) => {
      if (kind === 'query') asked.push(name.split('.')[0]);
      return forward();
    });

    await dns.lookUp(ZONE, WEB, ['A', 'AAAA']);
    for (const name of ['none1', 'none2'])
      expect(await dns.lookUp(ZONE, `${name}.${ZONE}`, ['A', 'AAAA'])).toEqual(NOTHING);

    expect(asked).toEqual(['web', 'web', 'none1', 'none1', 'none2']);
  });

  it('finds nothing at a name that has only other types, or only children', async () => {
    const { dns } = await dnsLab(['web TXT hello', 'a.rack A 192.0.2.1']);
    expect(await dns.lookUp(ZONE, WEB, ['A', 'AAAA'])).toEqual(NOTHING);
    expect(await dns.lookUp(ZONE, `rack.${ZONE}`, ['A'])).toEqual(NOTHING);
  });

  it('asks only once about a name that does not exist', async () => {
    const { bind } = await dnsLab();
    const seen: string[] = [];
    const dns = await clientThrough(bind, ({ kind, forward }) => {
      seen.push(kind);
      return forward();
    });
    expect(await dns.lookUp(ZONE, WEB, ['A', 'AAAA', 'SSHFP'])).toEqual(NOTHING);
    expect(seen).toEqual(['query']);
  });

  it('reads a set that is too large for a datagram', async () => {
    const addresses = machines(90).map(({ address }) => address);
    const { dns } = await dnsLab(addresses.map((address) => `web A ${address}`));
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual(holding('A', ...addresses.sort()));
  });

  it('is an error in a static zone, where no answer can be proven', async () => {
    const { dns } = await dnsLab(['web A 192.0.2.1'], { staticZones: [ZONE] });
    expect(await outcomeOf(dns.lookUp(ZONE, WEB, ['A']))).toMatch(/^passing: .*dynamic updates/);
  });

  it('follows a classless reverse name into a zone with a slash', async () => {
    const [parent, child] = ['2.0.192.in-addr.arpa', '64/26.2.0.192.in-addr.arpa'];
    const { dns } = await dnsLab([], {
      zones: { [parent]: ['70 CNAME 70.64/26'], [child]: ['70 PTR WEB.Example.Test.'] },
    });
    expect(await dns.lookUp(parent, `70.${parent}`, ['PTR'])).toEqual({
      kind: 'alias',
      target: `70.${child}`,
    });
    expect(await dns.lookUp(child, `70.${child}`, ['PTR'])).toEqual(holding('PTR', WEB));
  });
});

describe('an alias', () => {
  it.each([
    ['a living name', 'db.example.test'],
    ['a name that is gone', 'gone.example.test'],
    ['another server', 'elsewhere.invalid'],
    ['a delegated name', 'a.far.example.test'],
    ['itself', WEB],
  ])('to %s is an alias, never its target’s records', async (_, target) => {
    const { dns } = await dnsLab([`web CNAME ${target}.`, 'db A 192.0.2.1', 'far NS ns.invalid.']);
    expect(await dns.lookUp(ZONE, WEB, ['A', 'AAAA'])).toEqual({ kind: 'alias', target });
  });

  it('that a DNAME makes is an alias too', async () => {
    const { dns } = await dnsLab(['old DNAME new', 'a.b.new A 192.0.2.1']);
    const lookup = await dns.lookUp(ZONE, `a.b.old.${ZONE}`, ['A']);
    expect(lookup).toEqual({ kind: 'alias', target: `a.b.new.${ZONE}` });
  });

  it('with a dot inside a label is not taken for the name that it resembles', async () => {
    const { dns } = await dnsLab(['web CNAME a\\.b']);
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual({ kind: 'alias', target: `a\\046b.${ZONE}` });
  });
});

describe('under a wildcard', () => {
  it.each(['* A 192.0.2.9', '* PTR db', '* CNAME db', '* CNAME gone'])('"%s" is no record', async (line) => {
    const { dns } = await dnsLab([line, 'db A 192.0.2.1']);
    expect(await dns.lookUp(ZONE, WEB, ['A', 'PTR'])).toEqual(NOTHING);
  });

  it('a record with the wildcard’s own value is seen, whichever is asked for first', async () => {
    const { dns } = await dnsLab(['* A 192.0.2.9', 'web A 192.0.2.9']);
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual(holding('A', '192.0.2.9'));
    expect(await dns.lookUp(ZONE, `db.${ZONE}`, ['A'])).toEqual(NOTHING);
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual(holding('A', '192.0.2.9'));
  });

  it('a thousand concurrent calls each get their own answer', async () => {
    const fleet = machines(1000).map((machine, index) => ({ ...machine, stored: index % 7 > 0 }));
    const { dns } = await dnsLab(['* A 192.0.2.9', ...fleet.filter((m) => m.stored).map((m) => m.line)]);
    const lookups = await Promise.all(fleet.map(({ name }) => dns.lookUp(ZONE, name, ['A', 'AAAA'])));
    expect(lookups).toEqual(fleet.map(({ stored, address }) => (stored ? holding('A', address) : NOTHING)));
  });
});

describe('a name that changes between query and probe', () => {
  async function changing(times: number) {
    const { bind } = await dnsLab(['web A 192.0.2.0']);
    let changes = 0;
    return clientThrough(bind, async ({ kind, forward }) => {
      if (kind === 'probe' && changes < times) {
        await bind.update(ZONE, [`update delete ${WEB} A`, `update add ${WEB} 300 A 192.0.2.${++changes}`]);
      }
      return forward();
    });
  }

  it('is read again, and not taken for a wildcard', async () => {
    const dns = await changing(1);
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual(holding('A', '192.0.2.1'));
  });

  it('is a passing error if it never settles', async () => {
    const dns = await changing(100);
    expect(await outcomeOf(dns.lookUp(ZONE, WEB, ['A']))).toMatch(/^passing: .*kept changing/);
  });
});

describe.each(['no-auth-recursive', 'yes'])('zone cuts, with minimal-responses %s', (minimal) => {
  const CHILD = `sub.${ZONE}`;
  const options = [`minimal-responses ${minimal};`];

  it('a name that is referred elsewhere is delegated, even if it has glue', async () => {
    const { dns } = await dnsLab(['sub NS ns.sub', 'ns.sub A 192.0.2.53'], { options });
    for (const name of [CHILD, `ns.${CHILD}`, `a.b.${CHILD}`]) {
      expect(await dns.lookUp(ZONE, name, ['A'])).toEqual({ kind: 'delegated', zone: CHILD });
    }
  });

  it('a name in a child zone on the same server is delegated, whatever it holds', async () => {
    const zones = { [CHILD]: ['@ A 192.0.2.1', 'web A 192.0.2.2', `alias CNAME ${WEB}.`] };
    const { dns } = await dnsLab(['web A 192.0.2.3', 'web.sub A 192.0.2.2'], { zones, options });
    for (const name of [CHILD, `web.${CHILD}`, `alias.${CHILD}`, `missing.${CHILD}`]) {
      expect(await dns.lookUp(ZONE, name, ['A'])).toEqual({ kind: 'delegated', zone: CHILD });
    }
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toEqual(holding('A', '192.0.2.3'));
  });

  it.each([
    ['unknown', 'other.test', 'web.other.test'],
    ['only a name in a zone', CHILD, `missing.${CHILD}`],
    ['only a name in a zone, with records below', CHILD, `web.${CHILD}`],
    ['only a name in a zone, with an alias below', CHILD, `alias.${CHILD}`],
    ['delegated away', `far.${ZONE}`, `web.far.${ZONE}`],
    ['above the zone that is served', 'test', WEB],
  ])('a zone that is %s is a permanent error', async (_, zone, name) => {
    const { dns } = await dnsLab(['web.sub A 192.0.2.1', 'alias.sub CNAME web', 'far NS ns.invalid.'], {
      options,
    });
    expect(await outcomeOf(dns.lookUp(zone, name, ['A']))).toMatch(/^permanent: .*zone/);
  });
});
