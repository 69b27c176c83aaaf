/** An id that is forgotten only makes its death wait for an operator. */
const MOST_IDS = 200_000;

/** The ids that a cloud has shown to this process. If it later denies one, it is not for being the wrong cloud. */
export class SeenIds {
  readonly #ids = new Set<string | undefined>();

  add(ids: (string | undefined)[]): void {
    for (const id of ids) this.#ids.add(id);
    for (const oldest of this.#ids) {
      if (this.#ids.size <= MOST_IDS) break;
      this.#ids.delete(oldest);
    }
  }

  has(id: string): boolean {
    return this.#ids.has(id);
  }
}
