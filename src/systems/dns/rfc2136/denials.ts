import type { Transport } from '../transport/transport.js';
import { UnknownKey } from './faults.js';

/**
 * Knot says BADKEY both for a key that it lacks, and for a request that its ACL denies.
 * If it takes the same key for a query of the zone, it meant the latter.
 */
export async function isDenial(error: unknown, transport: Transport, zone: string): Promise<boolean> {
  if (!(error instanceof UnknownKey)) return false;
  try {
    await transport.overUdp({ opcode: 'QUERY', name: zone, type: 'SOA' });
    return true;
  } catch (again) {
    if (again instanceof UnknownKey) return false;
    throw again;
  }
}
