import type { SweepOutcome } from '../model/ghosts.js';
import type { Connection } from './connection.js';
import { keys } from './keys.js';

/** What one sweep leaves for operators, and for the next. */
export class Sweeps {
  constructor(private readonly connection: Connection) {}

  async last(): Promise<SweepOutcome | null> {
    const json = await this.connection.use((redis) => redis.get(keys.lastSweep));
    return json === null ? null : (JSON.parse(json) as SweepOutcome);
  }

  async setLast(outcome: SweepOutcome): Promise<void> {
    await this.connection.use((redis) => redis.set(keys.lastSweep, JSON.stringify(outcome)));
  }

  /** When each removal was first found, of those that every scheduled sweep since has found too. */
  async suspects(): Promise<Map<string, number>> {
    const json = await this.connection.use((redis) => redis.get(keys.suspects));
    return new Map(JSON.parse(json ?? '[]') as [string, number][]);
  }

  async setSuspects(suspects: Map<string, number>): Promise<void> {
    await this.connection.use((redis) => redis.set(keys.suspects, JSON.stringify([...suspects])));
  }
}
