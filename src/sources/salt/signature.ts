import { createHmac, timingSafeEqual } from 'node:crypto';

/** Whether `header` is `sha256=` and the hex HMAC of `body` under one of `secrets`. */
export function isSigned(body: Buffer, header: string, secrets: string[]): boolean {
  const [, hex] = /^sha256=([0-9a-f]{64})$/i.exec(header.trim()) ?? [];
  if (hex === undefined) return false;
  const offered = Buffer.from(hex, 'hex');
  return secrets.some((secret) =>
    timingSafeEqual(offered, createHmac('sha256', secret.trim()).update(body).digest()),
  );
}
