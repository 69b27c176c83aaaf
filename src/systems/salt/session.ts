import { MINUTE } from '../../model/time.js';
import { LoginError } from './refusals.js';

/** Long enough to stay under PAM's usual lock-out, which is three failures in fifteen minutes. */
const PAUSE_AFTER_REFUSAL = 10 * MINUTE;

/** One login, shared by every call. */
export class Session {
  readonly #logIn: () => Promise<string>;
  #login: Promise<string> | undefined;
  #token: string | undefined;
  #retryAt = Number.POSITIVE_INFINITY;

  constructor(logIn: () => Promise<string>) {
    this.#logIn = logIn;
  }

  token(): Promise<string> {
    if (this.#login === undefined || Date.now() >= this.#retryAt) this.#login = this.#start();
    return this.#login;
  }

  /** A token to replace one that was refused. Calls that were refused together share the new login. */
  renew(refused: string): Promise<string> {
    if (this.#token === refused) this.#login = this.#start();
    return this.token();
  }

  async #start(): Promise<string> {
    this.#token = undefined;
    this.#retryAt = Number.POSITIVE_INFINITY;
    try {
      this.#token = await this.#logIn();
      return this.#token;
    } catch (error) {
      this.#retryAt = error instanceof LoginError ? Date.now() + PAUSE_AFTER_REFUSAL : 0;
      throw error;
    }
  }
}
