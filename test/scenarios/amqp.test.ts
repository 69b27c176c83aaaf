import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { isRabbitInstalled, RABBIT_PASSWORD, type Rabbit, startRabbit } from '../../scripts/lab/rabbitmq.js';
import { catalog } from '../../src/app/catalog.js';
import { checkUp } from '../../src/app/check.js';
import { loadConfig } from '../../src/config/load.js';
import { CROWDED } from '../../src/model/host.js';
import { sample, writtenBy } from '../sources/cloud-samples.js';
import { authorityIn } from '../support/certificates.js';
import { scratchFolder, writeConfig } from '../support/config.js';
import { redisServer, runCli } from '../support/processes.js';
import { startSexton } from '../support/sexton.js';
import { destroyed, recordsOf, startWorld } from '../support/world.js';
import {
  counted,
  describeQueue,
  healthOf,
  startPaused,
  storedIn,
  untilHealthy,
  withSource,
} from './queues/contract.js';

const DEATH = sample('nova-legacy-delete-end.json');

function deathOf(instanceId: string, hostname = instanceId) {
  const payload = { ...DEATH.payload, instance_id: instanceId, hostname };
  return JSON.stringify({ ...DEATH, message_id: instanceId, payload });
}

describe.skipIf(!isRabbitInstalled())('the amqp source, on a real RabbitMQ', { timeout: 120_000 }, () => {
  let rabbit: Rabbit;
  let folder: string;
  let ca: string;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'sexton-test-'));
    const authority = authorityIn(folder);
    ca = authority.ca;
    rabbit = await startRabbit(authority.issue('broker', 'IP:127.0.0.1'));
    await declareExchange();
  }, 200_000);

  afterAll(async () => {
    await rabbit?.close();
    rmSync(folder, { recursive: true, force: true });
  });

  const declareExchange = () =>
    rabbit.asAdmin((channel) => channel.assertExchange('nova', 'topic', { durable: false }));
  const inspect = (queue: string) => rabbit.asAdmin((channel) => channel.checkQueue(queue));
  const countIn = async (queue: string) => (await inspect(queue)).messageCount;
  const publish = (key: string, ...bodies: string[]) =>
    rabbit.asAdmin(async (channel) => {
      for (const body of bodies) channel.publish('nova', key, Buffer.from(body), { persistent: true });
    });

  /** The queue is the operator's own here, with arguments that sexton does not know. */
  async function setUp() {
    const [queue, deadLetters] = [`sexton-${randomUUID()}`, randomUUID()];
    await rabbit.asAdmin(async (channel) => {
      await channel.assertQueue(deadLetters);
      await channel.assertQueue(queue, { deadLetterExchange: '', deadLetterRoutingKey: deadLetters });
    });
    return {
      queue,
      source: { type: 'amqp', url: rabbit.url, queue },
      send: (...bodies: string[]) => publish('notifications.info', ...bodies),
      count: () => countIn(queue),
      countDeadLetters: () => countIn(deadLetters),
      deathOf,
      irrelevant: JSON.stringify(sample('nova-soft-delete-end.json')),
    };
  }

  async function check(source: object) {
    const sections = await checkUp(loadConfig(writeConfig(scratchFolder(), withSource(source)), catalog));
    return sections.find(({ subject }) => subject === 'source queue').findings;
  }

  describeQueue(setUp);

  it("needs only a URL, and takes nothing from Nova's other readers", async () => {
    await rabbit.asAdmin(async (channel) => {
      await channel.assertQueue('versioned_notifications.info');
      await channel.bindQueue('versioned_notifications.info', 'nova', 'versioned_notifications.info');
    });
    const { sexton, records } = await startWorld(withSource({ type: 'amqp', url: rabbit.url }));
    const notify = (file: string) => publish('versioned_notifications.info', JSON.stringify(sample(file)));
    await untilHealthy(sexton);

    await notify('nova-create-end.json');
    await expect.poll(records).toEqual(recordsOf('node7.example.test', '192.0.2.17', '2001:db8::17'));
    await notify('nova-delete-end-oslo2.json');
    await expect.poll(records).toEqual([]);

    await sexton.restart({ sources: {} });
    await expect.poll(() => inspect('sexton-queue')).toMatchObject({ consumerCount: 0, messageCount: 0 });
    expect(await countIn('versioned_notifications.info')).toBe(2);
    expect(writtenBy(sexton)).not.toMatch(/of-the-broker|placeholder-never-store/);
  });

  it('lets other names pass more refused messages than it prefetches, and keeps those', async () => {
    const { source, send, countDeadLetters } = await setUp();
    const sexton = await startPaused({ eventsPerName: 1, ...withSource(source) });
    const ids = (count: number, prefix: string) => Array.from({ length: count }, (_, n) => `${prefix}-${n}`);
    await sexton.post(ids(CROWDED + 2, 'old').map((instanceId) => destroyed({ name: 'web1', instanceId })));

    await send(...ids(150, 'new').map((id) => deathOf(id, 'web1')), deathOf('other'));
    await expect.poll(() => storedIn(sexton)).toEqual(['other']);
    await sexton.reload({ eventsPerName: 500 });

    await expect.poll(() => storedIn(sexton)).toHaveLength(151);
    expect(await countDeadLetters()).toBe(0);
  });

  it('empties its queue while the exchange is missing, and binds again when that is back', async () => {
    const { source, queue, send } = await setUp();
    const sexton = await startPaused(withSource(source));

    await rabbit.asAdmin((channel) => channel.deleteExchange('nova'));
    try {
      await expect.poll(async () => (await healthOf(sexton)).detail).toContain('"nova" does not exist');
      await rabbit.asAdmin(async (channel) => channel.sendToQueue(queue, Buffer.from(deathOf('i-1'))));
      await expect.poll(() => storedIn(sexton)).toEqual(['i-1']);
    } finally {
      await declareExchange();
    }
    await untilHealthy(sexton);
    await send(deathOf('i-2'));

    await expect.poll(() => storedIn(sexton)).toEqual(['i-1', 'i-2']);
  });

  it('declares its queue again if that is deleted', async () => {
    const { source, queue, send } = await setUp();
    const sexton = await startPaused(withSource(source));

    await rabbit.asAdmin((channel) => channel.deleteQueue(queue));

    await expect.poll(() => send(deathOf('i-1')).then(() => counted(sexton, 'stored'))).toBe(1);
  });

  it('binds its queue though Redis has been away since it started', async () => {
    const queue = `sexton-${randomUUID()}`;
    const redis = await redisServer();
    const sexton = await startSexton({
      redis: redis.url,
      ...withSource({ type: 'amqp', url: rabbit.url, queue }),
    });

    const sendAndCount = () => publish('notifications.info', deathOf('i-1')).then(() => countIn(queue));
    await expect.poll(sendAndCount, { interval: 200 }).toBeGreaterThan(0);
    await redis.start();

    await expect.poll(() => storedIn(sexton)).toEqual(['i-1']);
  });

  it('keeps what it cannot read beside a queue that it declared', async () => {
    const queue = `sexton-${randomUUID()}`;
    await startPaused(withSource({ type: 'amqp', url: rabbit.url, queue }));

    await publish('notifications.info', 'not JSON');

    await expect.poll(() => countIn(`${queue}.unreadable`)).toBe(1);
  });

  it('is set up by init, and passes check over TLS with a private CA', async () => {
    const cwd = scratchFolder();
    const env = { AMQP_PASSWORD: RABBIT_PASSWORD };

    const init = await runCli(['init', '--amqp', `127.0.0.1:${rabbit.tlsPort}`, '--amqp-ca', ca], { cwd });
    const checked = await runCli(['check'], { cwd, env });

    expect(init).toMatchObject({ code: 0, stdout: expect.stringContaining('Set AMQP_PASSWORD') });
    expect(checked).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('"sexton-nova" will be declared'),
    });
    expect(readFileSync(join(cwd, 'sexton.yaml'), 'utf8')).toContain('amqps://127.0.0.1');
  });

  it.each([
    ['refused the login', () => ({ url: rabbit.url.replace('@', '-mistyped@') })],
    ['refused the virtual host', () => ({ url: `${rabbit.url}/other` })],
    [
      'is not trusted',
      () => ({ url: rabbit.url.replace('amqp', 'amqps').replace(/\d+$/, `${rabbit.tlsPort}`) }),
    ],
    ['the exchange "cinder" does not exist', () => ({ exchange: 'cinder' })],
    ["access to queue 'other'", () => ({ queue: 'other' })],
    ["refused for user 'deaf'", () => ({ username: 'deaf' })],
  ])('has check say "%s", and no password', async (message, mistake) => {
    const findings = await check({ type: 'amqp', url: rabbit.url, ...mistake() });

    expect(findings).toMatchObject([{ level: 'error', message: expect.stringContaining(message) }]);
    expect(JSON.stringify(findings)).not.toContain('of-the-broker');
  });
});
