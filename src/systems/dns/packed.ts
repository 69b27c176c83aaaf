import { crc32 } from 'node:zlib';
import type { ZoneRecord } from './provider.js';

const NONE = -1;

/** Records as text outside the heap. As objects in maps, a large zone takes five times the memory, and more as garbage. */
export class PackedRecords {
  private text = Buffer.alloc(0);
  /** Where each record starts, and the last one ends. */
  private readonly starts = [0];
  private readonly ttls: number[] = [];

  private get count(): number {
    return this.starts.length - 1;
  }

  add({ name, type, ttl, value }: ZoneRecord): void {
    const line = `${name} ${type} ${value}`;
    const start = this.starts.at(-1) ?? 0;
    const end = start + Buffer.byteLength(line);
    if (end > this.text.length) {
      // Room that is not filled takes no memory.
      const larger = Buffer.allocUnsafeSlow(2 * end);
      this.text.copy(larger, 0, 0, start);
      this.text = larger;
    }
    this.text.write(line, start);
    this.starts.push(end);
    this.ttls.push(ttl);
  }

  /** A hash table over the records that have been added. One without a key is left out. */
  indexBy(keyOf: (record: ZoneRecord) => string | undefined): (key: string) => ZoneRecord[] {
    const first = new Int32Array(this.count + 1).fill(NONE);
    const next = new Int32Array(this.count);
    const hashes = new Uint32Array(this.count);
    for (let index = this.count - 1; index >= 0; index--) {
      const key = keyOf(this.at(index));
      if (key === undefined) continue;
      const hash = crc32(key);
      hashes[index] = hash;
      next[index] = first[hash % first.length] ?? NONE;
      first[hash % first.length] = index;
    }

    return (key) => {
      const hash = crc32(key);
      const records: ZoneRecord[] = [];
      for (let index = first[hash % first.length] ?? NONE; index !== NONE; index = next[index] ?? NONE) {
        if (hashes[index] === hash) records.push(this.at(index));
      }
      return records.filter((record) => keyOf(record) === key);
    };
  }

  private at(index: number): ZoneRecord {
    const line = this.text.toString('utf8', this.starts[index], this.starts[index + 1]);
    const afterName = line.indexOf(' ');
    const afterType = line.indexOf(' ', afterName + 1);
    const type = line.slice(afterName + 1, afterType) as ZoneRecord['type'];
    return {
      name: line.slice(0, afterName),
      type,
      ttl: this.ttls[index] ?? 0,
      value: line.slice(afterType + 1),
    };
  }
}
