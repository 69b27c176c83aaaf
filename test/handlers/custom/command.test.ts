import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ip } from '../../support/claims.js';
import { ADMIN_TOKEN } from '../../support/config.js';
import { startSexton } from '../../support/sexton.js';
import { A, at, B, created, destroyed, WEB1 } from '../../support/world.js';
import { configIn, deathOf, handlerOf, machine, NO_CONTEXT, siteWith } from './harness.js';

const sh = (script: string) => ['sh', '-c', script];
const DEATH = deathOf(machine('a', ip(1)));

async function commandWith(settings: object) {
  const site = siteWith();
  const mine = { type: 'command', check: ['echo', '[]'], remove: ['true'], ...settings };
  return { ...site, handler: await handlerOf(configIn(site.folder, mine)) };
}

it('removes by name, but not while a successor holds it', async () => {
  const site = siteWith({
    record: '',
    'check.sh': `#!/bin/sh\nif [ -e record ]; then echo '[{"key": "k", "addresses": ["192.0.2.1"]}]'; else echo []; fi`,
    'remove.sh': '#!/bin/sh\ncat >> removals && rm record',
  });
  const mine = { type: 'command', check: ['./check.sh'], remove: ['./remove.sh'], cwd: site.folder };
  const sexton = await startSexton({ handlers: { mine } });
  await sexton.settle(created(A, at(0)));

  expect((await sexton.settle(created(B, at(10)))).results).toMatchObject([
    { changes: [], left: [{ summary: expect.stringContaining('removesByValue is not set') }] },
  ]);
  expect((await sexton.settle(destroyed({ ...B, addresses: [ip(1), ip(2)] }))).status).toBe('done');

  expect(JSON.parse(site.read('removals'))).toEqual({
    name: WEB1,
    spellings: [WEB1, 'web1'],
    instanceIds: ['b'],
    addresses: expect.arrayContaining([ip(1), ip(2)]),
    entries: [{ key: 'k', summary: 'k', addresses: [ip(1)] }],
  });
});

it("removes the dead machine's value beside a successor's, if it promises to go by value", async () => {
  const entries = [1, 2].map((n) => ({ key: `k${n}`, addresses: [ip(n)] }));
  const { handler } = await commandWith({ check: ['echo', JSON.stringify(entries)], removesByValue: true });

  expect(await handler.plan({ ...DEATH, holders: [machine('b', ip(2))] }, NO_CONTEXT)).toMatchObject({
    changes: [{ key: 'k1' }],
    left: [{ key: 'k2' }],
  });
});

describe('a check that did not say [] and exit with 0 never means clean', () => {
  it.each([
    [['true'], 'Error', 'check printed nothing'],
    [['echo', '[{"key":'], 'Error', 'which is not JSON'],
    [sh('echo []; echo timed out >&2; exit 1'), 'Error', 'check: the program "sh" exited with 1: timed out'],
    [sh('echo []; kill -9 $$'), 'Error', 'was ended by SIGKILL'],
    [['yes', '[]'], 'Error', 'printed more than 1048576 bytes'],
    [['echo', 'null'], 'PermanentError', 'entries: expected a list, but got nothing'],
    [sh('echo no such project >&2; exit 78'), 'PermanentError', 'exited with 78: no such project'],
    [['./nowhere'], 'PermanentError', 'does not exist'],
  ])('%j', async (check, name, words) => {
    const { handler } = await commandWith({ check });

    await expect(handler.plan(DEATH, NO_CONTEXT)).rejects.toMatchObject({
      name,
      message: expect.stringContaining(words),
    });
  });

  it('nor one that hangs', async () => {
    const { handler } = await commandWith({ check: sh('echo []; sleep 60'), timeout: '100ms' });

    await expect(handler.plan(DEATH, NO_CONTEXT)).rejects.toThrow('did not end within 0.1 s');
  });
});

it("gives a program its own variables, none of sexton's, and its arguments as they are", async () => {
  vi.stubEnv('SEXTON_TOKEN', ADMIN_TOKEN);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { handler, read } = await commandWith({
    check: [...sh('env > seen; echo "$0" >> seen; echo []'), '$(id); *'],
    env: { SITE: 'ams' },
    secrets: { CMDB_TOKEN: 'cmdb-s3cret-token' },
  });

  await handler.plan(DEATH, NO_CONTEXT);

  expect(read('seen').split('\n')).toEqual(
    expect.arrayContaining([
      'SITE=ams',
      'CMDB_TOKEN=cmdb-s3cret-token',
      `PATH=${process.env.PATH}`,
      '$(id); *',
    ]),
  );
  expect(read('seen')).not.toContain(ADMIN_TOKEN);
});

it('keeps secrets out of what it repeats of standard error', async () => {
  const { handler } = await commandWith({
    check: sh('echo "+ curl -u $CMDB_TOKEN" >&2; grep ^adminToken sexton.yaml >&2; exit 1'),
    secrets: { CMDB_TOKEN: 'cmdb-s3cret-token' },
  });

  await expect(handler.plan(DEATH, NO_CONTEXT)).rejects.toThrow(/curl -u \[secret\] adminToken: \[secret\]$/);
});

it.each([
  [['touch', 'ran'], 'ok'],
  [['./sexton.yaml'], 'error'],
  [['no-such-program'], 'error'],
])('looks for the program %j in a check-up, and does not run it', async (remove, level) => {
  const { handler, read } = await commandWith({ remove });

  expect(await handler.check()).toMatchObject([{ level: 'ok' }, { level }]);
  expect(() => read('ran')).toThrow('ENOENT');
});
