import { isDeepStrictEqual } from 'node:util';
import type { Change } from '@aws-sdk/client-route-53';
import type { Edit } from '../provider.js';
import { Refusal, verdictOn } from './faults.js';
import type { Read } from './reader.js';
import { edited, swap } from './swaps.js';

const MOST_VALUES = 1000;
const MOST_CHARACTERS = 32_000;

/** Finding each culprit among hundreds would hold up the zone for minutes. What is left over is tried again later. */
const MOST_REFUSALS = 40;

export interface Job {
  name: string;
  edits: Edit[];
}

/** The changes that carry out all the jobs for one name. They are never parted. */
interface Swap {
  name: string;
  jobs: Job[];
  changes: Change[];
}

export interface ZoneAccess {
  read: Read;
  submit(names: string[], changes: Change[]): Promise<void>;
}

/** Carries out a batch of jobs in one zone, in few requests. One that is stale or bad fails alone. */
export class Writing {
  readonly #errors = new Map<Job, Error>();
  /** What is still to be sent, one request each. */
  #queue: Swap[][] = [];
  #refusals = 0;

  constructor(private readonly zone: ZoneAccess) {}

  /** Answers as `batched` wants. */
  async run(jobs: Job[]): Promise<(Error | undefined)[]> {
    this.#queue = pack(await this.#prepare(jobs));
    for (let swaps = this.#queue.shift(); swaps; swaps = this.#queue.shift()) {
      const request = swaps;
      await this.#send(request).catch((error) => this.#fail(request, error));
    }
    return jobs.map((job) => this.#errors.get(job));
  }

  async #prepare(jobs: Job[]): Promise<Swap[]> {
    const names = [...new Set(jobs.map(({ name }) => name))];
    const stored = await this.zone.read(names);
    const swaps = names.map((name) => {
      const before = stored.get(name) ?? [];
      const own = jobs.filter((job) => job.name === name);
      let after = before;
      for (const job of own) {
        try {
          after = edited(name, after, job.edits);
        } catch (error) {
          this.#errors.set(job, verdictOn(error));
        }
      }
      return { name, jobs: own.filter((job) => !this.#errors.has(job)), changes: swap(before, after) };
    });
    return swaps.filter(({ changes }) => changes.length > 0);
  }

  async #send(swaps: Swap[]): Promise<void> {
    if (swaps.length === 0) return;
    try {
      const changes = swaps.flatMap((swap) => swap.changes);
      await this.zone.submit(
        swaps.map(({ name }) => name),
        changes,
      );
    } catch (error) {
      if (!(error instanceof Refusal && error.mayBeOneChange)) throw error;
      if (++this.#refusals > MOST_REFUSALS) throw new Error(`its batch was refused: ${error.message}`);
      await this.#regroup(swaps, error);
    }
  }

  /** A request is refused as a whole, so this looks for the swaps that are to blame, and sends them apart. */
  async #regroup(swaps: Swap[], refusal: Refusal): Promise<void> {
    const sent = new Map(swaps.map(({ name, changes }) => [name, changes]));
    const fresh = await this.#prepare(swaps.flatMap(({ jobs }) => jobs));
    const [steady, stale] = partition(fresh, ({ name, changes }) =>
      isDeepStrictEqual(changes, sent.get(name)),
    );
    if (steady.length < swaps.length) {
      this.#queue = [steady, ...this.#queue, ...pack(stale)];
      return;
    }
    if (steady.length === 1) throw refusal;

    const words = new Set(refusal.detail.match(/[\w./-]+/g));
    const [named, others] = partition(steady, ({ name }) => words.has(`${name}.`));
    const isTelling = named.length > 0 && others.length > 0;
    this.#queue.unshift(
      ...(isTelling ? [others, named] : partition(steady, (_, at) => at < steady.length / 2)),
    );
  }

  #fail(swaps: Swap[], error: unknown): void {
    const verdict = verdictOn(error);
    for (const job of swaps.flatMap(({ jobs }) => jobs)) this.#errors.set(job, verdict);
  }
}

/** Fills requests up to Route 53's limits. A swap that is past them by itself goes alone, and is refused alone. */
function pack(swaps: Swap[]): Swap[][] {
  const requests: { swaps: Swap[]; values: number; characters: number }[] = [];
  for (const swap of swaps) {
    const records = swap.changes.flatMap((change) => change.ResourceRecordSet?.ResourceRecords ?? []);
    const characters = records.reduce((sum, { Value = '' }) => sum + Value.length, 0);
    const last = requests.at(-1);
    if (
      last &&
      last.values + records.length <= MOST_VALUES &&
      last.characters + characters <= MOST_CHARACTERS
    ) {
      last.swaps.push(swap);
      last.values += records.length;
      last.characters += characters;
    } else {
      requests.push({ swaps: [swap], values: records.length, characters });
    }
  }
  return requests.map((request) => request.swaps);
}

function partition<T>(items: T[], test: (item: T, index: number) => boolean): [T[], T[]] {
  return [items.filter(test), items.filter((item, index) => !test(item, index))];
}
