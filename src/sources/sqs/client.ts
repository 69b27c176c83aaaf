import type { Message, SQS } from '@aws-sdk/client-sqs';
import { unlessAborted, withDeadline } from '../../async/waiting.js';
import { messageOf } from '../../model/errors.js';
import { SECOND } from '../../model/time.js';
import { proxiedTransport } from '../../net/clients.js';
import { SetupError } from '../../systems/setup.js';
import { defaultRegion, parseQueueUrl } from './url.js';

/** The most that SQS gives or deletes in one call. */
export const BATCH = 10;

/** On top of the time that a receive is asked to wait. */
const TIMEOUT = 15 * SECOND;

const RIGHTS = 'allow sqs:ReceiveMessage, sqs:DeleteMessage and sqs:GetQueueAttributes on the queue';

const FIXES: Record<string, string> = {
  QueueDoesNotExist: 'correct `url`, or create the queue',
  AccessDenied: RIGHTS,
  AccessDeniedException: RIGHTS,
  KmsAccessDenied: "allow kms:Decrypt on the queue's key",
};

export interface SqsSettings {
  url: string;
  region?: string;
  endpoint?: string;
  profile?: string;
}

interface QueueAttributes {
  waiting: number;
  isFifo: boolean;
  hasDeadLetterQueue: boolean;
}

/** The three calls that sexton makes of one queue. */
export class SqsClient {
  private constructor(
    private readonly sdk: SQS,
    private readonly url: string,
  ) {}

  /** The SDK is large, so it is loaded only here. */
  static async open({ url, region, endpoint, profile }: SqsSettings): Promise<SqsClient> {
    const { SQS } = await import('@aws-sdk/client-sqs');
    const address = parseQueueUrl(url);
    const sdk = new SQS({
      region: region ?? address.region ?? defaultRegion(),
      endpoint: endpoint ?? (address.isUsualHost ? undefined : address.origin),
      // Otherwise the URL's host would win over an endpoint that the environment or the profile names.
      useQueueUrlAsEndpoint: false,
      profile,
      ...proxiedTransport(),
    });
    return new SqsClient(sdk, url);
  }

  async receive(wait: number, signal: AbortSignal): Promise<Message[]> {
    const request = { QueueUrl: this.url, MaxNumberOfMessages: BATCH, WaitTimeSeconds: wait / SECOND };
    try {
      const { Messages = [] } = await this.call(
        (options) => unlessAborted(this.sdk.receiveMessage(request, options), signal),
        wait + TIMEOUT,
      );
      return Messages;
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    }
  }

  async delete(messages: Message[]): Promise<void> {
    const Entries = messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    const { Failed = [] } = await this.call((options) =>
      this.sdk.deleteMessageBatch({ QueueUrl: this.url, Entries }, options),
    );
    // These come with a 200, so the SDK does not throw.
    if (Failed[0]) throw new Error(`SQS did not delete ${Failed.length} of the messages: ${Failed[0].Code}`);
  }

  async attributes(): Promise<QueueAttributes> {
    const { Attributes } = await this.call((options) =>
      this.sdk.getQueueAttributes({ QueueUrl: this.url, AttributeNames: ['All'] }, options),
    );
    // The SDK reads an empty 200 as a reply with no fields.
    if (!Attributes) throw new Error("SQS's reply holds no attributes of the queue");
    return {
      waiting: Number(Attributes.ApproximateNumberOfMessages),
      isFifo: Attributes.FifoQueue === 'true',
      hasDeadLetterQueue: Boolean(Attributes.RedrivePolicy),
    };
  }

  close(): void {
    this.sdk.destroy();
  }

  /** The SDK's own timeout does not end a request. */
  private async call<T>(
    send: (options: { abortSignal: AbortSignal }) => Promise<T>,
    timeout = TIMEOUT,
  ): Promise<T> {
    const request = new AbortController();
    try {
      return await withDeadline(send({ abortSignal: request.signal }), timeout, 'it');
    } catch (error) {
      request.abort();
      throw explained(error);
    }
  }
}

function explained(cause: unknown): Error {
  const code = cause instanceof Error ? cause.name : '';
  const fix = FIXES[code];
  if (fix) return new SetupError(`SQS answered ${code}`, fix);
  return new Error(`SQS could not be asked: ${messageOf(cause).split('\n', 1)[0]}`, { cause });
}
