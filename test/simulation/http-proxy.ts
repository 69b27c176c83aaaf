import { once } from 'node:events';
import { createServer, type IncomingMessage, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Mode } from './gate.js';

export interface HttpReply {
  status: number;
  type: string;
  body: string;
}

export interface HttpRequest {
  method: string;
  path: string;
  body: string;
  forward(): Promise<HttpReply>;
}

const UNAVAILABLE: HttpReply = { status: 503, type: 'text/html', body: '<h1>Service Unavailable</h1>' };

/** Stands in front of the server at `url`, and gives the URL to use in its place. */
export async function startHttpProxy(
  url: string,
  intercept: (request: HttpRequest) => Promise<HttpReply | Exclude<Mode, 'lie'>>,
): Promise<string> {
  const { port, origin } = new URL(url);

  async function forward({ method, url: path, headers }: IncomingMessage, body: string): Promise<HttpReply> {
    const sending = send({ host: '127.0.0.1', port, method, path, headers, agent: false }).end(body);
    const [reply] = await once(sending, 'response');
    return { status: reply.statusCode, type: reply.headers['content-type'], body: await text(reply) };
  }

  const server = createServer(async (request, response) => {
    const { method = '', url: path = '' } = request;
    try {
      const body = await text(request);
      const outcome = await intercept({ method, path, body, forward: () => forward(request, body) });
      if (outcome === 'hang') return;
      if (outcome === 'lose replies') return void response.destroy();
      const reply = outcome === 'fail' ? UNAVAILABLE : outcome;
      response.writeHead(reply.status, { 'content-type': reply.type }).end(reply.body);
    } catch (error) {
      // A worker was killed in mid-request, or the run is over. Any other error is a fault in the test.
      if (!(error instanceof Error && 'code' in error)) throw error;
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return url.replace(origin, `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
}
