import { verify } from 'node:crypto';
import type { Logger } from 'pino';
import { UnverifiableError } from '../../contracts/source.js';
import { messageOf } from '../../model/errors.js';
import { Certificates } from './certificates.js';
import { refusal } from './credentials.js';
import { type Envelope, signatureOf, textAt } from './envelope.js';
import { certificateUrl, confirmationUrl, type Topic } from './topics.js';

/** The two calls that a subscriber makes to SNS. Each is given only a URL that has been checked. */
export interface SnsCalls {
  /** Resolves with the PEM. */
  fetchCertificate(url: string): Promise<string>;
  confirmSubscription(url: string): Promise<unknown>;
}

/** Verifies what listed topics send, and answers their handshakes. */
export class Subscriber {
  readonly #certificates: Certificates;

  constructor(
    private readonly calls: SnsCalls,
    private readonly log: Logger,
  ) {
    this.#certificates = new Certificates((url) => calls.fetchCertificate(url));
  }

  async accept(envelope: Envelope, topic: Topic): Promise<void> {
    const { digest, text, value } = signatureOf(envelope);
    const key = await this.#certificates.keyAt(certificateUrl(topic, textAt(envelope, 'SigningCertURL')));
    if (!verify(digest, text, key, value)) throw refusal('the SNS signature does not match');

    if (envelope.Type === 'SubscriptionConfirmation') await this.#confirm(envelope, topic);
    // This one has a SubscribeURL too, which would undo what an operator has just done.
    if (envelope.Type === 'UnsubscribeConfirmation')
      this.log.warn({ topic: topic.arn }, 'the SNS subscription has ended, and no more events come by it');
  }

  async #confirm(envelope: Envelope, topic: Topic): Promise<void> {
    const url = confirmationUrl(topic, textAt(envelope, 'SubscribeURL'));
    try {
      await this.calls.confirmSubscription(url);
    } catch (error) {
      throw new UnverifiableError(`${topic.origin} did not confirm the subscription: ${messageOf(error)}`);
    }
    this.log.info({ topic: topic.arn }, 'confirmed the SNS subscription');
  }
}
