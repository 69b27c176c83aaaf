import { quote } from '../../model/errors.js';
import { isMapping } from '../../model/json.js';
import { valuesIn } from '../json.js';
import { refusal } from './credentials.js';
import type { Message } from './events.js';

/** What SNS posts, as yet unchecked. Its headers repeat some of this, but are not signed. */
export type Envelope = Record<string, unknown> & ({ TopicArn: unknown } | { Type: unknown });

export interface Signature {
  digest: string;
  text: Buffer;
  value: Buffer;
}

const CONFIRMATION_FIELDS = [
  'Message',
  'MessageId',
  'SubscribeURL',
  'Timestamp',
  'Token',
  'TopicArn',
  'Type',
];

const SIGNED_FIELDS = new Map<unknown, string[]>([
  ['Notification', ['Message', 'MessageId', 'Subject', 'Timestamp', 'TopicArn', 'Type']],
  ['SubscriptionConfirmation', CONFIRMATION_FIELDS],
  ['UnsubscribeConfirmation', CONFIRMATION_FIELDS],
]);

const DIGESTS = new Map([
  ['1', 'sha1'],
  ['2', 'sha256'],
]);

/** Either mark will do, so that no envelope gets past the topic list by leaving its topic out. */
export function isEnvelope(value: unknown): value is Envelope {
  return isMapping(value) && ('TopicArn' in value || SIGNED_FIELDS.has(value.Type));
}

export function messageIn({ Message: text, MessageId: id, Timestamp: time }: Envelope): Message {
  const values = typeof text === 'string' ? valuesIn(Buffer.from(text)) : [text];
  return { content: values.length === 1 ? values[0] : undefined, id, time };
}

export function signatureOf(envelope: Envelope): Signature {
  const fields = SIGNED_FIELDS.get(envelope.Type);
  if (!fields) throw refusal(`Type: ${quote(envelope.Type)} is not one that SNS signs`);
  const version = envelope.SignatureVersion ?? '1';
  const digest = typeof version === 'object' ? undefined : DIGESTS.get(String(version));
  if (!digest) throw refusal(`SignatureVersion: ${quote(version)} is neither 1 nor 2`);

  const hasSubject = envelope.Subject !== undefined && envelope.Subject !== null;
  const lines = fields
    .filter((field) => field !== 'Subject' || hasSubject)
    .map((field) => `${field}\n${textAt(envelope, field)}\n`);
  return {
    digest,
    text: Buffer.from(lines.join('')),
    value: Buffer.from(textAt(envelope, 'Signature'), 'base64'),
  };
}

export function textAt(envelope: Envelope, field: string): string {
  const value = envelope[field];
  if (typeof value !== 'string') throw refusal(`${field}: it is missing or not text`);
  return value;
}
