import { createHash, type KeyObject, verify } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const LARGEST_SKEW = 900_000;

/** Infra Server's complaint about a request's signature, or undefined if it is good. */
export function complaintAbout(
  request: IncomingMessage,
  body: string,
  now: number,
  keyOf: (user: string) => KeyObject | undefined,
): string | undefined {
  const header = (name: string) => String(request.headers[`x-ops-${name}`] ?? '');
  const user = header('userid');
  if (header('sign') !== 'algorithm=sha256;version=1.3') return 'Unsupported authentication protocol version';
  if (!(Math.abs(Date.parse(header('timestamp')) - now) <= LARGEST_SKEW)) {
    return `Failed to authenticate as ${user}. Synchronize the clock on your host.`;
  }

  let signature = '';
  for (let piece = 1; header(`authorization-${piece}`); piece++)
    signature += header(`authorization-${piece}`);
  const signed = Object.entries({
    Method: request.method,
    Path: request.url?.split('?')[0],
    'X-Ops-Content-Hash': createHash('sha256').update(body).digest('base64'),
    'X-Ops-Sign': 'version=1.3',
    'X-Ops-Timestamp': header('timestamp'),
    'X-Ops-UserId': user,
    'X-Ops-Server-API-Version': header('server-api-version'),
  }).map((line) => line.join(':'));

  const key = keyOf(user);
  const isGood =
    key && verify('sha256', Buffer.from(signed.join('\n')), key, Buffer.from(signature, 'base64'));
  return isGood ? undefined : `Invalid signature for user or client '${user}'`;
}
