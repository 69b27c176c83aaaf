import { shared } from '../../src/async/batch.js';
import { PermanentError, quote } from '../../src/model/errors.js';
import { findAt, tryPlainJson } from '../../src/model/json.js';
import { spellingsOf } from '../../src/model/names.js';
import type { HttpReply } from '../../src/systems/http.js';
import { readPages } from '../../src/systems/inventory/pages.js';
import { ListMetadata } from '../../src/systems/inventory/paging.js';
import { SetupError } from '../../src/systems/setup.js';
import { type Client, matches } from './client.js';
import { type ApiEntry, hostOf, isSingle, keyOf, readEntry, selectIn, valuesOf } from './entries.js';
import type { Settings } from './settings.js';
import { type FilledRequest, fill, type Values } from './template.js';

const NO_VALUES: Values = () => undefined;

/** What `find` gave. An API may match loosely, or ignore a filter that it does not know. */
interface Found {
  entries: ApiEntry[];
  underOtherNames: ApiEntry[];
}

/** The API that a config declares. */
export class Api {
  private readonly proveReading = shared(() => this.prove('read'));

  constructor(
    private readonly settings: Settings,
    private readonly client: Client,
    private readonly domain: string | undefined,
  ) {}

  /** Asks by the host's full name and by its short one. Either may give an entry that is under the other. */
  find(host: string): Promise<Found> {
    const read = async (): Promise<Found> => {
      const [byFullName = [], byShortName = []] = await Promise.all(
        spellingsOf(host, this.domain).map((name) => this.ask(name, host)),
      );
      // Within one reply, entries that look the same are still several, and only one may be to go.
      const keys = new Set(byFullName.map(keyOf));
      const all = [...byFullName, ...byShortName.filter((entry) => !keys.has(keyOf(entry)))];
      return {
        entries: all.filter((entry) => entry.host === host),
        underOtherNames: all.filter((entry) => entry.host !== host),
      };
    };
    return this.backedByProof(read, ({ entries }) => entries.length === 0);
  }

  async list(list: NonNullable<Settings['list']>): Promise<ApiEntry[]> {
    const request = fill(list, NO_VALUES);
    return this.backedByProof(
      async () => this.entriesFrom('list', request, await this.client.send(request)),
      (entries) => entries.length === 0,
    );
  }

  async remove(entry: ApiEntry, host: string): Promise<void> {
    const { remove } = this.settings;
    const reply = await this.client.send(fill(remove, valuesOf(entry)));
    if (matches(reply, remove.permanent)) throw new PermanentError(this.client.describe('remove', reply));
    // The engine reads back.
    if (reply.status < 300) return;

    // No status shows that the entry was gone already: Icinga refuses with a 404.
    const { entries } = await this.find(host);
    if (!entries.map(keyOf).includes(keyOf(entry))) return;
    const fix = 'the entry is still there, so give the account the right to remove it, or correct remove';
    throw this.client.errorFor('remove', reply, fix);
  }

  /** Throws if the config has a proof of this right, and it fails. */
  async prove(right: 'read' | 'remove'): Promise<void> {
    const proof = this.settings.rights?.[right];
    if (!proof) return;
    const request = `rights.${right}`;
    const reply = await this.client.send(fill(proof, NO_VALUES));
    if (reply.status !== proof.status)
      throw this.client.errorFor(
        request,
        reply,
        `give the account the right to ${right}, or correct ${request}`,
      );

    // A login page has the right status too.
    const { contains } = proof;
    const isProof = contains ? matches(reply, proof) : reply.status === 204 || isJson(reply);
    if (!isProof)
      throw new Error(
        `${this.client.describe(request, reply)}, but without ${contains ? quote(contains) : 'JSON'}`,
      );
  }

  /** "Nothing there" may mean "you may not look". The second reading is for a right that came back just before the proof. */
  private async backedByProof<T>(read: () => Promise<T>, isNothing: (answer: T) => boolean): Promise<T> {
    const answer = await read();
    if (!this.settings.rights?.read || !isNothing(answer)) return answer;
    await this.proveReading();
    return read();
  }

  private async ask(name: string, host: string): Promise<ApiEntry[]> {
    const { find } = this.settings;
    const request = fill(find, () => name);
    const reply = await this.client.send(request);
    if (matches(reply, find.absent) && !this.hasEntryOf(host, reply)) return [];

    const entries = await this.entriesFrom('find', request, reply);
    // A list without the host shows that it is absent. A single entry of another name shows nothing.
    const other = entries.find((entry) => entry.host !== host);
    if (other && isSingle(tryPlainJson(reply.body), find.select))
      throw new SetupError(`find gave ${quote(other.name)} for ${name}`, 'correct find, or its fields.name');
    return entries;
  }

  /** The text that means absent may stand in an entry too, as in a comment. */
  private hasEntryOf(host: string, { status, body }: HttpReply): boolean {
    const { select, fields } = this.settings.find;
    const objects = findAt(tryPlainJson(body), select).flatMap(({ value }) => value);
    return status === 200 && objects.some((object) => hostOf(object, this.domain, fields) === host);
  }

  /** Those of the first reply, and of every page after it. */
  private async entriesFrom(
    key: 'find' | 'list',
    request: FilledRequest,
    first: HttpReply,
  ): Promise<ApiEntry[]> {
    const { find } = this.settings;
    const { select = find.select, next } = this.settings[key] ?? {};
    const entries: ApiEntry[] = [];

    await readPages(request.url, {
      next,
      get: async (url) => {
        const reply = url === request.url ? first : await this.client.send({ ...request, url });
        if (reply.status === 200) return reply;
        throw this.client.errorFor(key, reply, `give the account the right to read, or correct ${key}`);
      },
      read: (tree, counts) => {
        // The keys of a bare entry say nothing about a list.
        const metadata = new ListMetadata(select === '.' ? undefined : tree, counts);
        metadata.refuseErrors();
        const objects = selectIn(tree, select);
        for (const object of objects) entries.push(readEntry(object, this.domain, find.fields));
        return { entries: objects, metadata, rows: objects.length };
      },
    });
    return entries;
  }
}

function isJson({ body }: HttpReply): boolean {
  return tryPlainJson(body) !== undefined;
}
