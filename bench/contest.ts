/** Does the work in a fresh folder, checks the outcome, and gives its rate a second. */
export type Contender = (folder: string) => Promise<number>;

/** One piece of work, done by sexton and by its peers. Each contender has a name. */
export interface Contest {
  name: string;
  title: string;
  ours: Record<string, Contender>;
  peers: Record<string, Contender>;
}
