import { describe, expect, it } from 'vitest';
import { parseEndpoint } from '../../../src/model/addresses.js';
import { askServer } from '../../../src/systems/dns/plain-query.js';
import { dnsLab, machines, proxyTo, ZONE } from '../../support/dns-lab.js';
import { emptyReply } from '../../support/dns-proxy.js';

const WEB = `web.${ZONE}`;

async function serving(...lines: string[]) {
  const { bind } = await dnsLab(lines, { zones: { 'second.test': ['db A 192.0.2.2'] } });
  return parseEndpoint(bind.server);
}

describe('a plain query', () => {
  it('gives values in their one spelling', async () => {
    const server = await serving('web AAAA 2001:DB8:0::1', 'web PTR DB.Example.Test.');
    expect(await askServer(server, WEB, 'AAAA')).toEqual(['2001:db8::1']);
    expect(await askServer(server, WEB, 'PTR')).toEqual([`db.${ZONE}`]);
  });

  it('follows aliases, also into another zone', async () => {
    const server = await serving('a CNAME b', 'b CNAME web', 'web A 192.0.2.1', 'far CNAME db.second.test.');
    expect(await askServer(server, `a.${ZONE}`, 'A')).toEqual(['192.0.2.1']);
    expect(await askServer(server, `far.${ZONE}`, 'A')).toEqual(['192.0.2.2']);
  });

  it('is empty for a missing name, a missing type or an alias to either', async () => {
    const server = await serving('web TXT hello', 'a CNAME web', 'b CNAME gone');
    for (const label of ['gone', 'web', 'a', 'b']) {
      expect(await askServer(server, `${label}.${ZONE}`, 'A')).toEqual([]);
    }
  });

  it('reads a set that is too large for a datagram', async () => {
    const server = await serving(...machines(90).map(({ address }) => `web A ${address}`));
    expect(await askServer(server, WEB, 'A')).toHaveLength(90);
  });

  it.each([
    ['is refused', 'web.other.test', /REFUSED/],
    ['is referred elsewhere', `web.sub.${ZONE}`, /referral/],
    ['leads where the server does not know', `away.${ZONE}`, /REFUSED/],
    ['meets a server failure', `loop.${ZONE}`, /SERVFAIL/],
    ['is for no proper name', `*.${ZONE}`, /not a DNS name/],
  ])('throws when it %s', async (_, name, fault) => {
    const server = await serving('sub NS ns.invalid.', 'away CNAME web.other.test.', 'loop CNAME loop');
    await expect(askServer(server, name, 'A')).rejects.toThrow(fault);
  });

  it('throws on silence, and on an empty reply without authority', async () => {
    const { bind } = await dnsLab();
    const silent = parseEndpoint(await proxyTo(bind, () => []));
    const blank = parseEndpoint(await proxyTo(bind, ({ bytes }) => emptyReply(bytes)));
    await expect(askServer(silent, WEB, 'A', 100)).rejects.toThrow(/did not answer/);
    await expect(askServer(blank, WEB, 'A')).rejects.toThrow(/no answer/);
  });

  it('shares one socket, which keeps no process alive and is soon closed', async () => {
    // Otherwise a report looks up the name of each address.
    process.report.excludeNetwork = true;
    const server = await serving('web A 192.0.2.1');
    const socketsToServer = () =>
      process.report
        .getReport()
        .libuv.filter(({ type, remoteEndpoint }) => type === 'udp' && remoteEndpoint?.port === server.port);

    await Promise.all(machines(1000).map(({ name }) => askServer(server, name, 'A')));

    expect(socketsToServer()).toMatchObject([{ is_referenced: false }]);
    await expect.poll(socketsToServer).toEqual([]);
  });
});
