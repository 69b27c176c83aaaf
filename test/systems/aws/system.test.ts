import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../src/model/time.js';
import { aws } from '../../../src/systems/aws/index.js';
import { systemOf } from '../inventory/harness.js';
import { ACCOUNT, idOf, REGION, refusal, startFakeEc2 } from './fake-ec2.js';

const OTHER_ACCOUNT = '444455556666';
const OTHER_REGION = 'us-east-1';
const HERE = { owner: ACCOUNT, region: REGION };

async function start(settings = {}, states = ['running']) {
  const ec2 = await startFakeEc2();
  for (const [index, state] of states.entries()) ec2.put(index + 1, state);
  const system = systemOf(aws, { ...ec2.settings, ...settings });
  function about(n: number, machine = {}, locations: object[] = [HERE]) {
    const whereabouts = locations.map((location) => ({ instanceId: idOf(n), location }));
    return system.answer(`web${n}`, { instanceIds: [idOf(n)], ...machine }, { whereabouts });
  }
  return { ec2, about, ...system };
}

it('lists every page, and counts all but a terminated instance as living', async () => {
  const { list, about, find } = await start({}, [
    'pending',
    'stopped',
    'shutting-down',
    'terminated',
    'running',
  ]);
  expect((await list()).map(({ instanceId }) => instanceId)).toEqual([1, 2, 3, 5].map(idOf));
  expect(await Promise.all([2, 3, 4].map((n) => about(n)))).toEqual(['present', 'present', 'absent']);
  expect(await find(idOf(4))).toMatchObject({ name: 'web4.example.test', addresses: [], isGone: true });
});

it.each([
  [{}, 'web1.example.test', ['10.0.0.1', '2001:db8::1']],
  [{ nameFrom: ['tag:Host', 'privateDnsName'], addresses: 'public' }, 'ip-1.ec2.internal', ['192.0.2.1']],
  [
    { nameFrom: ['instanceId'], addresses: 'all' },
    `${idOf(1)}.example.test`,
    ['10.0.0.1', '2001:db8::1', '192.0.2.1'],
  ],
])('reads an instance with %j', async (settings, name, addresses) => {
  const { ec2, list } = await start(settings);
  ec2.put(
    1,
    'running',
    `<privateDnsName>ip-1.ec2.internal</privateDnsName><ipAddress>192.0.2.1</ipAddress>
    <privateIpAddress>10.0.0.1</privateIpAddress><ipv6Address>2001:DB8::1</ipv6Address>`,
  );
  expect(await list()).toMatchObject([{ name, addresses }]);
});

it.each([
  [403, refusal('UnauthorizedOperation'), 'allow ec2:DescribeInstances'],
  [400, refusal('InvalidParameterValue'), 'EC2 in eu-west-1 could not be asked'],
  [200, '', 'no list of instances'],
  [200, '<html><body>Sign in</body></html>', 'no list of instances'],
  [200, '<R><reservationSet/><nextToken>2</nextToken></R>', 'in a circle'],
])('gives no part of a list whose second page is %i %j', async (status, body, message) => {
  const { ec2, list } = await start({}, ['running', 'running', 'running']);
  ec2.faults.set(2, [status, body]);
  await expect(list()).rejects.toThrow(message);
});

it("gives an instance's public and secondary addresses apart from its own", async () => {
  const { ec2, list } = await start();
  ec2.put(
    1,
    'running',
    `<privateIpAddress>10.0.0.1</privateIpAddress><ipAddress>192.0.2.1</ipAddress>
    <networkInterfaceSet><item>
      <attachment><deviceIndex>1</deviceIndex></attachment>
      <privateIpAddressesSet><item>
        <privateIpAddress>10.0.1.1</privateIpAddress><association><publicIp>192.0.2.2</publicIp></association>
      </item></privateIpAddressesSet>
      <ipv6AddressesSet><item><ipv6Address>2001:DB8::2</ipv6Address></item></ipv6AddressesSet>
    </item></networkInterfaceSet>`,
  );
  expect(await list()).toMatchObject([
    { addresses: ['10.0.0.1'], otherAddresses: ['192.0.2.1', '10.0.1.1', '192.0.2.2', '2001:db8::2'] },
  ]);
});

it('sees the instances that an account hides because another service runs them', async () => {
  const { ec2, list, about } = await start({ account: ACCOUNT }, ['running', 'running']);
  ec2.managed.add(idOf(2));
  expect([await about(2), (await list()).length]).toEqual(['present', 2]);
});

