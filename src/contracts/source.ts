import type { IncomingHttpHeaders } from 'node:http';
import type { Static, TObject } from 'typebox';
import type { Announcement } from '../model/events.js';
import type { Surroundings } from './settings.js';

/** The sender could not be verified. The message goes back to it, so it names no secret. */
export class UnauthorizedError extends Error {
  override name = 'UnauthorizedError';
}

export interface Delivery {
  headers: IncomingHttpHeaders;
  /** Reads the raw body. A source that can refuse on headers alone does so first. */
  body(): Promise<Buffer>;
  now: number;
}

export interface Received {
  announcements: Announcement[];
  /** Authentic messages that announce nothing. */
  ignored: number;
}

/** Verifies and translates what one sender posts. It knows nothing of handlers. */
export interface Source {
  /** Throws `UnauthorizedError` or `InputError`; then nothing of the request is stored. */
  receive(delivery: Delivery): Promise<Received>;
  /** Translates a body that an operator vouches for. */
  read(body: Buffer, now: number): Received;
}

export interface SourceType<Schema extends TObject = TObject> {
  type: string;
  /** Its settings, apart from those that every source has. */
  schema: Schema;
  /** Whether a new machine under a name shows the old one to be gone, unless the config says otherwise. */
  uniqueNames: boolean;
  /** What is wrong with settings that each fit the schema. */
  flawIn?(settings: Static<Schema>): string | undefined;
  create(settings: Static<Schema>, surroundings: Surroundings): Source;
}
