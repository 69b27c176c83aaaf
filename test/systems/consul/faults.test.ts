import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { clientOf } from '../../support/consul/cluster.js';

const NODE = { ID: '', Node: 'web1', Address: '192.0.2.1', ModifyIndex: 1 };
const SINK = { announce: async () => {}, roster: async () => new Map() };

/** Gives these replies in turn, and then none. Its token has every right. */
async function scripted(...replies: { status?: number; body?: unknown; headers?: object }[]) {
  const paths: string[] = [];
  const server = createServer(({ url }, response) => {
    if (url.includes('/acl/')) return void response.end('[{"Allow":true}]');
    const reply = replies[paths.push(url) - 1];
    if (!reply) return;
    const { status = 200, body = '', headers = {} } = reply;
    response.writeHead(status, { ...headers }).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { paths, consul: clientOf({ url: `http://127.0.0.1:${server.address().port}` }) };
}

describe('a read', () => {
  it('is made again while Consul is busy', async () => {
    const { consul, paths } = await scripted({ status: 429 }, { status: 503 }, { body: { Node: NODE } });

    expect(await consul.catalog.node('web1')).toEqual(NODE);
    expect(paths).toEqual(Array(3).fill('/v1/catalog/node/web1?consistent'));
  });

  it.each([
    [{ status: 500, body: 'No cluster leader' }, 'No cluster leader'],
    [{ status: 404 }, 'with 404'],
    [{ body: '' }, 'not what Consul sends'],
    [{ body: '<html>' }, 'not what Consul sends'],
    [{ body: {} }, 'not what Consul sends'],
  ])('never takes %j for a missing node', async (reply, cause) => {
    await expect((await scripted(reply)).consul.catalog.node('web1')).rejects.toThrow(cause);
  });

  it('refuses a list that a later Consul marks as filtered', async () => {
    const { consul } = await scripted({
      body: [NODE],
      headers: { 'x-consul-results-filtered-by-acls': 'true' },
    });

    await expect(consul.catalog.nodes()).rejects.toThrow('may not read every node');
  });
});

describe('the watch', () => {
  it('starts again when the index falls or a query fails, never waits on 0, and hands out no empty list', async () => {
    const at = (index: number, body = [NODE]) => ({ body, headers: { 'x-consul-index': index } });
    const { consul, paths } = await scripted(at(7), at(9), at(3), at(0), at(4), at(5, []), at(6));
    // So that the look at the token's rights takes none of those replies.
    Object.assign(consul.catalog, { nodes: async () => [NODE] });
    const sizes = [];
    consul.subscribe(() => {
      throw new Error('a fault in another subscriber');
    });
    consul.subscribe(({ nodes }) => sizes.push(nodes.length));
    const stopping = new AbortController();
    const watching = consul.watch(SINK, stopping.signal);

    await expect
      .poll(() => paths)
      .toEqual([0, 7, 9, 0, 1, 4, 0, 6].map((n) => `/v1/catalog/nodes?index=${n}&wait=60s`));

    expect(sizes).toEqual([1, 1, 1, 1, 1, 1]);
    stopping.abort();
    await watching;
  });
});
