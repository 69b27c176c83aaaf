import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { createLogger } from '../../src/config/logger.js';
import { Receiver } from '../../src/engine/notifications/receiver.js';
import { download } from '../../src/sources/aws/download.js';
import { TokenVerifier } from '../../src/sources/oidc.js';
import { aws } from '../../src/systems/aws/index.js';
import { HttpClient } from '../../src/systems/http.js';
import { startIssuer } from '../sources/issuer.js';
import { sourcesOn } from '../sources/salt/harness.js';
import { authorityIn } from '../support/certificates.js';
import { ADMIN_TOKEN, scratchFolder, writeConfig } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { clientOf, startRoute53 } from '../support/route53/world.js';
import { startFakeSalt } from '../support/salt/fake-master.js';
import { attachStreams } from '../support/salt/fake-streams.js';
import { startSexton } from '../support/sexton.js';
import { startFakeEc2 } from '../systems/aws/fake-ec2.js';
import { serveHttp, systemOf } from '../systems/inventory/harness.js';
import { FAR_HOST, farUrl, PASSWORD, startProxy } from './forward-proxy.js';

function certificateFor(name: string) {
  const { ca, issue } = authorityIn(scratchFolder());
  const { key, cert } = issue('server', name);
  return { ca, tls: { key: readFileSync(key), cert: readFileSync(cert) } };
}

async function get(url: string, ca?: string) {
  const client = new HttpClient({ url, ca });
  onTestFinished(() => client.close());
  return client.send({ method: 'GET', path: '/', headers: {}, timeout: 10_000 });
}

async function startSalt(name: string) {
  const { ca, tls } = certificateFor(name);
  const master = await startFakeSalt({ tls });
  onTestFinished(() => master.close());
  return { master, ca, url: farUrl(master.settings.url), streams: attachStreams(master) };
}

describe('the HTTP client', () => {
  it("tunnels plain HTTP, keeps the proxy's password from the server, and goes straight to loopback", async () => {
    const { tunnels } = await startProxy();
    const url = await serveHttp(({ headers }, response) => response.end(Object.keys(headers).join()));
    expect((await get(url)).status).toBe(200);
    expect(tunnels).toEqual([]);
    expect(await get(farUrl(url))).toMatchObject({ status: 200, body: 'host,connection' });
    expect(tunnels).toEqual([new URL(farUrl(url)).host]);
  });

  it("checks the server's own name in the tunnel", async () => {
    await startProxy();
    const { url, ca } = await startSalt('IP:127.0.0.1');
    await expect(get(url, ca)).rejects.toMatchObject({ untrusted: true });
  });

  it("takes no refusal of the proxy for the server's answer, and quotes no password", async () => {
    const { origin } = await startProxy();
    await expect(get('https://other.example.test')).rejects.toThrow(
      `the proxy ${origin}, from HTTPS_PROXY, answered 403: let it CONNECT`,
    );
    vi.stubEnv('https_proxy', origin.replace('//', '//sexton:mistyped@'));
    await expect(get(`https://${FAR_HOST}`)).rejects.toMatchObject({
      name: 'UnreachableError',
      message: `no usable reply from https://${FAR_HOST}: the proxy ${origin}, from https_proxy, answered 407: correct the user and password there`,
    });
  });

  it("does not trust a proxy by the server's `ca`", async () => {
    const { ca, tls } = certificateFor('IP:127.0.0.1');
    const { tunnels } = await startProxy(tls);
    await expect(get(`https://${FAR_HOST}`, ca)).rejects.toThrow(
      /HTTPS_PROXY, cannot be used: .*certificate/,
    );
    expect(tunnels).toEqual([]);
  });
});

it.each(['websocket', 'sse'] as const)("follows Salt's bus by %s, over TLS", async (transport) => {
  await startProxy();
  const { master, ca, url, streams } = await startSalt(`DNS:${FAR_HOST}`);
  const { bus } = sourcesOn(master, { url, ca });
  expect(await bus({ transport }).check?.()).toMatchObject([{ level: 'ok' }]);
  expect(streams.handshakes).toHaveLength(1);
});

it('sends notifications, and names no receiver when the proxy refuses', async () => {
  const { tunnels } = await startProxy();
  const url = farUrl(await serveHttp((_, response) => response.end()));
  const receiver = new Receiver({ url }, Date.now);
  await receiver.knock();
  await receiver.send('id', '{}', new AbortController().signal);
  expect(tunnels).toHaveLength(2);

  const refusal = await new Receiver({ url: 'https://hidden.example.test' }, Date.now).knock().catch(String);
  expect(refusal).toContain('answered 403');
  expect(refusal).not.toContain('hidden');
});

it("fetches SNS's certificates and an issuer's keys", async () => {
  await startProxy();
  expect(await download(farUrl(await serveHttp((_, response) => response.end('PEM'))))).toBe('PEM');
  await expect(download('https://other.example.test')).rejects.toThrow('HTTPS_PROXY, answered 403');

  const issuer = await startIssuer({ iss: 'issuer', aud: 'sexton' });
  const policy = { issuers: ['issuer'], audience: 'sexton', flawInCaller: () => undefined };
  await new TokenVerifier({ ...policy, keySet: farUrl(issuer.keySet) }).verify(
    await issuer.sign(),
    Date.now(),
  );
  expect(issuer.fetches).toBe(1);
});

