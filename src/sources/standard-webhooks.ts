import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { UnauthorizedError } from '../contracts/source.js';
import { formatDuration, MINUTE, SECOND } from '../model/time.js';

const TOLERANCE = 5 * MINUTE;
const PREFIX = 'whsec_';

/** The keys that a secret may stand for. Without the prefix, some senders decode it as base64 and some do not. */
export function keysOf(secret: string): Buffer[] {
  const text = secret.trim();
  const encoded = text.startsWith(PREFIX) ? text.slice(PREFIX.length) : text;
  const decoded = /^[A-Za-z0-9+/]{8,}={0,2}$/.test(encoded) ? [Buffer.from(encoded, 'base64')] : [];
  return text.startsWith(PREFIX) ? decoded : [...decoded, Buffer.from(text)];
}

/** Verifies a Standard Webhooks signature over the raw body, and gives the message's id. */
export function verifySignature(
  headers: IncomingHttpHeaders,
  body: Buffer,
  keys: Buffer[],
  now: number,
): string {
  const [id, timestamp, signatures] = ['webhook-id', 'webhook-timestamp', 'webhook-signature'].map((name) => {
    const value = headers[name];
    if (typeof value !== 'string' || value === '')
      throw new UnauthorizedError(`the ${name} header is missing`);
    return value;
  }) as [string, string, string];

  const offered = signatures
    .split(' ')
    .filter((signature) => signature.startsWith('v1,'))
    .map((signature) => Buffer.from(signature.slice('v1,'.length), 'base64'));
  const isAuthentic = keys.some((key) => {
    const expected = createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest();
    return offered.some(
      (signature) => signature.length === expected.length && timingSafeEqual(signature, expected),
    );
  });
  if (!isAuthentic) throw new UnauthorizedError('the webhook-signature matches none of the secrets');

  const isFresh = Math.abs(now - Number(timestamp) * SECOND) <= TOLERANCE;
  if (!isFresh) {
    throw new UnauthorizedError(
      `the webhook-timestamp must be epoch seconds within ${formatDuration(TOLERANCE)} of now`,
    );
  }
  return id;
}
