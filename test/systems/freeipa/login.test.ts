import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { PermanentError } from '../../../src/model/errors.js';
import { MINUTE } from '../../../src/model/time.js';
import { DOMAIN, scratchFolder, writeConfig } from '../../support/config.js';
import { startIpa } from '../../support/freeipa/world.js';
import { runCli } from '../../support/processes.js';
import { startSexton } from '../../support/sexton.js';
import { A, destroyed, WEB1 } from '../../support/world.js';

const read = (client) => client.lookUp(DOMAIN, WEB1, ['A']);
const failureOf = (client) =>
  read(client).then(
    () => expect.unreachable(),
    (error) => error,
  );
const times = <T>(length: number, make: (n: number) => T) => Array.from({ length }, (_, n) => make(n));
const onLogin = (reply) => (path: string) => (path.endsWith('login_password') ? reply : undefined);

describe('the login', () => {
  it('is shared by every call, and renewed once when its ticket dies', async () => {
    const { client, account } = await startIpa();
    const ipa = client();
    const burst = () => Promise.all([read(ipa), ipa.hosts.read(WEB1), ipa.hosts.names(), ipa.hosts.names()]);

    await burst();
    await burst();
    expect(account.logins).toBe(1);
    account.sessions.clear();
    await burst();
    expect(account.logins).toBe(2);
  });

  it('tries a wrong password once in five minutes, however many processes have it', async () => {
    const { client, account, clock, stored } = await startIpa();
    const clients = times(7, () => client({ password: 'mistyped' }));

    for (const error of [...(await Promise.all(clients.map(failureOf))), await failureOf(clients[0])]) {
      expect(error).toBeInstanceOf(PermanentError);
      expect(error.message).toMatch(/invalid-password.*next try is after.*correct `username` or `password`/);
    }
    expect(account.logins).toBe(1);
    expect(JSON.stringify([...stored])).not.toContain('mistyped');

    account.password = 'mistyped';
    clock.ahead = 5 * MINUTE;
    await expect(read(clients[1])).resolves.toBeDefined();
  });

  it('tries a corrected password at once, but not a third', async () => {
    const { client, account } = await startIpa();
    await failureOf(client({ password: 'first' }));
    await read(client());

    const errors = await Promise.all(times(6, (n) => failureOf(client({ password: `guess ${n}` }))));

    expect(account.logins).toBe(3);
    expect(
      errors.filter(({ message }) => message.includes('2 logins to FreeIPA have just failed')),
    ).toHaveLength(5);
  });

  it('counts a login whose answer was lost', async () => {
    const { client, account, faults } = await startIpa();
    faults.onReply = onLogin({ status: 504 });
    const ipa = client({ password: 'mistyped' });

    for (let tries = 0; tries < 8; tries++) expect(await failureOf(ipa)).not.toBeInstanceOf(PermanentError);

    expect(account.failures).toBe(2);
  });

  it.each([
    ['the directory', { status: 503 }],
    ['Kerberos', { status: 401, body: "kinit: Cannot contact any KDC for realm 'EXAMPLE.TEST'" }],
  ])('is not put off by an outage of %s', async (_part, reply) => {
    const { client, faults } = await startIpa();
    const ipa = client();
    faults.onReply = onLogin(reply);
    for (let tries = 0; tries < 3; tries++) expect(await failureOf(ipa)).not.toBeInstanceOf(PermanentError);

    faults.onReply = undefined;
    await expect(read(ipa)).resolves.toBeDefined();
  });

  it('is not put off by a server that is down', async () => {
    const { client, close } = await startIpa();
    await close();
    const ipa = client({ ca: undefined });

    for (let tries = 0; tries < 3; tries++) expect((await failureOf(ipa)).message).toContain('ECONNREFUSED');
  });

  it('blames `ca`, and not the server, for a file that is missing', async () => {
    const { client, settings } = await startIpa();

    expect(await client({ ca: `${settings.ca}.missing` }).check()).toMatchObject([
      { message: expect.stringContaining('cannot be read'), fix: expect.stringContaining('set `ca`') },
    ]);
  });

  it('says what to do about an expired password and a locked account', async () => {
    const [expired, locked] = await Promise.all([startIpa(), startIpa()]);
    expired.account.isExpired = true;
    locked.account.failures = 6;

    expect(await expired.client().check()).toMatchObject([
      { level: 'error', fix: expect.stringContaining('new password') },
    ]);
    expect(await locked.client().check()).toMatchObject([
      { fix: expect.stringContaining('ipa user-unlock') },
    ]);
  });

  it('sends no password to a server that the CA does not vouch for', async () => {
    const [{ client, counts }, other] = await Promise.all([startIpa(), startIpa()]);

    for (const ca of [undefined, other.settings.ca, undefined]) {
      expect(await client({ ca }).check()).toMatchObject([{ fix: expect.stringContaining('set `ca`') }]);
    }
    expect(counts.requests).toBe(0);
  });

  it('is tried once across restarts, and once across runs of "sexton check"', async () => {
    const { config, account } = await startIpa();
    const wrong = config({ system: { password: 'mistyped' } });
    const sexton = await startSexton(wrong);
    const folder = scratchFolder();
    const path = writeConfig(folder, wrong);
    const check = () => runCli(['check', '--config', path], { env: { TMPDIR: folder } });

    expect(await sexton.settle(destroyed(A))).toMatchObject({ status: 'failed' });
    await sexton.restart();
    expect(await sexton.settle(destroyed({ name: 'web2' }))).toMatchObject({ status: 'failed' });
    expect(account.logins).toBe(1);

    for (const run of await Promise.all(times(2, check)))
      expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('invalid-password') });
    expect(account.logins).toBe(2);
    expect(sexton.logs.join()).not.toContain('mistyped');
  });

  it('is not tried by a "sexton check" that could not note it', async () => {
    const { config, account } = await startIpa();
    const path = writeConfig(scratchFolder(), config());

    const run = await runCli(['check', '--config', path], { env: { TMPDIR: path } });

    expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('set TMPDIR') });
    expect(account.logins).toBe(0);
  });

  it("can be noted under Compose's read-only root, in a volume that outlives each run", () => {
    const { services, volumes } = parse(readFileSync('docker-compose.yml', 'utf8'));
    const [source] = services.sexton.volumes.find((mount) => mount.endsWith(':/tmp')).split(':');

    expect(volumes).toHaveProperty(source);
  });
});
