import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { type FakeChange, FakeZone, listed, unlisted } from './fake-zone.js';
import { changeXml, errorXml, readChanges, setXml, tag, zoneXml } from './xml.js';

export type Answer = [status: number, body: string];

export interface Call {
  action: 'ListHostedZones' | 'ListResourceRecordSets' | 'ChangeResourceRecordSets' | 'GetChange';
  changes: FakeChange[];
  authorization: string;
}

export const refusal = (code: string, message?: string, status = 400): Answer => [
  status,
  errorXml(code, message),
];

/** Route 53 where moto differs from it: changes are checked against the present state, and take time to spread. */
export async function startFakeRoute53(zoneNames: string[] = []) {
  const statuses = new Map<string, string>();

  const fake = {
    zones: zoneNames.map((name, n) => new FakeZone(`Z${n}`, name)),
    zone: (name: string) => fake.zones.find((zone) => zone.name === name),
    calls: [] as Call[],
    count: (action: Call['action']) => fake.calls.filter((call) => call.action === action).length,
    largestPage: 300,
    /** Otherwise a change is INSYNC by the time that anybody asks. */
    holdsChanges: false,
    sync(ids = [...statuses.keys()]) {
      for (const id of ids) statuses.set(id, 'INSYNC');
    },
    changeIds: () => [...statuses.keys()],
    /** It may answer in the server's place, or do something before the server does, or after. */
    intercept: (_call: Call, serve: () => Answer): Answer | Promise<Answer> => serve(),
    /** Says OK to a change without making it. */
    acknowledge(): Answer {
      const id = `C${fake.calls.length}N${statuses.size}`;
      statuses.set(id, fake.holdsChanges ? 'PENDING' : 'INSYNC');
      return [200, changeXml('ChangeResourceRecordSetsResponse', id, 'PENDING')];
    },
  };

  function listZones(query: URLSearchParams): Answer {
    const start = Number(query.get('marker'));
    const end = start + Math.min(fake.largestPage, 100);
    const more = end < fake.zones.length;
    const zones = tag('HostedZones', fake.zones.slice(start, end).map(zoneXml).join(''));
    const paging = tag('IsTruncated', more) + tag('NextMarker', more ? end : undefined);
    return [200, tag('ListHostedZonesResponse', zones + paging)];
  }

  function listSets(zone: FakeZone, query: URLSearchParams): Answer {
    const { name, type, identifier: id, maxitems } = Object.fromEntries(query);
    const size = Math.min(fake.largestPage, Number(maxitems ?? 300));
    const sets = zone.from(name ? { name: unlisted(name), type, id } : undefined);
    const next = sets[size];
    const paging =
      tag('IsTruncated', next !== undefined) +
      tag('NextRecordName', next && listed(next.name)) +
      tag('NextRecordType', next?.type) +
      tag('NextRecordIdentifier', next?.id);
    const page = tag('ResourceRecordSets', sets.slice(0, size).map(setXml).join(''));
    return [200, tag('ListResourceRecordSetsResponse', page + paging)];
  }

  function serve({ action, changes }: Call, id: string, query: URLSearchParams): Answer {
    if (action === 'ListHostedZones') return listZones(query);
    if (action === 'GetChange') {
      const status = statuses.get(id);
      return status ? [200, changeXml('GetChangeResponse', id, status)] : refusal('NoSuchChange', id, 404);
    }
    const zone = fake.zones.find((candidate) => candidate.id === id);
    if (!zone) return refusal('NoSuchHostedZone', id, 404);
    if (action === 'ListResourceRecordSets') return listSets(zone, query);
    const problems = zone.change(changes);
    return problems.length > 0
      ? refusal('InvalidChangeBatch', `[${problems.join(', ')}]`)
      : fake.acknowledge();
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://fake');
    const [, , kind, id] = pathname.split('/');
    const call: Call = {
      action: actionOf(request.method, kind, id),
      changes: readChanges(await text(request).catch(() => '')),
      authorization: request.headers.authorization ?? '',
    };
    fake.calls.push(call);
    const [status, body] = await fake.intercept(call, () => serve(call, id, searchParams));
    response.writeHead(status, { 'content-type': 'text/xml' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const endpoint = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(fake, {
    settings: { type: 'route53', region: 'us-east-1', endpoint, requestsPerSecond: 1000 },
    close: async () => server.close().closeAllConnections(),
  });
}

export type FakeRoute53 = Awaited<ReturnType<typeof startFakeRoute53>>;

function actionOf(method: string, kind: string, id: string | undefined): Call['action'] {
  if (method === 'POST') return 'ChangeResourceRecordSets';
  if (kind === 'change') return 'GetChange';
  return id ? 'ListResourceRecordSets' : 'ListHostedZones';
}
