import type { Fence } from '../../../async/fence.js';
import { DeadlineError } from '../../../async/waiting.js';
import { type Endpoint, formatEndpoint } from '../../../model/addresses.js';
import { messageOf } from '../../../model/errors.js';
import { SECOND } from '../../../model/time.js';
import type { Reply } from '../wire/message.js';

/** One request, ready to be sent. */
export interface Exchange {
  id: number;
  bytes: Buffer;
  /** For a request that changes something. Those go over TCP. */
  fence?: Fence;
  /** Undefined for anything but a reply to this request. */
  read(bytes: Buffer): Reply | undefined;
}

type Protocol = 'UDP' | 'TCP';

export function timeoutError(server: Endpoint, protocol: Protocol, timeout: number): Error {
  return new DeadlineError(
    `DNS server ${formatEndpoint(server)} did not answer over ${protocol} within ${timeout / SECOND} s`,
  );
}

export function transportError(server: Endpoint, protocol: Protocol, cause: unknown): Error {
  return new Error(`DNS server ${formatEndpoint(server)} failed over ${protocol}: ${messageOf(cause)}`, {
    cause,
  });
}
