import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FetchImplementation, JWTPayload, JWTVerifyGetKey } from 'jose';
import { InputError, messageOf, UnauthorizedError, UnverifiableError } from '../model/errors.js';
import { MINUTE, SECOND } from '../model/time.js';
import { proxiedFetch } from '../net/clients.js';
import { Parsed } from '../toolkit/settings.js';

type Jose = typeof import('jose');

const MOST_CACHED_TOKENS = 1000;
const CLOCK_TOLERANCE = 30 * SECOND;
const KEY_SET_LIFE = 10 * MINUTE;
const FETCH_TIMEOUT = 5 * SECOND;
const BETWEEN_FETCHES = SECOND;

/** Whoever can alter the key set on its way can sign anything, so only loopback may go without TLS. */
export const KeySetUrl = Parsed('key-set-url', (text) => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url?.hostname ?? '');
  if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && isLoopback))
    throw new InputError('this is not a URL that starts with https://, or with http:// for loopback');
  if (url.username || url.password) throw new InputError('this URL must not hold credentials');
});

/** Anyone can get a token from a public issuer, for any audience. So a token must also name the right caller. */
export interface TokenPolicy {
  keySet: string;
  issuers: string[];
  audience: string;
  /** Why the token is not the expected caller's, if it is not. */
  flawInCaller(claims: JWTPayload): string | undefined;
}

/** Verifies RS256 tokens. A sender uses one token for many requests, so each is remembered until it expires. */
export class TokenVerifier {
  private readonly policy: TokenPolicy;
  private readonly capacity: number;
  private keys: JWTVerifyGetKey | undefined;
  /** By the token's digest, oldest first. */
  private readonly expiries = new Map<string, number>();

  constructor(policy: TokenPolicy, capacity = MOST_CACHED_TOKENS) {
    this.policy = policy;
    this.capacity = capacity;
  }

  /** Throws `UnauthorizedError`, or `UnverifiableError` if only the key set could tell and it is out of reach. */
  async verify(token: string, now: number): Promise<void> {
    const digest = hash('sha256', token);
    if (now < (this.expiries.get(digest) ?? 0)) return;

    const jose = await import('jose');
    const { exp = 0 } = await this.claimsOf(token, now, jose).catch((error: unknown) => {
      throw error instanceof jose.errors.JOSEError ? refusal(error.message) : error;
    });
    this.expiries.set(digest, exp * SECOND);
    const [oldest = digest] = this.expiries.keys();
    if (this.expiries.size > this.capacity) this.expiries.delete(oldest);
  }

  /** The claims come before the signature, so that a token meant for someone else causes no fetch. */
  private async claimsOf(token: string, now: number, jose: Jose): Promise<JWTPayload> {
    const flaw = this.flawIn(jose.decodeJwt(token));
    if (flaw) throw refusal(flaw);
    this.keys ??= keysAt(this.policy.keySet, jose);
    const { payload } = await jose.jwtVerify(token, this.keys, {
      algorithms: ['RS256'],
      requiredClaims: ['exp'],
      currentDate: new Date(now),
      clockTolerance: CLOCK_TOLERANCE / SECOND,
    });
    return payload;
  }

  private flawIn(claims: JWTPayload): string | undefined {
    const { issuers, audience, flawInCaller } = this.policy;
    if (!issuers.some((issuer) => issuer === claims.iss)) return 'it is from another issuer';
    if (![claims.aud].flat().includes(audience)) return 'it is for another audience';
    return flawInCaller(claims);
  }
}

function refusal(flaw: string): UnauthorizedError {
  return new UnauthorizedError(`the bearer token is refused: ${flaw}`);
}

/** A key is called unknown only after a new fetch: it may be new, and some senders drop an event at the first 401. */
function keysAt(url: string, { createRemoteJWKSet, customFetch, errors }: Jose): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(url), {
    cacheMaxAge: KEY_SET_LIFE,
    timeoutDuration: FETCH_TIMEOUT,
    cooldownDuration: 0,
    [customFetch]: pacedFetch(),
  });
  return (header, token) =>
    keys(header, token).catch((error: unknown) => {
      const isAmbiguous = error instanceof errors.JWKSMultipleMatchingKeys;
      if (isAmbiguous || (error instanceof errors.JWKSNoMatchingKey && keys.jwks()?.keys.length)) throw error;
      const cause = error instanceof TypeError && error.cause ? error.cause : error;
      throw new UnverifiableError(`the key set at ${new URL(url).host} cannot be used: ${messageOf(cause)}`);
    });
}

/** Requests that wait share one fetch, so a flood of made-up key ids does not become a flood at the issuer. */
function pacedFetch(): FetchImplementation {
  let notBefore = 0;
  return async (url, options) => {
    await sleep(Math.max(0, notBefore - performance.now()));
    notBefore = performance.now() + BETWEEN_FETCHES;
    return proxiedFetch(url, { ...options, headers: [...options.headers] });
  };
}
