import Type from 'typebox';
import type { Finding } from '../../contracts/finding.js';
import type { Received, SourceType } from '../../contracts/source.js';
import { InputError, UnauthorizedError } from '../../model/errors.js';
import { BaseUrl } from '../../systems/http.js';
import { errorFinding } from '../../systems/setup.js';
import { Parsed, Section } from '../../toolkit/settings.js';
import { Accounts, AwsReader } from '../aws/reader.js';
import { readQueued } from '../messages.js';
import { SqsClient, type SqsSettings } from './client.js';
import { SqsConnection } from './connection.js';
import { parseQueueUrl } from './url.js';

const QueueUrl = Parsed('queue-url', parseQueueUrl);

const schema = Section({
  url: QueueUrl({ description: "The queue's URL." }),
  accounts: Accounts,
  region: Type.Optional(
    Type.String({
      pattern: '^[a-z0-9-]+$',
      description: "The queue's region, such as eu-west-1, if its URL does not say.",
    }),
  ),
  endpoint: Type.Optional(BaseUrl({ description: "A URL for SQS, in place of the queue's own host." })),
  profile: Type.Optional(Type.String({ minLength: 1, description: "A profile in AWS's shared config." })),
});

/** EC2's and Auto Scaling's events, from a queue. Its policy decides who may send, so no signature is checked. */
export const sqsSource: SourceType<typeof schema> = {
  type: 'sqs',
  description: "Pulls [EC2's events](../systems/sqs.md) from an SQS queue.",
  schema,
  uniqueNames: false,
  isCloud: true,
  takesInventory: true,
  inventoryType: 'aws',
  followsBus: true,

  create(settings) {
    const reader = new AwsReader(settings);

    function read(body: Buffer, now: number): Received {
      try {
        return readQueued(body, (message) => reader.read(message, now));
      } catch (error) {
        throw error instanceof UnauthorizedError ? new InputError(error.message) : error;
      }
    }

    return {
      read,
      queue: {
        connect: async (onState) => new SqsConnection(await SqsClient.open(settings), onState),
        check: () => checkQueue(settings),
      },
    };
  },
};

const noDeadLetters = (isFifo: boolean): Finding => ({
  level: 'warning',
  message: `it has no dead-letter queue, so a message that cannot be read ${isFifo ? 'is deleted' : 'comes back until it expires'}`,
  fix: 'give it a redrive policy, as docs/systems/sqs.md describes',
});

/** The right to receive cannot be tried without taking a message. */
async function checkQueue(settings: SqsSettings): Promise<Finding[]> {
  const client = await SqsClient.open(settings);
  try {
    const { waiting, isFifo, hasDeadLetterQueue } = await client.attributes();
    const message = `the queue ${parseQueueUrl(settings.url).name} answers; messages waiting: ${waiting}`;
    return [{ level: 'ok', message }, ...(hasDeadLetterQueue ? [] : [noDeadLetters(isFifo)])];
  } catch (error) {
    return [errorFinding(error, "check `url`, and the AWS credentials in sexton's environment")];
  } finally {
    client.close();
  }
}
