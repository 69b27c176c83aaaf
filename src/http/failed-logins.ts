import { hash } from 'node:crypto';
import { type Clock, MINUTE, SECOND } from '../model/time.js';

export const MOST_GUESSES = 10;
export const MOST_CLIENTS = 10_000;
const WINDOW = MINUTE;

interface Window {
  ends: number;
  /** Digests, as a wrong token may be a right one somewhere else. */
  guesses: Set<string>;
}

/** What the API remembers of its clients. It outlasts a reload, which must earn nobody more guesses. */
export interface LoginRecords {
  failures: FailedLogins;
  failedPauses: FailedLogins;
  admins: KnownAdmins;
}

export function loginRecords(now: Clock): LoginRecords {
  return { failures: new FailedLogins(now), failedPauses: new FailedLogins(now), admins: new KnownAdmins() };
}

/**
 * Counts the different wrong tokens that each client has tried in a minute. One that comes again, as from a tab left
 * open over a rotation, teaches its sender nothing and counts once.
 */
export class FailedLogins {
  /** Oldest first. */
  private readonly windows = new Map<string, Window>();

  constructor(private readonly now: Clock) {}

  /** The seconds until this client may try again, or 0. */
  delayFor(client: string): number {
    const window = this.windows.get(client);
    if (!window || window.guesses.size < MOST_GUESSES) return 0;
    return Math.max(0, Math.ceil((window.ends - this.now()) / SECOND));
  }

  record(client: string, guess: string): void {
    const window = this.windows.get(client);
    const { guesses } = window && window.ends > this.now() ? window : this.open(client);
    guesses.add(hash('sha256', guess, 'base64').slice(0, 12));
  }

  private open(client: string): Window {
    this.windows.delete(client);
    for (const [oldest, { ends }] of this.windows) {
      if (ends > this.now() && this.windows.size < MOST_CLIENTS) break;
      this.windows.delete(oldest);
    }
    const window = { ends: this.now() + WINDOW, guesses: new Set<string>() };
    this.windows.set(client, window);
    return window;
  }
}

/** Where the admin token has come from. */
class KnownAdmins {
  /** Oldest first. */
  private readonly routes = new Set<string>();

  remember(route: string): void {
    this.routes.delete(route);
    this.routes.add(route);
    const [oldest = ''] = this.routes;
    if (this.routes.size > MOST_CLIENTS) this.routes.delete(oldest);
  }

  has(route: string): boolean {
    return this.routes.has(route);
  }
}
