import { describe, expect, it } from 'vitest';
import {
  clientOf,
  clientThrough,
  dnsLab,
  machines,
  outcomeOf,
  proxyTo,
  removing,
  ZONE,
} from '../../support/dns-lab.js';
import { emptyReply } from '../../support/dns-proxy.js';

const WEB = `web.${ZONE}`;
const RECORD = 'web A 192.0.2.1';
const FOUND = { sets: [{ values: ['192.0.2.1'] }] };

function twoThousandCalls(dns: ReturnType<typeof clientOf>) {
  const calls = machines(1000).flatMap(({ name, address }) => [
    dns.lookUp(ZONE, name, ['A']),
    dns.edit(ZONE, name, [removing('A', address)]),
  ]);
  return Promise.all(calls.map(outcomeOf));
}

describe('reaching the server', () => {
  it('works by host name', async () => {
    const { bind } = await dnsLab([RECORD]);
    const dns = clientOf(bind, { server: `localhost:${bind.port}` });
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('works over IPv6', async () => {
    const { bind } = await dnsLab([RECORD]);
    const dns = clientOf(bind, { server: await proxyTo(bind, ({ forward }) => forward(), '::1') });
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('survives a lost datagram', async () => {
    const { bind } = await dnsLab([RECORD]);
    let messages = 0;
    const dns = await clientThrough(bind, ({ forward }) => (messages++ === 0 ? [] : forward()));
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('takes a truncated reply as a reason to use TCP, not as an empty one', async () => {
    const { bind } = await dnsLab([RECORD]);
    const dns = await clientThrough(bind, ({ bytes, protocol, forward }) =>
      protocol === 'udp' ? emptyReply(bytes, 0x0600) : forward(),
    );
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('waits past datagrams that are no reply to the query', async () => {
    const { bind } = await dnsLab([RECORD]);
    const dns = await clientThrough(bind, async ({ bytes, protocol, forward }) => {
      const reply = await forward();
      const otherId = emptyReply(bytes, 3).fill(~bytes.readUInt8(0), 0, 1);
      const otherName = emptyReply(bytes, 3).fill('x', 13, 14);
      const noise = [Buffer.of(1), bytes, reply.subarray(0, 40), otherId, otherName];
      return protocol === 'udp' ? [...noise, reply] : reply;
    });
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('fails, for now, on garbage over TCP', async () => {
    const { bind } = await dnsLab([RECORD]);
    const dns = await clientThrough(bind, ({ protocol, forward }) =>
      protocol === 'tcp' ? Buffer.from('garbage') : forward(),
    );
    expect(await outcomeOf(dns.lookUp(ZONE, WEB, ['A']))).toMatch(/^passing: .*not a reply/);
  });
});

describe('an outage', () => {
  it('fails every call for now, and ends when the server is back', async () => {
    const { bind, dns } = await dnsLab([RECORD]);
    await dns.lookUp(ZONE, WEB, ['A']);
    await bind.stop();
    for (const outcome of new Set(await twoThousandCalls(dns))) {
      expect(outcome).toMatch(/^passing: .*ECONNREFUSED/);
    }
    await bind.start();
    expect(new Set(await twoThousandCalls(dns))).toEqual(new Set(['ok']));
  });

  it('that is silent fails the waiting calls together, without trying each', async () => {
    const { bind } = await dnsLab([RECORD]);
    const tried = new Set<string>();
    let silent = true;
    const dns = await clientThrough(
      bind,
      ({ name, forward }) => {
        tried.add(name);
        return silent ? [] : forward();
      },
      '1s',
    );
    for (const outcome of new Set(await twoThousandCalls(dns))) {
      expect(outcome).toMatch(/^passing: .*did not answer/);
    }
    // Two pipelines of queries, and the datagrams that follow them.
    expect(tried.size).toBeLessThan(2 * 256 + 100);

    silent = false;
    expect(await dns.lookUp(ZONE, WEB, ['A'])).toMatchObject(FOUND);
  });

  it('of one name fails no other', async () => {
    const { bind } = await dnsLab();
    const dns = await clientThrough(bind, ({ name, forward }) => (name === WEB ? [] : forward()), '2s');
    const names = [WEB, ...machines(500).map(({ name }) => name)];
    const [lost, ...others] = await Promise.all(
      names.map((name) => outcomeOf(dns.lookUp(ZONE, name, ['A']))),
    );
    expect(lost).toMatch(/^passing: .*did not answer/);
    expect(new Set(others)).toEqual(new Set(['ok']));
  });

  it('does not hold up closing, which fails what is in flight', async () => {
    const { bind } = await dnsLab();
    const protocols = new Set<string>();
    const dns = await clientThrough(
      bind,
      ({ protocol }) => {
        protocols.add(protocol);
        return [];
      },
      '1h',
    );
    const burst = twoThousandCalls(dns);
    await expect.poll(() => protocols.has('tcp')).toBe(true);
    const single = outcomeOf(dns.lookUp(ZONE, `single.${ZONE}`, ['A']));
    await expect.poll(() => protocols.has('udp')).toBe(true);
    await dns.close();
    for (const outcome of new Set([...(await burst), await single]))
      expect(outcome).toMatch(/^passing: .*closed/);
  });
});
