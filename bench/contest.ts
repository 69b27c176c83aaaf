/** One piece of work, done by sexton and by its peers. Each gives its rate a second, after checking the outcome. */
export interface Contest {
  name: string;
  title: string;
  sexton(folder: string): Promise<number>;
  /** By name. */
  peers: Record<string, (folder: string) => Promise<number>>;
}
