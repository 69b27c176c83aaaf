import { isMapping } from '../../model/json.js';

/** Dotted paths into an entry, in place of the usual keys. */
export interface Fields {
  name?: string;
  instanceId?: string;
  addresses?: string[];
}

const words = (text: string): string[] => text.trim().split(/\s+/);

// The usual keys and headers, as `plainKey` spells them. Where an entry has several, the earliest counts:
// beside any other name, a node or a host is the hypervisor.
const NAME_KEYS = words(`
  fqdn hostname name servername machinename computername nodename instancename vmname dnsname dnshostname
  vm instance machine computer server node host`);
const ID_KEYS = words('instanceid resourceid id uuid vmid serverid machineid');
const ADDRESS_KEYS = words(`
  addresses address ip ips ipaddr ipaddress ipaddresses ipv4 ipv4address ipv6 ipv6address ipv6addresses
  privateip privateips privateipaddress privateipv4address internalip primaryip`);
/** Those of gcloud and az. */
const BIRTH_KEYS = ['creationTimestamp', 'timeCreated'];
const GCLOUD_ADDRESSES = ['networkInterfaces.networkIP', 'networkInterfaces.ipv6Address'];

/** What exports put in an empty cell. */
const BLANK = /^(|[-–—]+|n\/a)$/i;

/** The ids of EC2, Google Cloud, Nova and Azure. */
const CLOUD_ID =
  /^(i-[0-9a-f]{8,17}|\d{10,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\/subscriptions\/.+)$/i;

export function isCloudId(text: string): boolean {
  return CLOUD_ID.test(text);
}

export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[^a-z0-9]/g, '');
}

export function roleOf(key: string): 'name' | 'instanceId' | 'addresses' | undefined {
  const plain = plainKey(key);
  if (NAME_KEYS.includes(plain)) return 'name';
  if (ID_KEYS.includes(plain)) return 'instanceId';
  return ADDRESS_KEYS.includes(plain) ? 'addresses' : undefined;
}

/** What an entry says, not yet checked. */
export interface Values {
  name: unknown;
  instanceId: unknown;
  addresses: unknown[];
  born: unknown;
}

export function fieldsOf(entry: Record<string, unknown>, fields: Fields = {}): Values {
  const filled = Object.entries(entry).filter(([, value]) => isFilled(value));
  const usual = new Map(filled.map(([key, value]) => [plainKey(key), value]));
  // Taken for an instance id, a row number or an asset tag would make a living machine pass for another.
  const id = usual.get('id');
  if (typeof id === 'object' || !isCloudId(String(id).trim())) usual.delete('id');

  const under = (keys: string[]) => keys.filter((key) => usual.has(key)).map((key) => usual.get(key));
  const at = (paths: string[]) => paths.flatMap((path) => valuesAt(entry, path.split('.')));
  return {
    name: (fields.name ? at([fields.name]) : under(NAME_KEYS))[0],
    instanceId: (fields.instanceId ? at([fields.instanceId]) : under(ID_KEYS))[0],
    addresses: fields.addresses
      ? at(fields.addresses)
      : [...under(ADDRESS_KEYS).flat().filter(isFilled), ...at(GCLOUD_ADDRESSES)],
    born: at(BIRTH_KEYS)[0],
  };
}

/** A path leads through every item of a list. */
function valuesAt(tree: unknown, keys: string[]): unknown[] {
  if (Array.isArray(tree)) return tree.flatMap((item) => valuesAt(item, keys));
  const [key, ...rest] = keys;
  if (key === undefined) return isFilled(tree) ? [tree] : [];
  return isMapping(tree) && Object.hasOwn(tree, key) ? valuesAt(tree[key], rest) : [];
}

export function isFilled(value: unknown): boolean {
  return typeof value === 'string' ? !BLANK.test(value.trim()) : value !== null && value !== undefined;
}
