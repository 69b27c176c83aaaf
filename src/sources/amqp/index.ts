import { randomUUID } from 'node:crypto';
import Type from 'typebox';
import type { Finding } from '../../contracts/finding.js';
import type { SourceType } from '../../contracts/source.js';
import { errorFinding } from '../../systems/setup.js';
import { Parsed, Path, Secret, Section } from '../../toolkit/settings.js';
import { readQueued } from '../messages.js';
import { novaSettings } from '../openstack/settings.js';
import { translateNotification } from '../openstack/translate.js';
import { assertExchangeExists, type Binding, deadLettersOf, findQueue } from './binding.js';
import { Broker, type BrokerSettings, ifFound } from './broker.js';
import { AmqpConnection, keepFilling } from './connection.js';
import { parseBrokerUrl } from './url.js';

const BrokerUrl = Parsed('broker-url', parseBrokerUrl);

/** A wildcard in a routing key would copy Nova's calls between its services too. */
const Name = (description: string, options = {}) =>
  Type.String({ pattern: '^[\\w.:-]{1,200}$', description, ...options });

const schema = Section({
  url: BrokerUrl({
    writeOnly: true,
    description: 'The broker, as `amqps://user:password@host:5671/vhost`, or with `amqp://` for no TLS.',
  }),
  username: Type.Optional(Type.String({ minLength: 1, description: "In place of the URL's user." })),
  password: Type.Optional(Secret({ description: "In place of the URL's password. It needs no encoding." })),
  ca: Type.Optional(Path({ description: "A PEM file of the authorities behind the broker's certificate." })),
  exchange: Name("Nova's `control_exchange`.", { default: 'nova' }),
  topics: Type.Array(Name('A topic has letters, digits, ".", ":", "-" and "_", and no wildcard.'), {
    minItems: 1,
    default: ['notifications', 'versioned_notifications'],
    description: 'The topics that Nova notifies on. The queue is bound to `TOPIC.info` for each.',
  }),
  queue: Type.Optional(Name("A queue that nothing else reads. By default, `sexton-` and the source's name.")),
  ...novaSettings,
});

/** Failures go under `.error`, and none of them is a birth or a death. */
const routingKeyOf = (topic: string): string => `${topic}.info`;

/** Nova's notifications, straight from its message bus. */
export const amqpSource: SourceType<typeof schema> = {
  type: 'amqp',
  description: "Pulls [Nova's notifications](../systems/amqp.md) from RabbitMQ.",
  schema,
  uniqueNames: false,
  isCloud: true,
  takesInventory: true,
  inventoryType: 'openstack',
  followsBus: true,

  flawIn({ url, ca, queue, topics }) {
    if (ca && parseBrokerUrl(url).protocol !== 'amqps') return '"ca" needs a "url" that starts with amqps://';
    if (topics.some((topic) => routingKeyOf(topic) === queue))
      return `the queue ${queue} is Nova's own, and sexton would take messages from its other readers`;
    return undefined;
  },

  create(settings, { name, domain }) {
    const { exchange, queue = `sexton-${name}`, topics, projects, region } = settings;
    const binding = { exchange, queue, routingKeys: topics.map(routingKeyOf) };
    return {
      read: (body, now) =>
        readQueued(body, (message) => translateNotification(message, { projects, region, domain, now })),
      queue: {
        connect: async (onState, signal) =>
          new AmqpConnection(await Broker.connect(settings, signal), binding, onState).open(),
        keepFilling: (signal) => keepFilling(settings, binding, signal),
        check: () => checkBroker(settings, binding),
      },
    };
  },
};

async function checkBroker(settings: BrokerSettings, binding: Binding): Promise<Finding[]> {
  try {
    const broker = await Broker.connect(settings, new AbortController().signal);
    return await checkBinding(broker, binding).finally(() => broker.close());
  } catch (error) {
    return [errorFinding(error, 'check `url`, and that the broker is up')];
  }
}

async function checkBinding(broker: Broker, binding: Binding): Promise<Finding[]> {
  const { queue, exchange } = binding;
  await assertExchangeExists(broker, binding);
  await proveRights(broker, { write: queue, read: exchange });
  await proveRights(broker, { write: queue, read: queue });
  const found = await findQueue(broker, binding);
  if (!found) await proveRights(broker, { write: deadLettersOf(binding), read: deadLettersOf(binding) });
  return [
    { level: 'ok', message: `it logs in, and may bind to the exchange "${exchange}"` },
    {
      level: 'ok',
      message: found
        ? `the queue "${queue}" exists; messages waiting: ${found.messageCount}`
        : `the queue "${queue}" will be declared by "sexton serve", if the user may configure it`,
    },
  ];
}

/** Rights go by name alone, and to undo a binding that was never made takes these two. */
async function proveRights(broker: Broker, { write, read }: { write: string; read: string }): Promise<void> {
  await ifFound(broker.request((channel) => channel.unbindQueue(write, read, randomUUID())));
}
