import { isWaitingRoom } from '../model/host.js';
import { RETENTION } from '../model/surplus.js';
import { type Clock, MINUTE, SECOND } from '../model/time.js';
import type { Connection } from './connection.js';
import { keys } from './keys.js';

const SCAN_EVERY = 10 * MINUTE;

/** An event is stored a little after it arrives, and by another process's clock. */
const OVERLAP = 5 * SECOND;

/**
 * The names of all hosts, for searching. An index in Redis would cost every event a write, so a process that is
 * asked scans the keys, keeps the names in memory, and from then on reads only the newcomers.
 */
export class Directory {
  private known = new Set<string>();
  private sorted: string[] = [];
  private scannedAt: number | undefined;
  private caughtUpAt = 0;
  private scanning: Promise<void> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly now: Clock,
  ) {}

  /** In order. Until the next scan, it may have a host that has been forgotten. */
  async names(): Promise<readonly string[]> {
    if (this.scannedAt === undefined) await this.scan();
    // Only the first search waits for a scan. A later one that fails is tried again by the next search.
    else if (this.now() - this.scannedAt > SCAN_EVERY) this.scan().catch(() => {});
    await this.catchUp();
    return this.sorted;
  }

  /** The hosts under which an instance id was announced or sighted. */
  async namesOf(instanceId: string): Promise<string[]> {
    const sets = [keys.announced(instanceId), keys.sighted(instanceId)];
    return (await this.connection.use((redis) => redis.sunion(sets))).sort();
  }

  private scan(): Promise<void> {
    this.scanning ??= this.readAll().finally(() => {
      this.scanning = undefined;
    });
    return this.scanning;
  }

  private async readAll(): Promise<void> {
    const began = this.now();
    const prefix = keys.host('');
    const names = new Set<string>();
    let cursor = '0';
    do {
      const [next, found] = await this.connection.use((redis) =>
        redis.scan(cursor, 'MATCH', `${prefix}*`, 'COUNT', 5000),
      );
      for (const key of found) names.add(key.slice(prefix.length));
      cursor = next;
    } while (cursor !== '0');

    this.known = names;
    this.sorted = [...names].filter((name) => !isWaitingRoom(name)).sort();
    this.scannedAt = began;
    this.caughtUpAt = began;
  }

  /** A new host is due to be tidied one retention after its first event, which tells when that was. */
  private async catchUp(): Promise<void> {
    const { known, caughtUpAt } = this;
    const began = this.now();
    const recent = await this.connection.use((redis) =>
      redis.zrangebyscore(keys.tidy, caughtUpAt - OVERLAP + RETENTION, '+inf'),
    );
    // A scan has ended meanwhile, and the newcomers must be counted from its start.
    if (known !== this.known) return this.catchUp();

    const newcomers = recent.filter((name) => !known.has(name) && !isWaitingRoom(name));
    for (const name of newcomers) known.add(name);
    if (newcomers.length > 0) this.sorted = this.sorted.concat(newcomers).sort();
    this.caughtUpAt = began;
  }
}
