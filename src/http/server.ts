import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Endpoint, formatEndpoint } from '../model/addresses.js';
import { messageOf } from '../model/errors.js';
import { SECOND } from '../model/time.js';

export interface Listening {
  url: string;
  /** Takes no new connection, and gives the requests under way `grace` to be answered. */
  close(grace: number): Promise<void>;
}

export async function listen(app: RequestListener, { host, port }: Endpoint): Promise<Listening> {
  // Idle connections outlast a load balancer's usual minute, so that it never reuses one that is closing.
  const server = createServer({ requestTimeout: 60 * SECOND, keepAliveTimeout: 65 * SECOND }, app);
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error: unknown) => {
    throw new Error(
      `cannot listen on ${formatEndpoint({ host, port })}: ${messageOf(error)}; "listen" sets the address`,
    );
  });

  return {
    url: `http://${formatEndpoint({ host, port: (server.address() as AddressInfo).port })}`,
    async close(grace) {
      const closed = once(server.close(), 'close');
      const idle = setInterval(() => server.closeIdleConnections(), 20);
      const cutOff = setTimeout(() => server.closeAllConnections(), grace);
      await closed;
      clearInterval(idle);
      clearTimeout(cutOff);
    },
  };
}
