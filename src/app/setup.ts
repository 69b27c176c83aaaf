import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Config } from '../config/load.js';
import { type Clock, SECOND } from '../model/time.js';

export type Role = 'all' | 'intake' | 'worker';

/** Within the ten seconds that Docker allows, with time left to close Redis. */
export const STOP_GRACE = 6 * SECOND;

type Closer = () => unknown;

/** What each step of the wiring is given. */
export interface ServiceSetup {
  config: Config;
  role: Role;
  log: Logger;
  now: Clock;
  metrics: Registry;
  /** How many reloads have been tried, if this is for one. */
  reloads?: number;
  onStop(close: Closer): void;
}

/** What was opened last is closed first. */
export class Closers {
  private readonly closers: Closer[] = [];

  readonly add = (close: Closer): void => void this.closers.push(close);

  readonly close = async (): Promise<void> => {
    for (let close = this.closers.pop(); close; close = this.closers.pop()) await close();
  };

  /** Leaves nothing open if `open` fails halfway. */
  async closingOnFailure<T>(open: () => Promise<T>): Promise<T> {
    try {
      return await open();
    } catch (error) {
      await this.close();
      throw error;
    }
  }
}
