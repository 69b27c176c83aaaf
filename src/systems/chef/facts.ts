import { isMapping, valueAt } from '../../model/json.js';
import { SECOND } from '../../model/time.js';
import { isInstanceId, usableAddress } from '../reported.js';
import { isChefName } from './names.js';
import type { NodeFacts } from './objects.js';

const INSTANCE_IDS = [
  'ec2.instance_id',
  'gce.instance.id',
  'azure.metadata.compute.vmId',
  'alibaba.meta_data.instance_id',
  'digital_ocean.droplet_id',
  'oci.metadata.compute.id',
];

const ADDRESSES = [
  'ipaddress',
  'ip6address',
  ...['local_ipv4', 'public_ipv4', 'local_ipv6', 'public_ipv6'].flatMap((name) => [
    `cloud.${name}`,
    `cloud.${name}_addrs`,
  ]),
];

/** Every attribute that is read, and its keys. This is also the body of a partial search. */
export const ATTRIBUTES: Record<string, string[]> = Object.fromEntries(
  ['name', 'chef_guid', 'ohai_time', ...INSTANCE_IDS, ...ADDRESSES].map((path) => [path, path.split('.')]),
);

/** Highest first, as search merges them. */
const PRECEDENCE = ['automatic', 'override', 'normal', 'default'];

/** In seconds, the year 5138. */
const LATEST_RUN = 1e11;

/** Reads a whole node. Undefined if it has no usable name; an attribute that makes no sense is passed over. */
export function factsOf(node: unknown): NodeFacts | undefined {
  if (!isMapping(node)) return undefined;
  return readFacts(node.name, (path) =>
    PRECEDENCE.map((level) => valueAt(node[level], path.split('.'))).find((value) => value !== undefined),
  );
}

/** Reads one row of a partial search for `ATTRIBUTES`. */
export function factsInRow(row: unknown): NodeFacts | undefined {
  const data = valueAt(row, ['data']);
  return isMapping(data) ? readFacts(data.name, (path) => data[path]) : undefined;
}

function readFacts(name: unknown, attribute: (path: string) => unknown): NodeFacts | undefined {
  if (typeof name !== 'string' || !isChefName(name)) return undefined;
  const facts: NodeFacts = {
    name,
    addresses: [...new Set(ADDRESSES.flatMap(attribute).flatMap(usableAddress))],
  };

  const instanceId = INSTANCE_IDS.map(attribute).find(isInstanceId);
  if (instanceId !== undefined) facts.instanceId = String(instanceId);

  const guid = attribute('chef_guid');
  if (typeof guid === 'string' && isInstanceId(guid)) facts.guid = guid;

  const seconds = attribute('ohai_time');
  if (typeof seconds === 'number' && seconds > 0 && seconds < LATEST_RUN) {
    facts.lastRun = Math.round(seconds * SECOND);
  }
  return facts;
}
