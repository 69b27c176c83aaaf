import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { Route53, type RRType } from '@aws-sdk/client-route-53';
import { startMoto } from '../../../scripts/lab/moto.js';
import { changeXml } from '../route53/xml.js';
import type { DnsServerKind } from './server.js';

const SETS_PER_REQUEST = 400;

/**
 * Moto shows that sexton speaks the API as somebody else understood it. It cannot show a lost race, since it checks
 * a DELETE against its history and not its present state. Nor does it throttle, escape `*`, or say PENDING. The tests
 * in test/systems/dns/route53/ show those on the fake.
 */
export const moto: DnsServerKind = {
  name: 'moto',
  async start(zones) {
    const lab = await startMoto();
    const { region, endpoint } = lab.settings;
    const admin = new Route53({ region, endpoint, maxAttempts: 1 });
    const ids = new Map<string, string>();
    for (const Name of zones) {
      const { HostedZone } = await admin.createHostedZone({ Name, CallerReference: Name });
      ids.set(Name, HostedZone.Id);
    }

    let isLying = false;
    let swallowed = 0;
    const mend = repeatsAsUpserts();
    const relay = createServer(async (incoming, outgoing) => {
      const { method, headers } = incoming;
      const body = mend(await text(incoming));
      if (isLying && method === 'POST') {
        swallowed++;
        return void outgoing.end(changeXml('ChangeResourceRecordSetsResponse', 'C1', 'INSYNC'));
      }
      const onward = request(endpoint, { method, headers, path: incoming.url }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
      );
      onward.on('error', () => outgoing.destroy()).end(body);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');

    async function setsIn(zone: string) {
      const page = await admin.listResourceRecordSets({ HostedZoneId: ids.get(zone), MaxItems: 10_000 });
      return page.ResourceRecordSets;
    }

    return {
      settings: {
        type: 'route53',
        region,
        endpoint: `http://127.0.0.1:${relay.address().port}`,
        requestsPerSecond: 1000,
      },
      async plant(zone, records) {
        const stored = await setsIn(zone);
        const touched = new Set<(typeof stored)[number]>();
        for (const record of records) {
          const [name, ttl, type, ...words] = record.split(' ');
          const blank = { Name: `${name}.`, Type: type as RRType, TTL: Number(ttl), ResourceRecords: [] };
          const set = stored.find(({ Name, Type }) => Name === blank.Name && Type === type) ?? blank;
          if (set === blank) stored.push(set);
          set.ResourceRecords.push({ Value: words.join(' ') });
          touched.add(set);
        }
        const changes = [...touched].map((set) => ({ Action: 'UPSERT' as const, ResourceRecordSet: set }));
        while (changes.length > 0) {
          const ChangeBatch = { Changes: changes.splice(0, SETS_PER_REQUEST) };
          await admin.changeResourceRecordSets({ HostedZoneId: ids.get(zone), ChangeBatch });
        }
      },
      list: async (zone) =>
        (await setsIn(zone))
          .filter(({ Type }) => Type !== 'SOA' && Type !== 'NS')
          .flatMap(({ Name, TTL, Type, ResourceRecords }) =>
            ResourceRecords.map(({ Value }) => `${Name} ${TTL} ${Type} ${Value}`.replace(/\.( |$)/g, '$1')),
          ),
      setLying(value) {
        isLying = value;
      },
      swallowed: () => swallowed,
      async close() {
        relay.close().closeAllConnections();
        admin.destroy();
        await lab.close();
      },
    };
  },
};

/**
 * Moto refuses a CREATE that it has seen before, even if that set has been deleted since, so a name could never go
 * back to an earlier value. Such a repeat reaches it as an UPSERT. The fake gets every CREATE as it is.
 */
function repeatsAsUpserts() {
  const seen = new Set<string>();
  return (body: string) =>
    body.replace(/<Action>CREATE<.*?<\/Change>/gs, (change) => {
      const isRepeat = seen.has(change);
      seen.add(change);
      return isRepeat ? change.replace('CREATE', 'UPSERT') : change;
    });
}
