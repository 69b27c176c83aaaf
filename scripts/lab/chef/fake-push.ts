import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';

export type Availability = 'available' | 'unavailable' | 'undefined';

type Reply = [status: number, body: string];

export interface FakePush {
  /** For the handler's `url`. */
  url: string;
  /** For the handler's `evict`: it takes ORG64 and NAME64, and prints `removed` or `absent`. */
  evict: string[];
  set(name: string, availability: Availability): void;
  /** As when a silent node expires, or someone evicts it by hand. */
  remove(name: string): void;
  states(): Record<string, Availability>;
  /** Names whose machines still send packets, and how each is back straight after an eviction. */
  returning: Map<string, Availability>;
  /** The name of each eviction so far. */
  evictions: string[];
  /** Each path asked of the API so far, below `pushy/`. */
  requests: string[];
  /** While set, it is the API's answer to everything. */
  fault?: Reply;
  close(): Promise<void>;
}

/** Stands in for the way onto the push host. The real API has no route that removes anything. */
const EVICT = `
  const [port, org64, name64] = process.argv.slice(1);
  const path = '/eval?' + new URLSearchParams({ org64, name64 });
  require('node:http').get({ host: '127.0.0.1', port, path, agent: false }, (reply) => {
    process.exitCode = reply.statusCode === 200 ? 0 : 1;
    reply.pipe(process.stdout);
  });`;

/** The node states of Push Jobs 3.0.4. It wants requests to be signed, but verifies no signature. */
export async function startFakePush(organization = 'acme'): Promise<FakePush> {
  const base = `/organizations/${organization}`;
  const entries = new Map<string, Availability>();

  function evict(query: URLSearchParams): Reply {
    const decoded = (key: string): string => Buffer.from(query.get(key) ?? '', 'base64').toString();
    if (decoded('org64') !== organization) return [500, 'function_clause\n'];
    const name = decoded('name64');
    push.evictions.push(name);
    if (!entries.delete(name)) return [200, 'absent\n'];
    const again = push.returning.get(name);
    if (again) entries.set(name, again);
    return [200, 'removed\n'];
  }

  function stateOf(name: string): object {
    return {
      node_name: name,
      status: entries.has(name) ? 'online' : 'offline',
      availability: entries.get(name) === 'available' ? 'available' : 'unavailable',
    };
  }

  function answer({ method, url = '', headers }: IncomingMessage): Reply {
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    if (pathname === '/eval') return evict(searchParams);

    const route = pathname.replace(`${base}/pushy/`, '');
    push.requests.push(route);
    if (push.fault) return push.fault;
    if (!/^node_states(\/[^/]+)?$/.test(route)) return [404, ''];
    if (method !== 'GET') return [405, ''];
    if (!headers['x-ops-authorization-1']) return [401, '{"error":["missing authentication headers"]}'];

    const [, name] = route.split('/');
    if (name) return [200, JSON.stringify(stateOf(name))];
    const list = Array.from(entries, ([node_name, availability]) => ({ node_name, availability }));
    return [200, JSON.stringify(list)];
  }

  const server = createServer((request, response) => {
    const [status, body] = answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  const push: FakePush = {
    url: `http://127.0.0.1:${port}${base}`,
    evict: [process.execPath, '-e', EVICT, String(port)],
    set: (name, availability) => void entries.set(name, availability),
    remove: (name) => void entries.delete(name),
    states: () => Object.fromEntries(entries),
    returning: new Map(),
    evictions: [],
    requests: [],
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
  return push;
}
