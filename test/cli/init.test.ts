import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startConsul } from '../../scripts/lab/consul.js';
import { startGoiardi } from '../../scripts/lab/goiardi.js';
import { isSaltInstalled, startRealSalt } from '../../scripts/lab/salt/real-master.js';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { scratchFolder } from '../support/config.js';
import { runCli } from '../support/processes.js';
import { startFakeWithBus } from '../support/salt/masters.js';
import { startSystems } from '../support/world.js';

const INPUTS = 'test/fixtures/inputs';
const WITH_DNS = 'init --domain example.test --dns ns1 --tsig-key'.split(' ');

describe('sexton init', () => {
  it('writes a private, complete config from a key file, and never writes over it', async () => {
    const cwd = scratchFolder();
    const path = join(cwd, 'sexton.yaml');
    writeFileSync(join(cwd, 'key'), 'key "k" {\n\talgorithm hmac-sha512;\n\tsecret "c2VjcmV0";\n};\n');
    const command = 'init --domain Example.Test --dns ns1 --tsig-key key --zone 10.in-addr.arpa';

    expect((await runCli(command.split(' '), { cwd })).code).toBe(0);

    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(loadConfig(path, catalog, {})).toMatchObject({
      dryRun: true,
      systems: [
        { settings: { server: 'ns1:53', tsig: { name: 'k', algorithm: 'hmac-sha512', secret: 'c2VjcmV0' } } },
      ],
      handlers: [{ settings: { zones: ['example.test', '10.in-addr.arpa'] } }],
    });

    const written = readFileSync(path, 'utf8');
    expect(await runCli(['init'], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('exists'),
    });
    expect(readFileSync(path, 'utf8')).toBe(written);
  });

  it('sets FreeIPA up, with its own name server in verifyWith and its name protected', async () => {
    const cwd = scratchFolder();
    await runCli('init --domain example.test --freeipa ipa.example.test'.split(' '), { cwd });

    expect(loadConfig(join(cwd, 'sexton.yaml'), catalog, { FREEIPA_PASSWORD: 'secret' })).toMatchObject({
      protect: ['ipa.example.test'],
      systems: [{ settings: { url: 'https://ipa.example.test', password: 'secret', ca: '/etc/ipa/ca.crt' } }],
      handlers: [
        { settings: { zones: ['example.test'], verifyWith: ['ipa.example.test:53'] } },
        { settings: { type: 'freeipa-host', after: ['dns'] } },
      ],
    });
  });

  it('sets DNS, Salt, Chef and Consul up together, so that check passes', async () => {
    const cwd = scratchFolder();
    const [{ bind }, salt, chef, consul] = await Promise.all([
      startSystems(),
      isSaltInstalled() ? startRealSalt() : startFakeWithBus({}),
      startGoiardi(),
      startConsul(),
    ]);
    onTestFinished(async () => void (await Promise.all([salt, chef, consul].map((each) => each.close()))));
    writeFileSync(join(cwd, 'token'), consul.settings.token);
    const options = [
      `--domain example.test --dns ${bind.server} --tsig-key ${join(bind.directory, 'key.conf')}`,
      `--salt ${salt.settings.url}`,
      `--chef ${chef.settings.url} --chef-key ${chef.settings.key}`,
      `--consul ${new URL(consul.url).host} --consul-token-file token`,
    ];

    const init = await runCli(['init', ...options.join(' ').split(' ')], { cwd });
    const check = await runCli(['check', '--json'], { cwd, env: { SALT_PASSWORD: salt.settings.password } });

    expect(init).toMatchObject({ code: 0, stdout: expect.stringContaining('Set SALT_PASSWORD, then run') });
    expect(readFileSync(join(cwd, 'sexton.yaml'), 'utf8')).not.toContain(consul.settings.token);
    expect(check.code, check.stdout).toBe(0);
    expect(JSON.parse(check.stdout).checks.map(({ subject }) => subject)).toEqual(
      expect.arrayContaining(['system bind', 'system salt', 'handler key', 'system chef', 'system consul']),
    );
  }, 240_000);

  it('takes a server by its name alone, and protects it', async () => {
    const cwd = scratchFolder();
    const env = { CONSUL_HTTP_TOKEN: 'consul-token' };
    writeFileSync(join(cwd, 'password'), 'salt-password\n');
    await runCli('init --salt master.a.test --salt-password-file password --consul localhost'.split(' '), {
      cwd,
      env,
    });

    expect(loadConfig(join(cwd, 'sexton.yaml'), catalog, env)).toMatchObject({
      protect: ['master.a.test'],
      systems: [
        { settings: { url: 'http://localhost:8500', token: 'consul-token' } },
        { settings: { url: 'https://master.a.test:8000', password: 'salt-password' } },
      ],
    });
  });

  it.each(readdirSync(INPUTS).filter((file) => /^(key-|Ksexton)/.test(file)))(
    'takes the key in %s',
    async (file) => {
      const cwd = scratchFolder();
      await runCli([...WITH_DNS, resolve(INPUTS, file)], { cwd });

      expect(loadConfig(join(cwd, 'sexton.yaml'), catalog, {}).systems[0].settings.tsig).toEqual({
        name: 'sexton',
        algorithm: file.includes('md5') ? 'hmac-md5' : 'hmac-sha256',
        secret: btoa('sexton-test-key-not-a-secret-001'),
      });
    },
  );

  it.each([
    [[...WITH_DNS, 'key'], 'would not load: systems.bind.tsig.name'],
    [[...WITH_DNS, 'hmac-sha256:sexton:c2VjcmV0'], 'there is no such file'],
    [['init', '--domain', 'a.test', '--freeipa', 'ipa.a.test', '--freeipa-user', '${WHO}'], 'would not load'],
    [
      ['init', '--salt', 'https://sexton:c2VjcmV0@salt'],
      '--salt: it must not hold a user name or a password',
    ],
    [['init', '--salt', 'salt', '--salt-password-file', 'c2VjcmV0'], 'there is no such file'],
    [['init', '--consul-token-file', 'key'], '--consul-token-file needs --consul'],
  ])('writes nothing and shows no secret for %j', async (words, problem) => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'key'), 'key "no name" { algorithm hmac-sha256; secret "c2VjcmV0"; };');

    const { code, stderr } = await runCli(words, { cwd });

    expect([code, readdirSync(cwd)]).toEqual([2, ['key']]);
    expect(stderr).toContain(problem);
    expect(stderr).not.toContain('c2VjcmV0');
  });

  it.each([
    '--salt salt --salt-ca',
    '--consul consul --consul-ca',
    '--chef https://chef/organizations/a --chef-key secret --chef-ca',
    '--kubernetes k8s --kubernetes-token-file secret --kubernetes-ca',
    '--amqp broker --amqp-ca',
    '--icinga icinga --icinga-ca',
    '--netbox netbox --netbox-ca',
    '--freeipa ipa.a.test --ca',
  ])('refuses a file that does not exist after %s', async (options) => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'secret'), 'c2VjcmV0');
    const words = options.split(' ');

    const { code, stderr } = await runCli(['init', '--domain', 'a.test', ...words, 'ca.pem'], { cwd });

    expect([code, readdirSync(cwd)]).toEqual([2, ['secret']]);
    expect(stderr).toContain(`${words.at(-1)}: the file cannot be read: there is no such file`);
  });

  it('refuses a folder or an empty file as an authority, and takes a large bundle', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'empty'), '');
    writeFileSync(join(cwd, 'bundle'), 'A'.repeat(300_000));
    const initWith = (ca: string) => runCli(['init', '--netbox', 'netbox', '--netbox-ca', ca], { cwd });

    expect((await initWith('.')).stderr).toContain('it is not a file');
    expect((await initWith('empty')).stderr).toContain('the file is empty');
    expect((await initWith('bundle')).code).toBe(0);
  });

  it.each(['ca.pem', 'sexton.pem'])("refuses Puppet's folder without %s", async (missing) => {
    const cwd = scratchFolder();
    for (const file of ['ca.pem', 'sexton.pem', 'sexton.key'])
      if (file !== missing) writeFileSync(join(cwd, file), 'c2VjcmV0');

    const { code, stderr } = await runCli(['init', '--puppet', 'puppet', '--puppet-ssl', '.'], { cwd });

    expect([code, stderr]).toEqual([2, expect.stringContaining(`--puppet-ssl, for ${missing}`)]);
  });

  it('writes nothing from half of the DNS options', async () => {
    const cwd = scratchFolder();
    expect((await runCli(['init', '--dns', 'ns1'], { cwd })).code).toBe(2);
    expect((await runCli(['init', '--freeipa', 'ipa.example.test'], { cwd })).code).toBe(2);
    expect(readdirSync(cwd)).toEqual([]);
  });
});
