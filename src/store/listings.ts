import type { LivingMachine } from '../contracts/inventory.js';
import { chunksOf } from '../model/lists.js';
import type { Connection } from './connection.js';
import { keys } from './keys.js';

/** Tells a listing that was empty from none at all. */
const WAS_LISTED = 'listed';
const FIELDS_A_CALL = 1000;

type Entry = [key: string, machine: LivingMachine];

/** What each source's system listed last, so that the next listing can be compared with it across restarts. */
export class Listings {
  constructor(private readonly connection: Connection) {}

  /** Undefined until a first listing has been stored whole. */
  async read(source: string): Promise<Map<string, LivingMachine> | undefined> {
    const fields = new Map(await this.connection.scanHash(keys.listing(source)));
    if (!fields.delete(WAS_LISTED)) return undefined;
    return new Map([...fields].map(([key, json]) => [key, JSON.parse(json) as LivingMachine]));
  }

  async update(source: string, changed: Entry[], gone: Entry[]): Promise<void> {
    const hash = keys.listing(source);
    for (const some of chunksOf(changed, FIELDS_A_CALL)) {
      const fields = some.flatMap(([key, machine]) => [key, JSON.stringify(machine)]);
      await this.connection.use((redis) => redis.hset(hash, fields));
    }
    for (const some of chunksOf(gone, FIELDS_A_CALL))
      await this.connection.use((redis) => redis.hdel(hash, ...some.map(([key]) => key)));
    await this.connection.use((redis) => redis.hsetnx(hash, WAS_LISTED, 1));
  }
}
