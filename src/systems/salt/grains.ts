import { parseAddress, parseNetwork } from '../../model/addresses.js';
import { asMapping, asStrings } from './values.js';

/** Loopback and link-local addresses say nothing of which machine has them. */
const LOCAL_NETWORKS = ['127.0.0.0/8', '169.254.0.0/16', '::1', 'fe80::/10'].map(parseNetwork);

/** The addresses that a minion reported, or undefined if these grains do not say. */
export function addressesIn(grains: unknown): string[] | undefined {
  const { ipv4, ipv6 } = asMapping(grains ?? {}, 'cache.fetch');
  if (ipv4 === undefined && ipv6 === undefined) return undefined;

  const addresses = [ipv4 ?? [], ipv6 ?? []]
    .flatMap((family) => asStrings(family, 'cache.fetch of the address grains'))
    .map(parseAddress)
    .filter((address) => !LOCAL_NETWORKS.some((includes) => includes(address)));
  return [...new Set(addresses)];
}
