import { posix } from 'node:path';

/** Salt's `localfs` cache: banks are folders and keys are files, with all that follows from that. */
export class FakeCache {
  /** The keys and values in each folder, by its path. */
  readonly #banks = new Map<string, Map<string, { value: unknown; writtenAt: number }>>();

  store(bank: string, key: string, value: unknown, writtenAt = Date.now()): void {
    const path = pathOf(bank);
    this.#banks.set(path, (this.#banks.get(path) ?? new Map()).set(key, { value, writtenAt }));
  }

  keysIn(bank: string): string[] {
    return [...(this.#banks.get(pathOf(bank))?.keys() ?? [])];
  }

  fetch(bank: string, key: string): unknown {
    return this.#banks.get(pathOf(bank))?.get(key)?.value ?? {};
  }

  updated(bank: string, key: string): number | undefined {
    return this.#banks.get(pathOf(bank))?.get(key)?.writtenAt;
  }

  /** The true names of the banks inside a bank. */
  banksIn(bank: string): string[] {
    const path = pathOf(bank);
    return this.#within(path)
      .map((inner) => inner.slice(path.length).split('/')[0] ?? '')
      .filter((name) => name !== '');
  }

  list(bank: string): string[] {
    const files = this.keysIn(bank).map((key) => `${key}.p`);
    // Salt strips the characters of the extension, not the extension.
    return [...new Set([...this.banksIn(bank), ...files])].map((name) =>
      name.endsWith('.p') ? name.replace(/[.p]+$/, '') : name,
    );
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
