import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { checkUp } from '../../src/app/check.js';
import { loadConfig } from '../../src/config/load.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { redisServer, runCli } from '../support/processes.js';
import { A, startSystems } from '../support/world.js';

async function findings(level: string, settings: object) {
  const sections = await checkUp(loadConfig(writeConfig(scratchFolder(), settings), catalog));
  return sections.flatMap(({ subject, findings }) =>
    findings.filter((finding) => finding.level === level).map((finding) => ({ subject, ...finding })),
  );
}

function finding(subject: string, message: string, fix: string) {
  return { subject, message: expect.stringContaining(message), fix: expect.stringContaining(fix) };
}

describe('sexton check', () => {
  it('passes systems that grant the least rights, and changes nothing in them', async () => {
    const { settings, inhabit, records } = await startSystems({ grant: ['A', 'AAAA', 'PTR', 'SSHFP'] });
    await inhabit(A);
    const before = await records();

    const result = await runCli(['check', '--json', '--config', writeConfig(scratchFolder(), settings())]);

    expect(result.code).toBe(0);
    const { ok, checks } = JSON.parse(result.stdout);
    expect(ok).toBe(true);
    expect(checks.map(({ subject }) => subject)).toEqual([
      'config',
      'redis',
      'system bind',
      'handler dns',
      'system salt',
    ]);
    expect(await records()).toEqual(before);
  });

  it('reports a wrong TSIG secret once, not again for each zone', async () => {
    const { settings, bind } = await startSystems();
    const wrong = settings();
    wrong.systems.bind.tsig = { ...bind.tsig, secret: 'd3Jvbmc=' };

    expect(await findings('error', wrong)).toMatchObject([finding('system bind', bind.server, 'secret')]);
  });

  it('reports an unserved zone, a narrow update-policy and a missing Salt right together', async () => {
    const { settings, salt } = await startSystems({ grant: ['A', 'AAAA'] });
    salt.faults.denied = ['cache.flush'];

    expect(
      await findings('error', settings({ dns: { zones: ['example.test', 'other.test'] } })),
    ).toMatchObject([
      finding('handler dns', 'SSHFP records in example.test', 'update-policy'),
      finding('handler dns', 'other.test', 'zone'),
      finding('system salt', 'cache.flush', 'external_auth'),
    ]);
  });

  it('exits with 1 for a Redis that is away, and prints the fix but not the password', async () => {
    const redis = (await redisServer()).url.replace('//', '//:hunter2@');

    const { code, stdout, stderr } = await runCli([
      'check',
      '--config',
      writeConfig(scratchFolder(), { redis }),
    ]);

    expect(code).toBe(1);
    expect(stdout).toMatch(/error .*ECONNREFUSED.*\n +fix +check the host, port and password in "redis"/);
    expect(stdout).toContain('1 error to mend.');
    expect(stdout + stderr).not.toContain('hunter2');
  });

  it('reports a wrong Redis password', async () => {
    const redis = await redisServer('--requirepass', 'right');
    await redis.start();

    expect(await findings('error', { redis: redis.url.replace('//', '//:wrong@') })).toMatchObject([
      finding('redis', 'WRONGPASS', 'password'),
    ]);
  });

  it('reports a Redis that can lose events, and writes nothing to it', async () => {
    const redis = await redisServer('--maxmemory-policy', 'allkeys-lru', '--appendfsync', 'everysec');
    await redis.start();

    expect(await findings('error', { redis: redis.url })).toMatchObject([
      finding('redis', 'allkeys-lru', 'noeviction'),
    ]);
    expect((await findings('warning', { redis: redis.url, allowEviction: true })).slice(-2)).toMatchObject([
      finding('redis', 'allkeys-lru', 'noeviction'),
      finding('redis', 'everysec', 'appendfsync always'),
    ]);
    expect(await redis.client.dbsize()).toBe(0);
  });

  it('reports a dataDir that cannot be made', async () => {
    const file = join(scratchFolder(), 'file');
    writeFileSync(file, '');

    expect(await findings('error', { dataDir: join(file, 'data') })).toMatchObject([
      finding('redis', 'is not a folder', 'dataDir'),
    ]);
  });

  it('warns of a valid config that would clean nothing', async () => {
    const warnings = await findings('warning', { adminToken: undefined, sources: {}, dryRun: true });
    expect(warnings.map(({ message }) => message).join()).toMatch(
      /adminToken.*no source.*no handler.*dry run/,
    );
  });

  it('does not warn of sources with no confirmWith, since every death gets a verdict', async () => {
    const { settings } = await startSystems();
    const sources = {
      ops: { type: 'generic', token: 'token' },
      nova: { type: 'openstack', token: 'token' },
      confirmed: { type: 'generic', token: 'token', confirmWith: 'salt' },
      reactor: { type: 'salt-reactor', token: 'token', system: 'salt' },
      bus: { type: 'salt-bus', system: 'salt' },
    };

    const warnings = await findings('warning', settings({ sources }));

    expect(warnings.filter(({ subject }) => subject === 'config')).toEqual([]);
  });

  it('exits with 2 for a faulty config, and names the line', async () => {
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'sexton.yaml'), 'listen: 8470\ndryrun: true\n');

    expect(await runCli(['check'], { cwd })).toMatchObject({
      code: 2,
      stderr: 'sexton.yaml:2: dryrun: unknown key; did you mean "dryRun"?\n',
    });
  });
});
