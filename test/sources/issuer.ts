import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { SignJWT } from 'jose';
import { onTestFinished } from 'vitest';

const KEYS = {
  first: generateKeyPairSync('rsa', { modulusLength: 2048 }),
  second: generateKeyPairSync('rsa', { modulusLength: 2048 }),
};

/** A key set on loopback, and tokens that carry `claims` and last an hour. Only the key `first` is published at the start. */
export async function startIssuer(claims: object) {
  const server = createServer((_, response) => {
    issuer.fetches++;
    const keys = issuer.published.map((kid) => ({ kid, ...KEYS[kid].publicKey.export({ format: 'jwk' }) }));
    const { status = 200, headers = {}, body = JSON.stringify({ keys }) } = issuer.fault;
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const issuer = {
    keySet: `http://127.0.0.1:${server.address().port}/keys`,
    published: ['first'],
    fault: {},
    fetches: 0,
    sign: (changes = {}, { key = 'first', ...header } = {}) =>
      new SignJWT({ exp: Math.floor(Date.now() / 1000) + 3600, ...claims, ...changes })
        .setProtectedHeader({ alg: 'RS256', kid: key, ...header })
        .sign(KEYS[key].privateKey),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  onTestFinished(issuer.close);
  return issuer;
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
