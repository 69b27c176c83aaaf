import { hash } from 'node:crypto';

/** Seeded chance. Each purpose has a stream of its own, so that the timing of one cannot shift another's throws. */
export class Dice {
  private throws = 0;

  constructor(
    private readonly seed: number,
    private readonly purpose: string,
  ) {}

  /** From 0 up to, but not including, 1. */
  private fraction(): number {
    return hash('sha256', `${this.seed} ${this.purpose} ${this.throws++}`, 'buffer').readUInt32BE() / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  /** With `bias` above 1, the first items are picked more often. */
  pick<T>(items: readonly T[], bias = 1): T {
    return items[Math.floor(this.fraction() ** bias * items.length)];
  }

  shuffle<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, rank: this.fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }
}
