import { crc32 } from 'node:zlib';
import { MINUTE, SECOND } from '../../../model/time.js';
import { PackedRecords } from '../packed.js';
import type { RecordSet, RecordType, ZoneRecord } from '../provider.js';
import { isNaming } from '../record-types.js';
import { withoutWildcards } from '../wire/names.js';

/** The look-ups in one burst after which the zone is first copied. */
const LARGE_BURST = 1000;
/** A copy is given up past this many records for each look-up so far, so that it never costs much more than they did. */
const RECORDS_A_LOOKUP = 32;
const MOST_RECORDS = 250_000;
/** After a copy that was too large, refused or often wrong, the burst must grow by this factor. */
const BACKOFF = 4;
/** A wrong guess splits its probe's message, which costs as much as a dozen queries. */
const MOST_WRONG_GUESSES = 50;

/** Then the count starts over, without the copy. The TTLs and delegations that it shows, which no probe tests, are no older. */
const LASTS = MINUTE;
const BURST_ENDS_AFTER = SECOND;

interface Copy {
  /** Undefined until the transfer has ended. */
  recordsAt?: (name: string) => ZoneRecord[];
  /** The hashes of the names that were edited since it began. */
  edited: Set<number>;
  /** For the names above those that were looked up: whether the server answers for them from this zone. */
  parents: Map<string, Promise<boolean>>;
  wrongGuesses: number;
}

interface ZoneSource {
  transfer(): AsyncIterable<ZoneRecord[]>;
  /** A delegation, or another zone on the same server, may hide what the zone has at a name. */
  isServed(name: string): Promise<boolean>;
}

/**
 * In a large burst, one transfer of a zone costs less than a signed query for each name. What the copy says is only a
 * guess, which its reader must prove. It never says that a name is empty.
 */
export class ZoneCopy {
  private copy: Copy | undefined;
  private lookUps = 0;
  private countingSince = 0;
  private copiesAt = LARGE_BURST;
  private burstEnd: NodeJS.Timeout | undefined;

  constructor(private readonly source: ZoneSource) {}

  async guess(name: string, types: RecordType[]): Promise<RecordSet[] | undefined> {
    this.countLookUp();
    const { copy } = this;
    if (!copy?.recordsAt || copy.edited.has(hashOf(name))) return undefined;
    const records = copy.recordsAt(name);
    // At a delegation, the addresses are glue.
    if (records.some(({ type }) => type === 'NS')) return undefined;
    const sets = setsOf(records, types);
    return sets.length > 0 && (await this.servesBelow(parentOf(name), copy)) ? sets : undefined;
  }

  noteEdit(name: string): void {
    this.copy?.edited.add(hashOf(name));
  }

  noteWrongGuess(): void {
    if (this.copy && ++this.copy.wrongGuesses > MOST_WRONG_GUESSES) this.copy = undefined;
  }

  private servesBelow(parent: string, { parents, recordsAt }: Copy): Promise<boolean> {
    let isServed = parents.get(parent);
    if (!isServed) {
      const isRedirected = recordsAt?.(parent).some(({ type }) => type === 'DNAME');
      isServed = isRedirected ? Promise.resolve(false) : this.source.isServed(parent).catch(() => false);
      parents.set(parent, isServed);
    }
    return isServed;
  }

  private countLookUp(): void {
    this.burstEnd ??= setTimeout(() => this.startOver(), BURST_ENDS_AFTER).unref();
    this.burstEnd.refresh();
    if (performance.now() - this.countingSince > LASTS) this.startOver();
    if (this.lookUps === 0) this.countingSince = performance.now();
    if (++this.lookUps < this.copiesAt || this.copy) return;

    this.copiesAt = BACKOFF * this.lookUps;
    const copy: Copy = { edited: new Set(), parents: new Map(), wrongGuesses: 0 };
    this.copy = copy;
    // Queries serve meanwhile, and go on serving if the key may not transfer the zone.
    void this.fill(copy, Math.min(RECORDS_A_LOOKUP * this.lookUps, MOST_RECORDS))
      .catch(() => {})
      .then(() => {
        if (this.copy === copy && !copy.recordsAt) this.copy = undefined;
      });
  }

  private async fill(copy: Copy, most: number): Promise<void> {
    const records = new PackedRecords();
    let received = 0;
    for await (const some of this.source.transfer()) {
      received += some.length;
      if (received > most || this.copy !== copy) return;
      for (const record of some) if (record.type !== 'other') records.add(record);
    }
    copy.recordsAt = records.indexBy(({ name }) => name);
  }

  private startOver(): void {
    this.copy = undefined;
    this.lookUps = 0;
    this.copiesAt = LARGE_BURST;
  }
}

function setsOf(records: ZoneRecord[], types: RecordType[]): RecordSet[] {
  const sets = types.map((type) => {
    const own = records.filter((record) => record.type === type);
    return {
      type,
      ttl: Math.min(...own.map(({ ttl }) => ttl)),
      // As a query's answer spells them.
      values: own.map(({ value }) => (isNaming(type) ? withoutWildcards(value) : value)).sort(),
    };
  });
  return sets.filter(({ values }) => values.length > 0);
}

function parentOf(name: string): string {
  return name.slice(name.indexOf('.') + 1);
}

/** Small enough for V8 to keep it in place, with no object of its own. */
function hashOf(name: string): number {
  return crc32(name) >>> 2;
}
