import fc from 'fast-check';
import type { Claim, LedgerEvent } from '../../src/model/events.js';
import type { HostRecord } from '../../src/model/host.js';
import { fold } from '../../src/model/ledger/fold.js';
import { MINUTE } from '../../src/model/time.js';

let serial = 0;
export const nextId = () => `e${String(++serial).padStart(9, '0')}`;

export const ip = (n: number) => `192.0.2.${n}`;

interface Details extends Partial<Claim> {
  /** The last part of each address. */
  ips?: number[];
}

function claimOf(type: Claim['type']) {
  return (minute: number, instanceId?: string, { ips = [], ...rest }: Details = {}): Claim => ({
    id: nextId(),
    type,
    source: 'ops',
    time: minute * MINUTE,
    dated: true,
    arrived: minute * MINUTE,
    instanceId,
    addresses: ips.map(ip),
    handlers: ['dns'],
    ...rest,
  });
}

export const born = claimOf('instance.created');
export const died = claimOf('instance.destroyed');
export const revoked = claimOf('key.revoked');
export const seen = claimOf('node.seen');

export function hostWith(events: LedgerEvent[]): HostRecord {
  return { name: 'web1.example.test', revision: 1, events, results: new Map(), receipts: new Map() };
}

/** Each machine in a line, such as `a 1 0-5`: ids, addresses, and the minutes of birth and retirement. */
export function machinesOf(...events: LedgerEvent[]) {
  const minute = (time: number | null) => (time === null ? '' : time / MINUTE);
  return fold(events).lives.map(({ instanceIds, addresses, born, retired }) =>
    [
      instanceIds.join('=') || '?',
      addresses.map((address) => address.split('.')[3]).join(',') || '?',
      `${minute(born)}-${minute(retired)}`,
    ].join(' '),
  );
}

/** Few ids, addresses and instants, so that they collide often: any claim at all, however senseless. */
const anyClaim = fc
  .record({
    make: fc.constantFrom(born, born, died, died, revoked, seen),
    minute: fc.integer({ min: 0, max: 24 }).map((half) => half / 2),
    instanceId: fc.constantFrom(undefined, 'a', 'b', 'c'),
    ips: fc.subarray([1, 2, 3], { maxLength: 2 }),
    source: fc.constantFrom('ops', 'ops', 'cloud'),
  })
  .map(({ make, minute, instanceId, ips, source }) =>
    make(minute, instanceId, { ips, source, sharedNames: source === 'cloud' || undefined }),
  );

export const anyHistory = fc.array(anyClaim, { minLength: 1, maxLength: 12 });

/** The same claims as they might arrive: in any order, some of them again, each under a new event id. */
export function anyDeliveryOf(history: Claim[]) {
  return fc
    .array(fc.constantFrom(...history), { maxLength: 6 })
    .chain((repeats) => {
      const all = [...history, ...repeats];
      return fc.shuffledSubarray(all, { minLength: all.length });
    })
    .map((claims) =>
      claims.map((claim, index) => ({ ...claim, id: nextId(), arrived: 20 * MINUTE + index })),
    );
}

export const SEEDED = { seed: 20260302, numRuns: 3000 };
