import { describe, expect, it } from 'vitest';
import { freePort } from '../../scripts/lab/ports.js';
import { exitCodeFor } from '../../src/cli/exit.js';
import { commandsAt, complained, printed } from '../support/commands.js';
import { runCli } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { A, created, destroyed, recordsOf, startWorld, WEB1 } from '../support/world.js';

describe('the commands', () => {
  it('emit a birth, retire its machine, and show what was removed and why', async () => {
    const { sexton, records } = await startWorld();
    const run = commandsAt(sexton.url());

    expect(await run('emit - --wait', JSON.stringify(created(A)))).toMatchObject(
      printed(0, 'done: instance.created'),
    );
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.1'));
    expect(await run('retire web1 --wait --reason sold')).toMatchObject(
      printed(0, `remove ${WEB1} A 192.0.2.1`),
    );
    expect(await records()).toEqual([]);

    const [forPeople, asJson] = await Promise.all([run('show web1'), run('show WEB1 --json')]);
    expect(forPeople).toMatchObject(printed(0, 'reason: sold'));
    expect(JSON.parse(asJson.stdout)).toEqual(await sexton.host('web1'));
  });

  it('exit with 3 for held work, show its plan, and release or discard it', async () => {
    const { sexton, inhabit, records } = await startWorld({ brake: { machines: 0 } });
    await inhabit(A, { name: 'web2', addresses: ['192.0.2.2'] });
    const run = commandsAt(sexton.url());
    const deaths = ['web1', 'web2'].map((name) => JSON.stringify(destroyed({ name }))).join('\n');

    expect((await run('emit - --wait', deaths)).code).toBe(3);
    expect(await run('held')).toMatchObject(printed(0, `would remove ${WEB1} A 192.0.2.1`));
    expect(await run('status')).toMatchObject(printed(0, 'The brake tripped'));

    expect(await run('discard web1 --reason alive')).toMatchObject(printed(0, 'skipped:'));
    expect(await run('release web1')).toMatchObject(printed(3, 'nothing to release for web1'));
    expect(await run('release --all --wait')).toMatchObject(printed(0, 'done: instance.destroyed web2'));
    expect(await records()).toEqual(recordsOf(WEB1, '192.0.2.1'));
  });

  it('exit with 1 for failed work, and retry it', async () => {
    const { sexton, salt, inhabit } = await startWorld();
    await inhabit(A);
    const run = commandsAt(sexton.url());
    salt.faults.denied = ['cache.flush'];

    expect(await run('retire web1 --handler cache --wait')).toMatchObject(printed(1, 'cache: failed'));
    salt.faults.denied = [];

    expect((await run('retry web1 --wait')).code).toBe(0);
    expect(salt.cacheOf(WEB1)).toEqual([]);
  });

  it('exit with 4 when time is up during a pause, and with 0 when they did not wait', async () => {
    const { sexton } = await startWorld();
    const run = commandsAt(sexton.url());

    expect(await run('pause --reason upgrade')).toMatchObject(printed(0, '(upgrade)'));
    expect(await run('retire web1 --timeout 100ms')).toMatchObject(printed(4, 'pending:'));
    expect(await run('emit test/fixtures/events/one.json --json')).toMatchObject(printed(0, '"pending"'));

    expect((await run('resume')).code).toBe(0);
    await sexton.untilIdle();
  });

  it('exit with 2 for what the service refuses to read, and with 1 for what it does not have', async () => {
    const sexton = await startSexton();
    const run = commandsAt(sexton.url());

    expect(await run('emit -', '{"type":"gone"}')).toMatchObject(complained(2, 'type: "gone" is not one of'));
    expect(await commandsAt(sexton.url(), 'wrong')('status')).toMatchObject(complained(2, 'adminToken'));
    expect(await run('show web1')).toMatchObject(complained(1, `no event has named ${WEB1}`));
  });

  it.each([
    ['retire web*', 2, 'usage', 'is not a host name'],
    ['retire web1 --force', 2, 'usage', 'unknown option'],
    ['release web1 --all', 2, 'usage', 'give one of'],
    ['emit none.json', 2, 'usage', 'cannot read none.json'],
    ['status', 1, 'failed', 'is "sexton serve" running?'],
  ])('explain "%s" with no service there, in JSON too', async (line, exitCode, code, cause) => {
    const result = await commandsAt(`http://127.0.0.1:${await freePort()}`)(`${line} --json`);

    expect(result).toMatchObject(complained(exitCode, cause));
    expect(JSON.parse(result.stdout)).toEqual({ error: { code, message: expect.stringContaining(cause) } });
  });

  it('give help and their version without a config', async () => {
    expect(await Promise.all([runCli(['--help']), runCli(['--version']), runCli([])])).toMatchObject([
      printed(0, 'Exit codes'),
      { code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+/) },
      complained(2, 'Usage:'),
    ]);
  });

  it.each([
    [['done', 'done'], 0],
    [['done', 'skipped'], 3],
    [['planned'], 3],
    [['unresolved'], 3],
    [['held', 'failed'], 1],
    [['failed', 'pending'], 4],
  ])('exit for %j with %i', (statuses, code) => {
    expect(exitCodeFor(statuses.map((status) => ({ status })))).toBe(code);
  });
});
