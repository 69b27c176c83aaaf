import { randomUUID } from 'node:crypto';

const MOST_FAILURES = 6;

/** One user under the default policy, but stricter: time neither forgets a failure nor ends a lockout. */
export class Account {
  readonly username = 'sexton';
  password = 'p&ss=w%rd +é';
  isExpired = false;
  failures = 0;
  logins = 0;
  readonly sessions = new Set<string>();

  get isLocked() {
    return this.failures >= MOST_FAILURES;
  }

  /** Gives a cookie, or the reason for the refusal. */
  logIn(form: URLSearchParams): { cookie?: string; reason?: string } {
    this.logins++;
    if (form.get('user') !== this.username) return { reason: 'invalid-password' };
    if (this.isLocked) return { reason: 'user-locked' };
    if (form.get('password') !== this.password) {
      this.failures++;
      return { reason: 'invalid-password' };
    }
    if (this.isExpired) return { reason: 'password-expired' };
    this.failures = 0;
    const cookie = `ipa_session=MagBearerToken=${randomUUID()}`;
    this.sessions.add(cookie);
    return { cookie };
  }
}
