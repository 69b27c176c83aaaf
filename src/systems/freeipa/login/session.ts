import { scryptSync } from 'node:crypto';
import { PermanentError } from '../../../contracts/faults.js';
import { quote } from '../../../model/errors.js';
import { valueAt } from '../../../model/json.js';
import { type Clock, formatTime, MINUTE } from '../../../model/time.js';
import type { HttpReply } from '../../http.js';
import { SetupError } from '../../setup.js';
import { httpFault, oddReply } from '../faults.js';
import type { Server } from '../server.js';
import type { Attempt, Logbook, WithLogbook } from './logbook.js';

/** By default FreeIPA locks an account at six failures, and forgets them after a minute without one. */
const REMEMBERED_FOR = 5 * MINUTE;
/** The second is for a password that has been corrected, or for a first that got no answer. */
const MOST_ATTEMPTS = 2;

const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

const FIXES: Record<string, string> = {
  'password-expired': 'set a new password, under a policy that does not expire it',
  'krbprincipal-expired': "extend the account's principal expiration",
  'user-locked': 'run "ipa user-unlock" or "ipa user-enable" for the account',
};

export interface Credentials {
  username: string;
  password: string;
}

/** One login for every call of a process. All processes take turns, and heed each other's failures. */
export class Session {
  #login: Promise<string> | undefined;
  #cookie: string | undefined;
  #fingerprint: string | undefined;

  constructor(
    private readonly server: Server,
    private readonly credentials: Credentials,
    private readonly withLogbook: WithLogbook,
    private readonly now: Clock,
  ) {}

  cookie(): Promise<string> {
    this.#login ??= this.withLogbook((logbook) => this.#logIn(logbook)).catch((error: unknown) => {
      this.#login = undefined;
      throw error;
    });
    return this.#login;
  }

  /** A cookie dies with its Kerberos ticket. Calls that were refused together share the new login. */
  renew(refused: string): Promise<string> {
    if (this.#cookie === refused) {
      this.#cookie = undefined;
      this.#login = undefined;
    }
    return this.cookie();
  }

  async #logIn(logbook: Logbook): Promise<string> {
    const { username, password } = this.credentials;
    this.#fingerprint ??= scryptSync(password, username, 3).toString('hex');
    const attempt: Attempt = { fingerprint: this.#fingerprint, time: this.now() };
    const earlier = (await logbook.read()).filter(({ time }) => attempt.time - time < REMEMBERED_FOR);
    this.#requireLeave(attempt, earlier);

    // It is noted first, so that it counts even if this process dies before the answer.
    await logbook.write([...earlier, attempt]);
    const form = new URLSearchParams({ user: username, password }).toString();
    const reply = await this.server
      .post('login_password', { 'content-type': 'application/x-www-form-urlencoded' }, form)
      .catch(async (error: unknown) => {
        if (wasNeverSent(error)) await logbook.write(earlier);
        throw error;
      });

    if (reply.status === 401 && !isKerberosAway(reply)) {
      const refused = { ...attempt, reason: String(reply.headers['x-ipa-rejection-reason'] ?? 'denied') };
      await logbook.write([...earlier, refused]);
      throw this.#refusal(refused);
    }
    if (reply.status !== 200) {
      if (!mayHaveCounted(reply)) await logbook.write(earlier);
      throw httpFault(this.server.url, reply);
    }
    await logbook.write(earlier.filter(({ fingerprint }) => fingerprint !== attempt.fingerprint));
    this.#cookie = cookieIn(reply);
    return this.#cookie;
  }

  #requireLeave(attempt: Attempt, earlier: Attempt[]): void {
    const refused = earlier.find(({ fingerprint, reason }) => reason && fingerprint === attempt.fingerprint);
    if (refused) throw this.#refusal(refused);
    const [first] = earlier;
    if (first && earlier.length >= MOST_ATTEMPTS)
      throw new Error(`${earlier.length} logins to FreeIPA have just failed; ${waitAfter(first)}`);
  }

  #refusal(attempt: Attempt): Error {
    const { reason = '' } = attempt;
    return new SetupError(
      `FreeIPA refused the login of ${quote(this.credentials.username)} (${reason}); ${waitAfter(attempt)}`,
      FIXES[reason] ?? 'correct `username` or `password`',
    );
  }
}

function waitAfter({ time }: Attempt): string {
  return `to keep the account from being locked, the next try is after ${formatTime(time + REMEMBERED_FOR)}`;
}

function wasNeverSent(error: unknown): boolean {
  return error instanceof PermanentError || NEVER_SENT.includes(String(valueAt(error, ['cause', 'code'])));
}

/** FreeIPA calls every failure of `kinit` an invalid password, and only the page tells an outage from one. */
function isKerberosAway({ body }: HttpReply): boolean {
  return body.includes('Cannot contact any KDC');
}

/** The server, or a proxy before it, may have broken down after the password was tried. */
function mayHaveCounted({ status }: HttpReply): boolean {
  return status >= 500 && status !== 503;
}

function cookieIn({ headers }: HttpReply): string {
  const cookies = [headers['set-cookie'] ?? []].flat().map((line) => line.split(';', 1)[0] ?? '');
  const cookie = cookies.findLast((pair) => /^ipa_session=./.test(pair));
  if (!cookie) throw oddReply('the login set no ipa_session cookie');
  return cookie;
}
