import type { Entry } from '../../../src/contracts/handler.js';
import { isIPv6, type Network } from '../../../src/model/addresses.js';
import { isHostName } from '../../../src/model/names.js';
import { addressType } from '../changes.js';
import { isReverseZone } from '../zones.js';
import type { Atlas } from './atlas.js';

const ADDRESSES_SHOWN = 4;

/** The entry for a name with A, AAAA or SSHFP records, unless the name cannot be a machine's. */
export function hostEntry(atlas: Atlas, name: string, counts: Network): Entry | undefined {
  if (!mayBeMachine(atlas, name)) return undefined;
  const present = atlas.addresses.get(name) ?? [];
  const addresses = present.filter(counts);
  const summary = summarize(name, present, atlas.fingerprints.get(name) ?? 0);

  const entry: Entry = { key: name, summary, spelling: name, addresses };
  if (isPool(atlas, name)) entry.isPool = true;
  if (addresses.some((address) => atlas.targetsOf(address)?.includes(name) === false))
    entry.isIncomplete = true;
  return entry;
}

/** A machine may have many addresses too, but then they are its own. */
export function isPool(atlas: Atlas, name: string): boolean {
  if (atlas.divided.has(name)) return true;
  const addresses = atlas.addresses.get(name) ?? [];
  const isBorrowed = (address: string): boolean =>
    atlas.isShared(address) || (atlas.targetsOf(address) ?? []).some((target) => target !== name);
  const families = [addresses.filter(isIPv6), addresses.filter((address) => !isIPv6(address))];
  return families.some((family) => family.length > 1 && family.some(isBorrowed));
}

function mayBeMachine(atlas: Atlas, name: string): boolean {
  const isScaffolding = atlas.zones.has(name) || atlas.nameServers.has(name) || isReverseZone(name);
  return !isScaffolding && isHostName(name) && !name.includes('._') && atlas.serves(name);
}

function summarize(name: string, addresses: string[], fingerprints: number): string {
  const parts = addresses.slice(0, ADDRESSES_SHOWN).map((address) => `${addressType(address)} ${address}`);
  if (addresses.length > ADDRESSES_SHOWN) parts.push(`${addresses.length - ADDRESSES_SHOWN} more`);
  if (fingerprints > 0) parts.push(`${fingerprints} SSHFP`);
  return `${name} ${parts.join(', ')}`;
}
