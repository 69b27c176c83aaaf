import { expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { loadConfig } from '../../src/config/load.js';
import { parseQueueUrl } from '../../src/sources/sqs/url.js';
import { scratchFolder, writeConfig } from '../support/config.js';

const load = (queue: object, systems = {}) =>
  loadConfig(writeConfig(scratchFolder(), { systems, sources: { queue } }), catalog);

it.each([
  ['sqs.eu-west-1.amazonaws.com', 'eu-west-1'],
  ['sqs.cn-north-1.amazonaws.com.cn', 'cn-north-1'],
  ['sqs-fips.us-east-2.amazonaws.com', 'us-east-2'],
  ['vpce-0a1b-c2d3.sqs.eu-west-1.vpce.amazonaws.com', 'eu-west-1'],
  ['eu-west-1.queue.amazonaws.com', 'eu-west-1'],
  ['127.0.0.1:5000', undefined],
])('finds the region of a queue at %s', (host, region) => {
  expect(parseQueueUrl(`https://${host}/111122223333/sexton`).region).toBe(region);
});

it('gives an sqs source the only aws system', () => {
  const url = 'https://sqs.eu-west-1.amazonaws.com/111122223333/sexton';
  expect(load({ type: 'sqs', url }, { ec2: { type: 'aws' } }).sources[0].settings.system).toBe('ec2');
});

it.each([
  [{ type: 'sqs', url: 'arn:aws:sqs:eu-west-1:111122223333:sexton' }, "expected a queue's URL"],
  [{ url: 'rabbit://nova:hunter2@broker' }, "expected one broker's URL"],
  [{ url: 'amqp://nova:123/hunter2@broker' }, "expected one broker's URL"],
  [{ url: 'amqp://nova:hunter2@one:5672,nova:hunter2@two:5672/' }, "expected one broker's URL"],
  [{ url: 'amqp://nova:hunter2@broker?heartbeat=soon' }, 'a number of seconds'],
  [{ ca: 'ca.pem' }, 'amqps://'],
  [{ topics: ['#'] }, 'no wildcard'],
  [{ queue: 'notifications.info' }, "Nova's own"],
])('refuses %j, and shows no password', (settings, problem) => {
  const loading = () => load({ type: 'amqp', url: 'amqp://nova:hunter2@broker', ...settings });

  expect(loading).toThrow(problem);
  expect(loading).not.toThrow('hunter2');
});
