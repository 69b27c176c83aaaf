import { expect, it, onTestFinished, vi } from 'vitest';
import { chunksOf } from '../../../src/model/lists.js';
import { ZoneQueries } from '../../../src/systems/dns/rfc2136/queries.js';
import { ZoneCopy } from '../../../src/systems/dns/rfc2136/zone-copy.js';
import { dnsLab, machines, removing, ZONE } from '../../support/dns-lab.js';

const TYPES = ['PTR'];
const fleet = machines(1100);
const lines = fleet.map(({ name }) => `${name}. PTR ${name}.`);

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

const PAIR = ['pair 77 PTR b.test.', 'pair 77 PTR a.test.', 'pair TXT "x"'];

it('reads PTRs with no query of their own, with all their values and their TTL', async () => {
  const { lookUp, isQueried, untilCopied } = await inLargeBurst(PAIR);
  await untilCopied();

  expect(await lookUp('pair')).toEqual(recordsOf(['PTR', 77, 'a.test', 'b.test']));
  expect(await isQueried('pair')).toBe(false);
});

it("sees that a host's name is the apex of another zone, though nothing delegates it", async () => {
  const zones = { [`own.${ZONE}`]: ['@ A 192.0.2.10'] };
  const { dns, untilCopied } = await inLargeBurst(['own A 192.0.2.9'], { zones });
  await untilCopied();

  expect(await dns.lookUp(ZONE, `own.${ZONE}`, ['A'])).toEqual({ kind: 'delegated', zone: `own.${ZONE}` });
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
    `update delete web2.${ZONE} PTR`,
    `update add web2.${ZONE} 60 PTR other.test`,
    `update add web3.${ZONE} 60 PTR other.test`,
    `update delete web4.${ZONE} PTR`,
    `update delete web5.${ZONE} PTR`,
    `update add web5.${ZONE} 60 CNAME web1.${ZONE}`,
    `update add new.${ZONE} 60 PTR new.test`,
  ]);

  expect(await Promise.all(['web2', 'web3', 'web4', 'web5', 'new'].map(lookUp))).toEqual([
    recordsOf(['PTR', 60, 'other.test']),
    recordsOf(['PTR', 60, 'other.test', `web3.${ZONE}`]),
    recordsOf(),
    { kind: 'alias', target: `web1.${ZONE}` },
    recordsOf(['PTR', 60, 'new.test']),
  ]);
});

it('reads its own edits back from the server', async () => {
  const { dns, lookUp, isQueried, untilCopied } = await inLargeBurst(PAIR);
  await untilCopied();

  await dns.edit(ZONE, `pair.${ZONE}`, [{ ...removing('PTR', 'a.test'), before: ['a.test', 'b.test'] }]);

  expect([await lookUp('pair'), await isQueried('pair')]).toEqual([recordsOf(['PTR', 77, 'b.test']), true]);
});

it('takes nothing from the copy that a delegation or another zone hides', async () => {
  const hidden = [
    'lab NS ns.lab',
    'lab PTR a.test.',
    'ns.lab A 192.0.2.8',
    'ns.lab PTR a.test.',
    'web1.own PTR a.test.',
  ];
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

  expect(found.map(({ sets }) => sets[0].values[0])).toEqual(fleet.map(({ name }) => name));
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
