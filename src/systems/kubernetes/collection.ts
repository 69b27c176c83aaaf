import { batched } from '../../async/batch.js';
import { PermanentError } from '../../model/errors.js';
import { valueAt } from '../../model/json.js';
import { RightsError } from '../setup.js';
import { type ApiReply, type KubernetesApi, kubernetesError } from './api.js';

const PAGE = 500;

/** Fewer names than this are always read one by one. */
const FEW_NAMES = 32;

/** One request costs the server about as much as this many objects in a list. */
const OBJECTS_PER_REQUEST = 8;

interface Named {
  metadata: { name: string };
}

/** The objects of one kind, such as `nodes`. Concurrent reads share a listing, where that is cheaper. */
export class Collection<Resource extends Named> {
  private readonly path: string;

  constructor(
    private readonly api: KubernetesApi,
    parent: string,
    private readonly kind: string,
    private readonly isResource: (value: unknown) => value is Resource,
  ) {
    this.path = `${parent}/${kind}`;
  }

  readonly read = batched((names: string[]) => this.readAll(names), { size: 10_000, concurrency: 2 });

  /** All pages show one moment. If that has expired meanwhile, it throws. */
  async *list(): AsyncIterable<Resource> {
    let next = '';
    do {
      const page = await this.page(PAGE, next);
      yield* page.items;
      next = page.next;
    } while (next !== '');
  }

  /** Only if it is still as it was read. Gone already is as good as deleted. */
  async delete(name: string, preconditions: { uid: string; resourceVersion: string }): Promise<void> {
    // The query is what counts if a proxy drops the body.
    const path = `${this.pathOf(name)}?${new URLSearchParams(preconditions)}`;
    const reply = await this.api.send('DELETE', path, { preconditions });
    if (reply.status === 409) throw new Error(`${name} changed in Kubernetes after it was read`);
    if (reply.status >= 300 && !this.isAbsence(reply, name))
      throw kubernetesError(reply, `the deletion of ${name}`);
  }

  /** Of an object as it was once read. It gets a new uid. */
  async create(resource: Resource): Promise<void> {
    const metadata = { ...resource.metadata, resourceVersion: undefined };
    const reply = await this.api.send('POST', this.path, { ...resource, metadata });
    if (reply.status >= 300) throw kubernetesError(reply, `the creation of ${resource.metadata.name}`);
  }

  private async readAll(names: string[]): Promise<(Resource | undefined | Error)[]> {
    if (!(await this.isWorthListing(names.length)))
      return Promise.all(names.map((name) => this.get(name).catch((error: Error) => error)));

    const found = new Map<string, Resource | undefined>(names.map((name) => [name, undefined]));
    for await (const resource of this.list()) {
      if (found.has(resource.metadata.name)) found.set(resource.metadata.name, resource);
    }
    return names.map((name) => found.get(name));
  }

  private async isWorthListing(wanted: number): Promise<boolean> {
    if (wanted < FEW_NAMES) return false;
    try {
      return (await this.page(1)).remaining <= wanted * OBJECTS_PER_REQUEST;
    } catch (error) {
      // The right to list is optional.
      if (error instanceof RightsError) return false;
      throw error;
    }
  }

  private async get(name: string): Promise<Resource | undefined> {
    const reply = await this.api.send('GET', this.pathOf(name));
    if (reply.status === 200 && this.isResource(reply.body)) return reply.body;
    if (this.isAbsence(reply, name)) return undefined;
    throw kubernetesError(reply, `the reading of ${name} in ${this.kind}`);
  }

  private async page(
    limit: number,
    from = '',
  ): Promise<{ items: Resource[]; next: string; remaining: number }> {
    const reply = await this.api.send(
      'GET',
      `${this.path}?limit=${limit}&continue=${encodeURIComponent(from)}`,
    );
    const items = valueAt(reply.body, ['items']);
    if (reply.status !== 200 || !Array.isArray(items) || !items.every(this.isResource))
      throw kubernetesError(reply, `the listing of ${this.kind}`);
    const next = String(valueAt(reply.body, ['metadata', 'continue']) ?? '');
    return { items, next, remaining: Number(valueAt(reply.body, ['metadata', 'remainingItemCount']) ?? 0) };
  }

  /** A wrong path gives 404 too, but does not name the object. */
  private isAbsence({ status, body }: ApiReply, name: string): boolean {
    const detail = (key: string): unknown => valueAt(body, ['details', key]);
    return status === 404 && detail('kind') === this.kind && detail('name') === name;
  }

  private pathOf(name: string): string {
    if (name === '') throw new PermanentError(`an empty name would mean all ${this.kind}`);
    return `${this.path}/${encodeURIComponent(name)}`;
  }
}
