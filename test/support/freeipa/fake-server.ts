import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Account } from './account.js';
import { commandsOn, IpaError, type Rules } from './commands.js';
import { Directory } from './directory.js';

const HOST = '127.0.0.1';
const SELF_SIGN =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem ' +
  `-subj /CN=ipa -addext subjectAltName=IP:${HOST}`;
const WRITES = /_(add|mod|del|disable)$/;

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

export interface Faults extends Rules {
  /** It says OK to every write, and makes none. */
  isLying?: boolean;
  /** Runs before each command, and may throw an `IpaError` for it. */
  onCommand?: (method: string, args: unknown[]) => unknown;
  /** What it gives is sent in place of the true reply, after the request has had its effect. */
  onReply?: (path: string, reply: Reply) => Reply | undefined | Promise<Reply | undefined>;
}

/** FreeIPA's session endpoints over HTTPS. It follows FreeIPA's source, and no recording: see the samples' own note. */
export async function startFakeIpa(zones: string[]) {
  const directory = new Directory(zones);
  const account = new Account();
  const faults: Faults = { sizeLimit: 100_000, mayWrite: true };
  const commands = commandsOn(directory, faults);
  const counts = { requests: 0, swallowed: 0 };

  async function execute({ method, params: [args, options] }) {
    if (method === 'batch') return batch(args);
    await faults.onCommand?.(method, args);
    if (!Object.hasOwn(commands, method))
      throw new IpaError(905, 'CommandError', `unknown command '${method}'`);
    if (!faults.isLying || !WRITES.test(method)) return commands[method](args, options);
    counts.swallowed++;
    return { result: { failed: [] }, summary: null };
  }

  async function batch(calls) {
    const results = [];
    for (const call of calls) {
      results.push(
        await execute(call).then(
          (result) => ({ ...result, error: null }),
          ({ message, code = 903, name, data }) => ({
            error: message,
            error_code: code,
            error_name: name,
            error_kw: data,
          }),
        ),
      );
    }
    return { count: results.length, results };
  }

  /** The whole reply to one JSON-RPC request. */
  async function call(request) {
    const envelope = { id: request.id, principal: 'cleanup@EXAMPLE.TEST', version: '4.12.2' };
    return execute(request).then(
      (result) => ({ result, error: null, ...envelope }),
      ({ code = 903, name, message, data }) => ({
        result: null,
        error: { code, name, message, data },
        ...envelope,
      }),
    );
  }

  async function answer({ url, headers }: IncomingMessage, body: string): Promise<Reply> {
    if (!headers.referer?.startsWith(`https://${HOST}/ipa`) || !headers['content-length'])
      return { status: 400 };
    if (url === '/ipa/session/login_password') {
      const { cookie, reason } = account.logIn(new URLSearchParams(body));
      return cookie
        ? { status: 200, headers: { 'set-cookie': `${cookie};path=/ipa;httponly;secure;` } }
        : { status: 401, headers: { 'x-ipa-rejection-reason': reason } };
    }
    if (url !== '/ipa/session/json') return { status: 404 };
    if (!account.sessions.has(headers.cookie)) return { status: 401 };
    const request = JSON.parse(body);
    // Without a version, a real server answers in shapes that this one does not know.
    if (!request.params[1].version) return { status: 500 };
    return { status: 200, body: JSON.stringify(await call(request)) };
  }

  const folder = mkdtempSync(join(tmpdir(), 'sexton-ipa-'));
  const tls = identityIn(folder);
  const server = createServer(tls, async (request, response) => {
    counts.requests++;
    const truth = await answer(request, await text(request).catch(() => '')).catch(() => ({ status: 500 }));
    const { status, headers, body }: Reply = (await faults.onReply?.(request.url, truth)) ?? truth;
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, HOST), 'listening');

  return {
    directory,
    account,
    faults,
    counts,
    call,
    settings: {
      type: 'freeipa',
      url: `https://${HOST}:${server.address().port}`,
      username: account.username,
      password: account.password,
      ca: join(folder, 'cert.pem'),
    },
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function identityIn(folder: string) {
  execFileSync('openssl', SELF_SIGN.split(' '), { cwd: folder, stdio: 'ignore' });
  return { key: readFileSync(join(folder, 'key.pem')), cert: readFileSync(join(folder, 'cert.pem')) };
}