describe('with several regions', () => {
  async function startInTwo() {
    const world = await start({ region: [REGION, OTHER_REGION] }, ['running', 'running', 'terminated']);
    world.ec2.regions.set(idOf(2), OTHER_REGION).set(idOf(3), OTHER_REGION);
    return world;
  }

  it('lists and finds the instances of each', async () => {
    const { list, about } = await startInTwo();
    const there = { owner: ACCOUNT, region: OTHER_REGION };
    expect(await list()).toMatchObject([{ location: HERE }, { instanceId: idOf(2), location: there }]);
    expect(
      await Promise.all([about(1, {}, []), about(2, {}, []), about(3, {}, []), about(9, {}, [there])]),
    ).toEqual(['present', 'present', 'absent', 'absent']);
  });

  it('gives no list and denies no instance while one fails, but still finds those of the others', async () => {
    const { ec2, list, about } = await startInTwo();
    ec2.downRegions.add(OTHER_REGION);
    await expect(list()).rejects.toThrow('EC2 in us-east-1 answered AuthFailure');
    await expect(about(2)).rejects.toThrow('AuthFailure');
    expect(await about(1)).toBe('present');
  });
});

it('never calls a machine absent for want of an EC2 id', async () => {
  const { answer } = await start({ account: ACCOUNT });
  expect(await Promise.all([answer('web1'), answer('web2', { instanceIds: ['*'] })])).toEqual([
    'present',
    'unknown',
  ]);
});

describe('an instance that EC2 does not know', () => {
  it('is not dead just after its launch', async () => {
    const { about } = await start({ account: ACCOUNT });
    const bornAgo = (minutes: number) => about(9, { born: Date.now() - minutes * MINUTE });
    expect(await Promise.all([bornAgo(1), about(9, { born: null }), bornAgo(6)])).toEqual([
      'unknown',
      'unknown',
      'absent',
    ]);
  });

  it.each([
    [[HERE], 'absent'],
    [[{ owner: OTHER_ACCOUNT, region: REGION }], 'unknown'],
    [[{ owner: ACCOUNT, region: OTHER_REGION }], 'unknown'],
    [[HERE, { owner: ACCOUNT, region: OTHER_REGION }], 'unknown'],
    [[{ owner: ACCOUNT }], 'unknown'],
    [[], 'unknown'],
  ])('is, where its events place it at %j, %s', async (locations, answer) => {
    const { about } = await start({ account: ACCOUNT });
    expect(await about(9, {}, locations)).toBe(answer);
  });

  it('is absent if it was seen there, even without `account`', async () => {
    const { ec2, list, about, check } = await start({}, ['running', 'running']);
    await list();
    ec2.instances.delete(idOf(2));
    expect(await Promise.all([about(2, {}, []), about(9, {}, [])])).toEqual(['absent', 'unknown']);
    expect(await check()).toMatchObject([
      { level: 'ok' },
      { level: 'warning', fix: expect.stringContaining(ACCOUNT) },
    ]);
  });

  it("is not absent by another account's word, or an empty one's", async () => {
    const { ec2, about, check } = await start({ account: OTHER_ACCOUNT });
    const message = `the AWS credentials are those of account ${ACCOUNT}, not ${OTHER_ACCOUNT}`;
    await expect(about(9)).rejects.toThrow(message);
    expect(await check()).toMatchObject([{ level: 'error', message }]);
    ec2.instances.clear();
    expect(await about(9)).toBe('unknown');
  });

  it('costs two calls for each 200', async () => {
    const { ec2, about } = await start({ account: ACCOUNT });
    const answers = await Promise.all(Array.from({ length: 1000 }, (_, n) => about(n + 2)));
    expect(new Set(answers)).toEqual(new Set(['absent']));
    expect(ec2.calls).toBeLessThanOrEqual(10);
  });
});

it("loads none of AWS's client until an aws system is asked something", async () => {
  const { settings } = await startFakeEc2();
  const script = `
    import { createRequire } from 'node:module';
    import { catalog } from './dist/src/app/catalog.js';
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('@aws-sdk'));
    const system = catalog.systems.find(({ type }) => type === 'aws').create(${JSON.stringify(settings)}, {});
    const before = isLoaded();
    await system.inventory.list();
    await system.close();
    console.log(JSON.stringify([before, isLoaded()]));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(JSON.parse(stdout)).toEqual([false, true]);
});