describe('the AWS clients', () => {
  async function startEc2() {
    const ec2 = await startFakeEc2();
    ec2.put(1);
    return { ...ec2.settings, endpoint: farUrl(ec2.settings.endpoint) };
  }

  it('ask EC2 and Route 53, and keep their tunnels open', async () => {
    const { tunnels } = await startProxy();
    const { list } = systemOf(aws, await startEc2());
    expect([(await list()).length, (await list()).length, tunnels.length]).toEqual([1, 1, 1]);

    const { fake } = await startRoute53();
    const client = clientOf(fake, { endpoint: farUrl(fake.settings.endpoint) });
    expect((await client.check()).map(({ level }) => level)).toContain('ok');
    expect(tunnels).toContain(new URL(farUrl(fake.settings.endpoint)).host);
  });

  it("do not take the proxy's 403 for a missing right", async () => {
    await startProxy();
    const { check } = systemOf(aws, { region: 'eu-west-1', endpoint: 'https://other.example.test' });
    const { fake } = await startRoute53();
    const route53 = clientOf(fake, { endpoint: 'https://other.example.test' });
    const finding = {
      message: expect.stringContaining('answered 403'),
      fix: expect.stringContaining('proxies.md'),
    };
    expect([await check(), await route53.check()]).toMatchObject([[finding], [finding]]);
  });

  const ASSUMED = `<R><AssumeRoleResult><Credentials><AccessKeyId>a</AccessKeyId>
    <SecretAccessKey>s</SecretAccessKey></Credentials></AssumeRoleResult></R>`;
  const SIGNED_ON =
    '{"roleCredentials": {"accessKeyId": "a", "secretAccessKey": "s", "sessionToken": "t", "expiration": 4e12}}';

  it.each([
    ['STS', 'role_arn=arn:aws:iam::111122223333:role/r\ncredential_source=Environment', ASSUMED],
    ['SSO', 'sso_start_url=start\nsso_region=nowhere-1\nsso_account_id=1\nsso_role_name=r', SIGNED_ON],
  ])('get their credentials from %s the same way', async (_, profile, answer) => {
    const { tunnels } = await startProxy();
    const issuer = farUrl(await serveHttp((_, response) => response.end(answer)));
    const home = scratchFolder();
    const cache = join(home, '.aws/sso/cache');
    mkdirSync(cache, { recursive: true });
    writeFileSync(join(home, '.aws/config'), `[profile far]\n${profile}\n`);
    writeFileSync(
      join(cache, `${hash('sha1', 'start')}.json`),
      '{"accessToken": "t", "expiresAt": "2100-01-01"}',
    );
    // The SDK warns that a profile overrules the tests' credentials.
    vi.spyOn(console, 'warn').mockReturnValue();
    vi.stubEnv('HOME', home);
    vi.stubEnv('AWS_CONFIG_FILE', join(home, '.aws/config'));
    vi.stubEnv('AWS_ENDPOINT_URL', issuer);

    const { list } = systemOf(aws, { ...(await startEc2()), profile: 'far' });

    expect(await list()).toHaveLength(1);
    expect(tunnels[0]).toBe(new URL(issuer).host);
  });
});

describe('the command line', () => {
  it("goes straight to the config's service, and to SEXTON_URL through the proxy, even one with TLS", async () => {
    const { ca, tls } = certificateFor('IP:127.0.0.1');
    const { env, tunnels } = await startProxy(tls);
    const url = (await startSexton()).url();
    const config = writeConfig(scratchFolder(), { listen: new URL(url).host });
    expect((await runCli(['status', '--config', config], { env })).code).toBe(0);
    expect(tunnels).toEqual([]);

    const remote = { ...env, SEXTON_URL: farUrl(url), SEXTON_TOKEN: ADMIN_TOKEN, NODE_EXTRA_CA_CERTS: ca };
    expect(await runCli(['status'], { env: remote })).toMatchObject({ code: 0, stderr: '' });
    expect(tunnels).toHaveLength(1);
  });

  it('names the proxy in `check`, without its password', async () => {
    const { url, origin } = await startProxy();
    const env = { HTTPS_PROXY: url, http_proxy: 'socks5://me:hunter2@127.0.0.1' };
    const { stdout } = await runCli(['check', '--config', writeConfig(scratchFolder())], { env });
    expect(stdout).toContain(`https:// URLs go through ${origin}, from HTTPS_PROXY`);
    expect(stdout).toContain('warning  http_proxy is not a URL');
    expect(stdout).not.toMatch(/word-for-tests|hunter2/);
  });
});

it("blanks the proxy's password in the log, should a program quote it", async () => {
  const { url } = await startProxy();
  const lines: string[] = [];
  const config = loadConfig(writeConfig(scratchFolder()), catalog);
  createLogger(config, { write: (line) => lines.push(line) }).warn(`curl: ${url} refuses ${PASSWORD}`);
  expect(lines.join()).toMatch(/sexton:\[secret]@127.* refuses \[secret]/);
});
