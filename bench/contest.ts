/** Does the work in a fresh folder, checks the outcome, and gives its rate a second. */
export type Contender = (folder: string) => Promise<number>;

/** One piece of work, done by sexton and by its peers. Each contender has a name. */
export interface Contest {
  name: string;
  title: string;
  ours: Record<string, Contender>;
  peers: Record<string, Contender>;
}

export interface Figure {
  name: string;
  unit: string;
  value: number;
  /** What it must stay under, if anything. */
  limit?: number;
}

/** Figures to hold against limits, where a contest has rates to hold against a peer's. */
export interface Measurement {
  name: string;
  title: string;
  /** Does the work in a fresh folder, checks the outcome, and gives the same figures each time. */
  measure(folder: string): Promise<Figure[]>;
}
