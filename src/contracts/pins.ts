import type { Status } from '../model/results.js';

export type Meta = Record<string, string>;

export interface PinnedService {
  name: string;
  /** Empty means the host's own. */
  address: string;
  /** Zero means none. */
  port: number;
  tags: string[];
  meta: Meta;
}

/** What an outside owner has declared for a host. */
export interface Pinned {
  meta: Meta;
  /** By service id. */
  services: Record<string, PinnedService>;
}

export interface PinReport extends Pinned {
  name: string;
  /** The node that they are bound to. An external node may have no id. */
  node: { name: string; id: string | null } | null;
  /** `done` means that Consul was just read, and has them. */
  status: Status;
  reason: string | null;
}

/** The system has no entry to bind a pin to. */
export class NoSuchNodeError extends Error {
  override name = 'NoSuchNodeError';
}

/** The system could not say which machine has the name, so nothing was stored. */
export class UnboundError extends Error {
  override name = 'UnboundError';
}

/** What a handler that keeps pins offers the API. */
export interface Pins {
  read(host: string): Promise<PinReport>;
  /** Merges `changes`, as the owner sent them, into the host's pins of one kind. A null unpins its key. */
  change(host: string, kind: keyof Pinned, changes: Record<string, unknown>): Promise<PinReport>;
}
