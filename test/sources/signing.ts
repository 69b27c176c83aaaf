import { createHmac } from 'node:crypto';

export const secretOf = (key: string) => `whsec_${Buffer.from(key).toString('base64')}`;

/** The headers of a Standard Webhooks message. */
export function signed(key: string, body: string, time: number, id = 'msg_1') {
  const timestamp = String(Math.floor(time / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}
