import { InputError } from '../../model/errors.js';

const PATH = /\/(\d{12})\/([\w-]{1,80}(?:\.fifo)?)$/;

/** The public host, and those of FIPS and VPC endpoints; then the form that older tools print. */
const HOSTS = [
  /(?:^|\.)sqs(?:-fips)?\.([a-z0-9-]+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/,
  /^([a-z0-9-]+)\.queue\.amazonaws\.com(?:\.cn)?$/,
];

/** What a queue's URL says. */
interface QueueAddress {
  origin: string;
  account: string;
  name: string;
  /** Only AWS's own hosts name one. */
  region?: string;
  /** Its host is the one that the SDK would choose for that region. */
  isUsualHost: boolean;
}

export function parseQueueUrl(text: string): QueueAddress {
  const url = /^https?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  const [, account, name] = PATH.exec(url?.pathname ?? '') ?? [];
  if (!url || !account || !name || url.username || url.password || url.search || url.hash) {
    throw new InputError(
      "expected a queue's URL, such as https://sqs.eu-west-1.amazonaws.com/111122223333/sexton",
    );
  }
  const { origin, hostname } = url;
  const region = HOSTS.map((host) => host.exec(hostname)?.[1]).find(Boolean);
  return { origin, account, name, region, isUsualHost: hostname === `sqs.${region}.amazonaws.com` };
}

/** For a URL that names none. A server that stands in for SQS may have no regions, but the SDK signs for one. */
export function defaultRegion(): string {
  return process.env.AWS_REGION || 'us-east-1';
}
