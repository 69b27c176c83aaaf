import { posix } from 'node:path';

/** Salt's `localfs` cache: banks are folders and keys are files, with all that follows from that. */
export class FakeCache {
  /** The keys and values in each folder, by its path. */
  readonly #banks = new Map<string, Map<string, unknown>>();

  store(bank: string, key: string, value: unknown): void {
    const path = pathOf(bank);
    this.#banks.set(path, (this.#banks.get(path) ?? new Map()).set(key, value));
  }

  keysIn(bank: string): string[] {
    return [...(this.#banks.get(pathOf(bank))?.keys() ?? [])];
  }

  fetch(bank: string, key: string): unknown {
    return this.#banks.get(pathOf(bank))?.get(key) ?? {};
  }

  list(bank: string): string[] {
    const path = pathOf(bank);
    const folders = this.#within(path).map((inner) => inner.slice(path.length).split('/')[0] ?? '');
    const files = this.keysIn(bank).map((key) => `${key}.p`);
    // Salt strips the characters of the extension, not the extension.
    return [...new Set([...folders, ...files])]
      .filter((name) => name !== '')
      .map((name) => (name.endsWith('.p') ? name.replace(/[.p]+$/, '') : name));
  }

  flush(bank: string, key?: string): boolean {
    if (key !== undefined) return this.#banks.get(pathOf(bank))?.delete(key) ?? false;
    const doomed = this.#within(pathOf(bank));
    for (const path of doomed) this.#banks.delete(path);
    return doomed.length > 0;
  }

  #within(path: string): string[] {
    return [...this.#banks.keys()].filter((other) => other.startsWith(path));
  }
}

function pathOf(bank: string): string {
  return posix.join('/', bank, '/');
}
