import { randomUUID } from 'node:crypto';
import type { Clock } from '../model/time.js';
import type { Connection } from './connection.js';

export const EXAMPLES = 5;

interface Pace {
  /** How long nothing more must get stuck before a notice is made. */
  settle: number;
  /** The least time between two notices, unless the brake trips, and the longest that one waits to settle. */
  every: number;
  /** How long one process has to send it before another may. */
  lease: number;
  /** No notice is put off or leased for longer. One that seems to be was so before the clock was set back. */
  longestWait: number;
}

export interface Group {
  /** What got this status since the notice before, and still has it. */
  count: number;
  /** All events that have it. */
  total: number;
  /** The ids of the first few events. */
  examples: string[];
}

export interface Outage {
  source: string;
  reason: string;
}

export interface Notice {
  id: string;
  time: number;
  /** Set if the brake has tripped since the notice before. */
  trippedAt?: number;
  /** Likewise, if Redis was found empty. */
  emptiedAt?: number;
  held: Group;
  failed: Group;
  /** It counts hosts, and its examples are their names. */
  leftovers: Group;
  /** The sources whose listing has begun to fail since the notice before, and still does. */
  outages: Outage[];
  /** This one included. */
  attempts: number;
}

type StoredGroup = Omit<Group, 'examples'> & { examples: string };
type StoredNotice = Pick<Notice, 'id' | 'time' | 'trippedAt' | 'emptiedAt'> &
  Record<'held' | 'failed', StoredGroup> & { leftovers?: StoredGroup; outages?: Record<string, string> };

/** A notice that an earlier release made has no leftovers. */
const NONE: StoredGroup = { count: 0, total: 0, examples: '' };

/**
 * What operators have yet to be told. The write that holds or fails work also lists it as untold, so no crash
 * loses it. There is one notice at a time, which stays until it is sent, while the next gathers behind it.
 */
export class Notices {
  constructor(
    private readonly connection: Connection,
    private readonly now: Clock,
  ) {}

  async take(pace: Pace): Promise<Notice | undefined> {
    const input = { ...pace, now: this.now(), id: `msg_${randomUUID()}`, examples: EXAMPLES };
    const reply = await this.connection.run<[json: string, attempts: number] | null>('notice', input);
    if (!reply) return undefined;
    const { held, failed, leftovers = NONE, outages = {}, ...notice } = JSON.parse(reply[0]) as StoredNotice;
    return {
      ...notice,
      held: decodeGroup(held),
      failed: decodeGroup(failed),
      leftovers: decodeGroup(leftovers),
      outages: Object.entries(outages).map(([source, reason]) => ({ source, reason })),
      attempts: reply[1],
    };
  }

  /** With a `reason`, the source's listing has failed. Without, its outage is over, if it had one. */
  async noteListing(source: string, reason?: string): Promise<void> {
    await this.connection.run('outage', { now: this.now(), source, reason });
  }

  async markSent({ id }: Notice): Promise<void> {
    await this.connection.run('notice', { id });
  }

  async putOff({ id }: Notice, delay: number): Promise<void> {
    await this.connection.run('notice', { id, retryAt: Math.round(this.now() + delay) });
  }
}

/** Each line starts with an event's id or, for leftovers, a host's name. */
function decodeGroup({ examples, ...counts }: StoredGroup): Group {
  return { ...counts, examples: [...new Set(examples.match(/^\S+/gm))] };
}
