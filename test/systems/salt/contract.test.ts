import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { PermanentError } from '../../../src/contracts/faults.js';
import { Salt, type SaltSettings } from '../../../src/systems/salt/index.js';
import { startFakeSalt } from '../../support/salt/fake-master.js';
import type { TestMaster } from '../../support/salt/master.js';
import { isSaltInstalled, startRealSalt } from '../../support/salt/real-master.js';

const targets: { name: string; start(): Promise<TestMaster> }[] = [
  { name: 'the fake master', start: startFakeSalt },
  ...(isSaltInstalled() ? [{ name: 'a real master', start: startRealSalt }] : []),
];

const FINGERPRINT = expect.stringMatching(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/);

describe.each(targets)('the Salt client, against $name', ({ start }) => {
  let master: TestMaster;

  beforeAll(async () => {
    master = await start();
    await Promise.all(['web1', 'db1'].map((id) => master.addMinion(id, { alive: true })));
  }, 240_000);
  afterAll(() => master?.close());

  function connect(settings: Partial<SaltSettings> = {}) {
    const salt = new Salt({ ...master.settings, ...settings });
    onTestFinished(() => salt.close());
    return salt;
  }

  it('finds and flushes the cache of a minion whose key is gone, and no other', async () => {
    await master.addMinion('gone1');
    await master.addMinion('gone10');
    master.removeKey('gone1');
    const salt = connect();
    const entry = { id: 'gone1', items: ['data', 'mine'] };

    expect(await salt.cached(['gone1.example.test', 'gone1'])).toEqual([entry]);
    await salt.flush(entry);

    expect(await salt.cached(['gone1'])).toEqual([]);
    expect(master.cacheOf('gone1')).toEqual([]);
    expect(master.cacheOf('gone10')).toEqual(['data', 'mine']);
  });

  it('takes a flush of what is already gone as no error', async () => {
    await expect(connect().flush({ id: 'never', items: ['data', 'mine'] })).resolves.toBeUndefined();
  });

  it('finds every minion that a host may be, in whatever case', async () => {
    for (const id of ['MIXED', 'Mixed.Example.Test', 'mixed.other.test']) await master.addMinion(id);
    const entries = await connect().cached(['mixed.example.test', 'mixed']);
    expect(entries.map(({ id }) => id)).toEqual(['MIXED', 'Mixed.Example.Test']);
  });

  it('sees through the listing, which mangles an id that ends in .p', async () => {
    await master.addMinion('App.p');
    const salt = connect();
    expect(await Promise.all([['app.p'], ['a'], ['app']].map((names) => salt.cached(names)))).toEqual([
      [{ id: 'App.p', items: ['data', 'mine'] }],
      [],
      [],
    ]);
  });

  it('does not take an empty folder for cached data', async () => {
    await master.addMinion('cleared');
    master.emptyCache('cleared');
    expect(await connect().cached(['cleared'])).toEqual([]);
  });

  it.each(['007', 'null'])('keeps the id %s from being read as YAML', async (id) => {
    await master.addMinion(id, { addresses: ['192.0.2.7'] });
    const salt = connect();
    const entry = { id, items: ['data', 'mine'] };
    expect(await salt.keys(id)).toEqual({ accepted: FINGERPRINT });
    expect(await salt.cachedAddresses(entry)).toEqual(['192.0.2.7']);
    await salt.flush(entry);
    expect(master.cacheOf(id)).toEqual([]);
  });

  it('reads cached addresses in their one spelling, without loopback and link-local', async () => {
    await master.addMinion('homed', {
      key: 'none',
      addresses: ['192.0.2.5', '169.254.0.9', '2001:DB8:0::5'],
    });
    const addresses = await connect().cachedAddresses({ id: 'homed', items: ['data', 'mine'] });
    expect(addresses).toEqual(['192.0.2.5', '2001:db8::5']);
  });

  it('knows no addresses where there are no grains, or no right to read them', async () => {
    expect(await connect().cachedAddresses({ id: 'never', items: ['data'] })).toBeUndefined();
    const limited = connect({ username: 'no-fetch' });
    expect(await limited.cachedAddresses({ id: 'web1', items: ['data'] })).toBeUndefined();
  });

  it('gives the fingerprint of each key under exactly that id', async () => {
    await master.addMinion('rebuilt');
    await master.addMinion('rebuilt', { key: 'denied' });
    await master.addMinion('new', { key: 'pending' });
    await master.addMinion('banned', { key: 'rejected' });
    const salt = connect();
    const ids = ['rebuilt', 'new', 'banned', 'REBUILT', 'master.pub', 'constructor'];

    const [rebuilt, ...others] = await Promise.all(ids.map((id) => salt.keys(id)));

    expect(rebuilt).toEqual({ accepted: FINGERPRINT, denied: FINGERPRINT });
    expect(rebuilt?.accepted).not.toBe(rebuilt?.denied);
    expect(others).toEqual([{ pending: FINGERPRINT }, { rejected: FINGERPRINT }, {}, {}, {}]);
  });

  it('tells a minion that answers from a silent one and from one without a key', async () => {
    await master.addMinion('silent');
    const salt = connect();
    const answers = await Promise.all(['web1', 'silent', 'never', 'db1'].map((id) => salt.answers(id)));
    expect(answers).toEqual([true, false, false, true]);
  });

  it('never calls a minion silent because the account may not ping it', async () => {
    const salt = connect({ username: 'web-only' });
    expect(await Promise.allSettled([salt.answers('db1'), salt.answers('web1')])).toEqual([
      { status: 'rejected', reason: expect.any(PermanentError) },
      { status: 'fulfilled', value: true },
    ]);
  });

  it('fails for good on a missing right, and names the grant', async () => {
    const failure = connect({ username: 'nobody' }).cached(['web1']);
    await expect(failure).rejects.toThrow(PermanentError);
    await expect(failure).rejects.toThrow(`- '@runner': ['cache.list$']`);
  });

  it('fails for good on a wrong password', async () => {
    await expect(connect({ password: 'wrong' }).keys('web1')).rejects.toThrow(PermanentError);
  });

  it('passes the check with the rights that it asks for, and changes nothing', async () => {
    await master.addMinion('bystander', { key: 'none' });
    const findings = await connect().check();
    expect(findings.map(({ level }) => level)).toEqual(Array(6).fill('ok'));
    expect(master.cacheOf('bystander')).toEqual(['data', 'mine']);
  });

  it('names each missing right in the check, and only warns of the optional one', async () => {
    const findings = await connect({ username: 'nobody' }).check();
    expect(findings.slice(1)).toMatchObject([
      { level: 'error', fix: expect.stringContaining(`'@wheel': ['key.finger$']`) },
      { level: 'error', fix: expect.stringContaining(`'@runner': ['cache.list$']`) },
      { level: 'error', fix: expect.stringContaining(`'@runner': ['cache.flush$']`) },
      { level: 'error', fix: expect.stringContaining(`'*': ['test.ping$']`) },
      { level: 'warning', fix: expect.stringContaining(`'@runner': ['cache.fetch$']`) },
    ]);
  });
});
