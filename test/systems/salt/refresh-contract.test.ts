import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { PILLAR_SECRET, type TestMaster } from '../../../scripts/lab/salt/master.js';
import { isSaltInstalled, startRealSalt } from '../../../scripts/lab/salt/real-master.js';
import { Salt } from '../../../src/systems/salt/index.js';
import { checkRefresh } from '../../../src/systems/salt/refresh/check.js';
import { refreshPeers } from '../../../src/systems/salt/refresh/peers.js';
import { type Demand, refreshOnDemand } from '../../../src/systems/salt/refresh/route.js';
import type { MinionValues } from '../../../src/systems/salt/refresh/values.js';
import { startFakeSalt } from '../../support/salt/fake-master.js';
import { FakePillar, RENDER_ERROR } from '../../support/salt/fake-pillar.js';

interface Stage {
  master: TestMaster;
  /** What the master renders from now on, and how many seconds that takes. */
  serve(pillar: MinionValues | 'broken', seconds?: number): void;
}

async function fakeStage(): Promise<Stage> {
  const master = await startFakeSalt();
  const fake = new FakePillar(master);
  return {
    master,
    serve(pillar, seconds = 0) {
      fake.renderTime = seconds * 1000;
      if (pillar === 'broken') fake.break();
      else fake.render = () => pillar;
    },
  };
}

async function realStage(): Promise<Stage> {
  const pillar = ['saltutil.refresh_pillar$', 'pillar.item$'];
  const others = ['saltutil.refresh_grains$', 'grains.item$', 'mine.update$', 'mine.valid$'];
  const morePermissions = [{ '*': [...pillar, ...others] }, { '@runner': ['mine.get$'] }];
  const master = await startRealSalt({ morePermissions });
  const folder = join(master.root, 'pillar');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'top.sls'), "base: {'*': [common]}");

  const serve: Stage['serve'] = (values, seconds = 0) => {
    const body = values === 'broken' ? '{{ no_such_variable }}' : JSON.stringify(values, null, 1);
    writeFileSync(join(folder, 'common.sls'), `{% do salt['test.sleep'](${seconds}) %}\n${body}`);
  };
  serve({});
  return { master, serve };
}

const stages = [
  { name: 'the fake master', start: fakeStage },
  ...(isSaltInstalled() ? [{ name: 'a real master', start: realStage }] : []),
];

describe.each(stages)('a refresh, against $name', ({ start }) => {
  let stage: Stage;

  beforeAll(async () => {
    stage = await start();
    await Promise.all(['web1', 'web2'].map((id) => stage.master.addMinion(id, { alive: true })));
    await stage.master.addMinion('away1');
  }, 240_000);
  afterAll(() => stage?.master.close());

  function connect(username = 'sexton') {
    const salt = new Salt({ ...stage.master.settings, username });
    onTestFinished(() => salt.close());
    return salt;
  }

  const demand = (more: Partial<Demand> = {}) =>
    refreshOnDemand(connect(), { what: 'pillar', targets: ['web*'], expect: [], timeout: 50_000, ...more });

  const statuses = async (more: Partial<Demand>) => (await demand(more)).minions.map(({ status }) => status);

  async function inMemory(key: string) {
    const call = { client: 'local', fun: 'pillar.item', tgt: 'web*', arg: [key] } as const;
    return (await connect().api.run([call]))[0];
  }

  it('proves new values, nested and of any type', async () => {
    stage.serve({ app: { revision: 7, live: true, tag: '007' } });
    const expected = Object.entries({ 'app:revision': '7', 'app:live': 'True', 'app:tag': '007' });

    expect(await demand({ expect: expected })).toEqual({
      status: 'done',
      reason: null,
      minions: ['web1', 'web2'].map((id) => ({ id, status: 'refreshed', reason: null })),
    });
  });

  it('calls a minion with another value stale, and shows neither value', async () => {
    stage.serve({ password: PILLAR_SECRET });
    const report = await demand({ targets: ['web1'], expect: [['password', 'another-secret']] });

    expect(report).toMatchObject({ status: 'failed', minions: [{ id: 'web1', status: 'stale' }] });
    expect(JSON.stringify(report)).not.toContain('secret');
  });

  it('stops at the canary when the render fails, so that the rest keep their pillar', async () => {
    stage.serve({ revision: 1 });
    await demand();
    stage.serve('broken');

    expect(await demand()).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining(RENDER_ERROR),
      minions: [{ status: 'error' }, { status: 'not-attempted' }],
    });
    expect(await inMemory('revision')).toEqual({ web1: { revision: '' }, web2: { revision: 1 } });
  });

  it('refreshes the others when a minion is silent, and fails', async () => {
    stage.serve({ revision: 2 });

    expect(await demand({ targets: ['*'], expect: [['revision', '2']] })).toMatchObject({
      status: 'failed',
      reason: 'away1: it did not answer',
      minions: [{ status: 'silent' }, { status: 'refreshed' }, { status: 'refreshed' }],
    });
  });

  it('finds a departed minion in a pillar, until the master stops rendering it', async () => {
    const peers = { targets: ['web1'], keys: ['peers'], timeout: 50_000 };
    const remnants = async () =>
      (await refreshPeers(connect(), peers, [{ spellings: ['gone1'], isDead: true }])).remnants.get('web1');

    stage.serve({ peers: { web2: '192.0.2.2', GONE1: '192.0.2.9' } });
    expect(await remnants()).toEqual(new Map([['gone1', 'peers']]));
    stage.serve({ peers: { web2: '192.0.2.2', gone10: '192.0.2.10' } });
    expect(await remnants()).toEqual(new Map());
  });

  it('reads the grains back from the minion', async () => {
    stage.serve({});
    expect(await statuses({ what: 'grains', expect: [['id', 'web1']] })).toEqual(['refreshed', 'stale']);
  });

  it("finds minions by grain, the silent ones too, and not by what the master's cache lacks", async () => {
    const ids = async (...targets: string[]) =>
      (await demand({ targets })).minions.map(({ id, status }) => `${id} ${status}`);

    expect(await demand({ targets: ['web1', 'G@id:db*'] })).toMatchObject({
      reason: 'no accepted minion matches G@id:db*',
      minions: [],
    });
    await connect().api.run([{ client: 'runner', fun: 'cache.flush', kwarg: { bank: 'minions/web2' } }]);
    expect(await ids('G@id:*1')).toEqual(['away1 silent', 'web1 refreshed']);
    expect(await ids('G@id:web2', 'web?')).toEqual(['web1 refreshed', 'web2 refreshed']);
  });

  it('reads the mine back from the master', async () => {
    expect(await statuses({ what: 'mine', expect: [['test.ping', 'true']] })).toEqual([
      'refreshed',
      'refreshed',
    ]);
  });

  it('checks its rights and its targets, and refreshes nothing', async () => {
    stage.serve({ checked: true });
    const levels = async (username: string, target: string) =>
      (await checkRefresh(connect(username), [target])).map(({ level }) => level);

    expect(await levels('sexton', 'web*')).toEqual(['ok', 'ok', 'ok']);
    expect(await levels('no-fetch', 'wbe*')).toEqual(['error', 'error', 'warning']);
    expect(await inMemory('checked')).toEqual({ web1: { checked: '' }, web2: { checked: '' } });
  });

  it('does not believe the true of a minion that gave up waiting', async () => {
    stage.serve({ revision: 3 }, 8);

    expect(await demand({ timeout: 4000 })).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('timed out'),
      minions: [{ status: 'unproven' }, { status: 'not-attempted' }],
    });
  });
});
