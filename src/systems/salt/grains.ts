import { valueAt } from '../../model/json.js';
import { isInstanceId, usableAddress } from '../reported.js';

/** What a minion last said about its machine. */
export interface Grains {
  addresses: string[];
  instanceId?: string;
}

const ADDRESS_GRAINS = ['ipv4', 'ipv6'];

const INSTANCE_ID_GRAINS = [
  // Salt's own, under `metadata_server_grains`: EC2 and OpenStack, Azure, Google.
  'meta-data:instance-id',
  'compute:vmId',
  'instance:id',
  // The names that custom grains commonly take.
  'instance_id',
  'instance-id',
  'ec2:instance_id',
  'ec2:instance-id',
  'ec2_instance_id',
];

/** Every grain that is read, with Salt's colon between the levels. */
export const GRAIN_PATHS = [...ADDRESS_GRAINS, ...INSTANCE_ID_GRAINS];

/** A minion may report anything, so a grain that makes no sense is passed over. */
export function readGrains(grainAt: (path: string) => unknown): Grains {
  const addresses = [...new Set(ADDRESS_GRAINS.flatMap(grainAt).flatMap(usableAddress))];
  const instanceId = INSTANCE_ID_GRAINS.map(grainAt).find(isInstanceId);
  return instanceId === undefined ? { addresses } : { addresses, instanceId: String(instanceId) };
}

/** Reads a minion's whole tree of grains. */
export function grainsIn(tree: Record<string, unknown>): Grains | undefined {
  if (Object.keys(tree).length === 0) return undefined;
  return readGrains((path) => valueAt(tree, path.split(':')));
}

/** The addresses that stand as whole values anywhere in some data. */
export function addressesIn(data: unknown): string[] {
  return typeof data === 'object' && data !== null
    ? Object.values(data).flatMap(addressesIn)
    : usableAddress(data);
}
