import { expect, it, onTestFinished, vi } from 'vitest';
import { chunksOf } from '../../../src/model/lists.js';
import { ZoneQueries } from '../../../src/systems/dns/rfc2136/reader.js';
import { ZoneCopy } from '../../../src/systems/dns/rfc2136/zone-copy.js';
import { dnsLab, machines, removing, ZONE } from '../../support/dns-lab.js';

const TYPES = ['A', 'AAAA', 'SSHFP'];
const fleet = machines(1100);
const lines = fleet.map(({ line }) => line);

/** A burst that has been large enough for long enough. It goes on in the background until the test ends. */
async function inLargeBurst(more: string[], options = {}) {
  const { bind, dns } = await dnsLab([...lines, ...more], options);
  const ask = vi.spyOn(ZoneQueries.prototype, 'ask');
  const lookUp = (label: string) => dns.lookUp(ZONE, `${label}.${ZONE}`, TYPES);

  async function isQueried(label: string) {
    ask.mockClear();
    await lookUp(label);
    return ask.mock.calls.some(([name]) => name === `${label}.${ZONE}`);
  }
  const goOn = setInterval(() => void lookUp('web0').catch(() => {}), 50);
  onTestFinished(() => {
    clearInterval(goOn);
    ask.mockRestore();
  });
  const found = await Promise.all(fleet.map(({ name }) => dns.lookUp(ZONE, name, TYPES)));
  const untilCopied = () => expect.poll(() => isQueried('web1')).toBe(false);
  return { bind, dns, found, lookUp, isQueried, untilCopied };
}

const recordsOf = (...sets: [type: string, ttl: number, ...values: string[]][]) => ({
  kind: 'records',
  sets: sets.map(([type, ttl, ...values]) => ({ type, ttl, values })),
});

it('reads a name with no query of its own, with all its values and their TTLs', async () => {
  const pair = ['pair 77 A 192.0.2.2', 'pair 77 A 192.0.2.1', 'pair 88 AAAA 2001:db8::1', 'pair TXT "x"'];
  const { lookUp, isQueried, untilCopied } = await inLargeBurst(pair);
  await untilCopied();

  expect(await lookUp('pair')).toEqual(
    recordsOf(['A', 77, '192.0.2.1', '192.0.2.2'], ['AAAA', 88, '2001:db8::1']),
  );
  expect(await isQueried('pair')).toBe(false);
});

it('spells a wildcard in a value as a query does', async () => {
  const { dns, untilCopied } = await inLargeBurst(['odd 60 PTR *.apps']);
  await untilCopied();

  expect(await dns.lookUp(ZONE, `odd.${ZONE}`, ['PTR'])).toEqual(
    recordsOf(['PTR', 60, `\\042.apps.${ZONE}`]),
  );
});

it('sees what others have changed since the copy', async () => {
  const { bind, lookUp, untilCopied } = await inLargeBurst([]);
  await untilCopied();

  await bind.update(ZONE, [
    `update delete web2.${ZONE} A`,
    `update add web2.${ZONE} 60 A 192.0.2.2`,
    `update add web3.${ZONE} 60 AAAA 2001:db8::3`,
    `update delete web4.${ZONE} A`,
    `update delete web5.${ZONE} A`,
    `update add web5.${ZONE} 60 CNAME web1.${ZONE}`,
    `update add new.${ZONE} 60 A 192.0.2.9`,
  ]);

  expect(await Promise.all(['web2', 'web3', 'web4', 'web5', 'new'].map(lookUp))).toMatchObject([
    recordsOf(['A', 60, '192.0.2.2']),
    { sets: [{ type: 'A' }, { type: 'AAAA' }] },
    recordsOf(),
    { kind: 'alias', target: `web1.${ZONE}` },
    recordsOf(['A', 60, '192.0.2.9']),
  ]);
});

it('reads its own edits back from the server', async () => {
  const { dns, lookUp, isQueried, untilCopied } = await inLargeBurst([
    'pair 60 A 192.0.2.1',
    'pair 60 A 192.0.2.2',
  ]);
  await untilCopied();

  await dns.edit(ZONE, `pair.${ZONE}`, [
    { ...removing('A', '192.0.2.1'), before: ['192.0.2.1', '192.0.2.2'] },
  ]);

  expect([await lookUp('pair'), await isQueried('pair')]).toEqual([recordsOf(['A', 60, '192.0.2.2']), true]);
});

it('takes nothing from the copy that a delegation or another zone hides', async () => {
  const hidden = ['lab NS ns.lab', 'lab A 192.0.2.7', 'ns.lab A 192.0.2.8', 'web1.own A 192.0.2.9'];
  const zones = { [`own.${ZONE}`]: ['web1 A 192.0.2.10'] };
  const { lookUp, untilCopied } = await inLargeBurst(hidden, { zones });
  await untilCopied();

  expect(await Promise.all(['lab', 'ns.lab', 'web1.own'].map(lookUp))).toEqual([
    { kind: 'delegated', zone: `lab.${ZONE}` },
    { kind: 'delegated', zone: `lab.${ZONE}` },
    { kind: 'delegated', zone: `own.${ZONE}` },
  ]);
});

it('goes on with queries where the key may not transfer the zone', async () => {
  const { found, isQueried } = await inLargeBurst([], { unlistedZones: [ZONE] });

  expect(found.map(({ sets }) => sets[0].values[0])).toEqual(fleet.map(({ address }) => address));
  expect(await isQueried('web1')).toBe(true);
});

it('gives up on a zone that is far larger than the burst, and tries again once the burst has grown', async () => {
  const received: number[] = [];
  const copy = new ZoneCopy({
    isServed: async () => true,
    async *transfer() {
      const attempt = received.push(0) - 1;
      for (const some of chunksOf(machines(60_000), 1000)) {
        received[attempt] += some.length;
        yield some.map(({ name, address }) => ({ name, type: 'A', ttl: 60, value: address }));
      }
    },
  });
  const guess = () => copy.guess(`web1.${ZONE}`, ['A']);

  for (let lookUps = 0; lookUps < 3999; lookUps++) expect(await guess()).toBeUndefined();
  expect(received).toEqual([33_000]);

  await expect.poll(guess).toEqual([{ type: 'A', ttl: 60, values: ['10.0.0.1'] }]);
  expect(received).toEqual([33_000, 60_000]);
});
