import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { InputError, quote } from './errors.js';

/** The one spelling of an address, so that addresses compare as strings. IPv6 follows RFC 5952. */
export function parseAddress(text: string): string {
  const bare = text
    .trim()
    .replace(/^\[(.*)\]$/, '$1')
    .replace(/^(.*:.*)%[\w.-]+$/, '$1');
  // ipaddr.js alone would take "192.0.2" and octal parts, which are likelier slips than addresses.
  const family = isIP(bare);
  if (family === 4) return bare;
  if (family !== 6) throw new InputError(`${quote(text)} is not an IPv4 or IPv6 address`);
  const address = ipaddr.IPv6.parse(bare);
  return address.isIPv4MappedAddress() ? address.toIPv4Address().toString() : address.toRFC5952String();
}

/** Takes an address as interfaces and IPAMs give it, with or without a prefix length. */
export function parseInterfaceAddress(text: string): string {
  return parseAddress(text.trim().replace(/\/\d{1,3}$/, ''));
}

const LOCAL_RANGES = ['loopback', 'linkLocal', 'unspecified', 'multicast', 'broadcast'];
/** How those ranges start. Parsing is slow, and a sweep asks about every address of a fleet. */
const MAY_BE_LOCAL = /^(0\.|127\.|169\.|2[2-5]\d\.|[:f])/i;

/** Whether it can stand for one machine. Every machine has a loopback and a link-local address, and they lead nobody to it. */
export function isHostAddress(address: string): boolean {
  return !MAY_BE_LOCAL.test(address) || !LOCAL_RANGES.includes(ipaddr.parse(address).range());
}

export function isIPv6(address: string): boolean {
  return address.includes(':');
}

export function shareAny(some: readonly string[], others: readonly string[]): boolean {
  return some.some((value) => others.includes(value));
}

export type Network = (address: string) => boolean;

/** Reads a CIDR, or one address, as a test of membership. */
export function parseNetwork(text: string): Network {
  const [base = '', prefix, ...rest] = text.trim().split('/');
  const start = ipaddr.parse(parseAddress(base));
  const width = start.kind() === 'ipv4' ? 32 : 128;
  const bits = prefix === undefined ? width : Number(prefix);
  if (rest.length > 0 || !/^\d+$/.test(prefix ?? '0') || bits > width) {
    throw new InputError(`${quote(text)} is not a network: the prefix length must be 0 to ${width}`);
  }
  return (address) => {
    const candidate = ipaddr.parse(address);
    return candidate.kind() === start.kind() && candidate.match(start, bits);
  };
}

/** Whether a CIDR has only loopback addresses, or only those of another local range. `0.0.0.0/0` merely includes them. */
export function isLocalNetwork(text: string): boolean {
  const [base = '', prefix] = text.trim().split('/');
  const address = parseAddress(base);
  if (prefix === undefined) return !isHostAddress(address);
  const family = isIPv6(address) ? ipaddr.IPv6 : ipaddr.IPv4;
  const cidr = `${address}/${Number(prefix)}`;
  const range = family.networkAddressFromCIDR(cidr).range();
  return LOCAL_RANGES.includes(range) && family.broadcastAddressFromCIDR(cidr).range() === range;
}

/** The name under in-addr.arpa or ip6.arpa at which an address's PTR lives. */
export function reverseName(address: string): string {
  if (!isIPv6(address)) return `${address.split('.').reverse().join('.')}.in-addr.arpa`;
  const nibbles = [...Buffer.from(ipaddr.parse(address).toByteArray()).toString('hex')];
  return `${nibbles.reverse().join('.')}.ip6.arpa`;
}

export interface Endpoint {
  host: string;
  port: number;
}

/** Reads `host:port`, `[::1]:port`, or a host alone where there is a default port. */
export function parseEndpoint(text: string, defaultPort?: number): Endpoint {
  const trimmed = text.trim();
  const match = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i.exec(trimmed);
  const host = isIP(trimmed) === 6 ? trimmed : (match?.[1] ?? match?.[2]);
  const port = match?.[3] === undefined ? defaultPort : Number(match[3]);
  if (host === undefined || port === undefined || port > 65535) {
    throw new InputError(`${quote(text)} is not a host and port such as 127.0.0.1:${defaultPort ?? 8470}`);
  }
  return { host, port };
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Its family, and whether it is private or public. One machine often has an address of each kind. */
export function kindOf(address: string): string {
  const parsed = ipaddr.parse(address);
  return `${parsed.kind()} ${parsed.range()}`;
}

export function areOfOneKind(some: string, other: string): boolean {
  return some === other || kindOf(some) === kindOf(other);
}

/** Its /24 or /64, which is a good guess at its subnet. */
export function networkOf(address: string): string {
  if (!isIPv6(address)) return address.slice(0, address.lastIndexOf('.'));
  return ipaddr.IPv6.parse(address).parts.slice(0, 4).join(':');
}
