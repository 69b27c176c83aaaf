import { expect, it } from 'vitest';
import { clientThrough, dnsLab, machines, removing, ZONE } from '../../support/dns-lab.js';
import { emptyReply, signed } from '../../support/dns-proxy.js';

const TYPES = ['A', 'AAAA', 'SSHFP'];
const fleet = machines(60);
const lines = fleet.map(({ line }) => line);

const typesAt = async (dns, name) => (await dns.lookUp(ZONE, name, TYPES)).sets.map(({ type }) => type);

function removeAndReadBack(dns) {
  return Promise.all(
    fleet.map(async ({ name, address }) => {
      await dns.edit(ZONE, name, [removing('A', address)]);
      return typesAt(dns, name);
    }),
  );
}

it('stops querying for types that a zone does not use, and still finds the name that has one', async () => {
  const rare = ['both A 192.0.2.1', 'both AAAA 2001:db8::1', 'six AAAA 2001:db8::6'];
  for (const [name, types] of [
    ['both', ['A', 'AAAA']],
    ['six', ['AAAA']],
  ]) {
    const { bind } = await dnsLab([...lines, ...rare]);
    let queries = 0;
    const dns = await clientThrough(bind, ({ kind, forward }) => {
      if (kind === 'query') queries++;
      return forward();
    });
    await Promise.all(fleet.map((machine) => typesAt(dns, machine.name)));

    queries = 0;
    await typesAt(dns, fleet[0].name);
    expect(queries).toBe(1);
    expect(await typesAt(dns, `${name}.${ZONE}`)).toEqual(types);
  }
});

it('reads a burst of removals back without a query for each, and sees the one name that is not empty', async () => {
  const { bind } = await dnsLab([...lines, 'web7 AAAA 2001:db8::7']);
  const queried = new Set();
  const dns = await clientThrough(bind, ({ kind, name, forward }) => {
    if (kind === 'query') queried.add(name);
    return forward();
  });

  expect(await removeAndReadBack(dns)).toEqual(fleet.map((_, n) => (n === 7 ? ['AAAA'] : [])));
  expect([...queried]).toEqual([`web7.${ZONE}`]);
});

it.each([
  ['edits', ['edit']],
  ['edits and probes alike', ['edit', 'probe']],
])('is not fooled in a burst by a server that says OK to %s', async (_, swallowed) => {
  const { bind } = await dnsLab(lines);
  const dns = await clientThrough(bind, ({ kind, bytes, forward }) =>
    swallowed.includes(kind) ? signed(emptyReply(bytes), bytes, bind.tsig) : forward(),
  );

  expect(await removeAndReadBack(dns)).toEqual(fleet.map(() => ['A']));
});

it('sends a burst of queries over TCP, and goes back to UDP where those get no proper answer', async () => {
  const { bind } = await dnsLab(lines);
  const protocols = new Set();
  let garbles = false;
  const dns = await clientThrough(bind, ({ kind, protocol, forward }) => {
    if (kind === 'query') protocols.add(protocol);
    return garbles && kind === 'query' && protocol === 'tcp' ? Buffer.alloc(12) : forward();
  });
  const readAll = async () => {
    const found = await Promise.all(fleet.map(({ name }) => dns.lookUp(ZONE, name, ['A'])));
    expect(found.map(({ sets }) => sets[0].values)).toEqual(fleet.map(({ address }) => [address]));
  };

  await readAll();
  expect([...protocols]).toEqual(['tcp']);

  garbles = true;
  await readAll();
  expect([...protocols]).toEqual(['tcp', 'udp']);
});
