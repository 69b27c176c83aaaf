/** One piece of work, done by sexton and by its peer. Each gives its rate a second, after checking the outcome. */
export interface Contest {
  name: string;
  title: string;
  sexton(folder: string): Promise<number>;
  peer(folder: string): Promise<number>;
}
