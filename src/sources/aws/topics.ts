import { Parsed } from '../../contracts/settings.js';
import { InputError, quote } from '../../model/errors.js';
import { refusal } from './credentials.js';

const TOPIC_ARN = /^arn:(aws|aws-cn|aws-us-gov):sns:([a-z]{2}(?:-[a-z]+)+-\d+):\d{12}:[\w-]{1,256}$/;
const CERTIFICATE_PATH = /^\/SimpleNotificationService-[0-9a-f]{1,64}\.pem$/i;

export interface Topic {
  arn: string;
  /** The one place that sexton connects to for this topic. It comes from the config, and never from a request. */
  origin: string;
}

export function parseTopic(arn: string): Topic {
  const [, partition, region] = TOPIC_ARN.exec(arn) ?? [];
  if (region === undefined) {
    throw new InputError(
      `${quote(arn)} is not one standard topic's ARN, such as arn:aws:sns:eu-west-1:111122223333:lifecycle`,
    );
  }
  return { arn, origin: `https://sns.${region}.amazonaws.com${partition === 'aws-cn' ? '.cn' : ''}` };
}

export const TopicArn = Parsed('topic-arn', parseTopic);

// URLs are compared as text. A parser would forgive a default port, a backslash or a dot segment.

export function certificateUrl({ origin }: Topic, url: string): string {
  if (url.startsWith(origin) && CERTIFICATE_PATH.test(url.slice(origin.length))) return url;
  throw refusal(`SigningCertURL: it is not ${origin}/SimpleNotificationService-HEX.pem`);
}

/** The URL is never quoted, because it holds the subscription's token. */
export function confirmationUrl({ arn, origin }: Topic, url: string): string {
  if (url.startsWith(`${origin}/?`)) {
    const query = new URL(url).searchParams;
    const says = (name: string, value: string): boolean => query.getAll(name).join() === value;
    if (says('Action', 'ConfirmSubscription') && says('TopicArn', arn)) return url;
  }
  throw refusal(`SubscribeURL: it is not a call to ${origin} that confirms this topic`);
}
