import { isIPv6, reverseName } from '../../src/model/addresses.js';
import { InputError, quote } from '../../src/model/errors.js';
import { isWithin } from '../../src/model/names.js';

/** As a host name, but RFC 2317 puts a slash into classless reverse zones. */
const PLAIN_NAME = /^[a-z0-9_/-]{1,63}(\.[a-z0-9_/-]{1,63})*$/;

export function parseZoneName(text: string): string {
  const zone = text.trim().toLowerCase().replace(/\.$/, '');
  if (!PLAIN_NAME.test(zone)) throw new InputError(`${quote(text)} is not a zone name`);
  return zone;
}

export function isReverseZone(zone: string): boolean {
  return isWithin(zone, 'in-addr.arpa') || isWithin(zone, 'ip6.arpa');
}

export interface Place {
  zone: string;
  name: string;
}

/** The zones that may be changed. */
export class Zones {
  /** Deepest first. */
  readonly names: string[];

  constructor(names: string[]) {
    this.names = names.toSorted((a, b) => b.length - a.length);
  }

  placeOf(name: string): Place | undefined {
    const zone = this.names.find((candidate) => isWithin(name, candidate));
    return zone !== undefined && PLAIN_NAME.test(name) ? { zone, name } : undefined;
  }

  /** Where to start looking for an address's PTR. */
  reversePlaceOf(address: string): Place | undefined {
    const name = reverseName(address);
    return this.placeOf(name) ?? (isIPv6(address) ? undefined : this.classlessPlaceOf(name));
  }

  /** The parent of a classless zone is often the provider's, so its aliases cannot be read here. Its name says enough. */
  private classlessPlaceOf(name: string): Place | undefined {
    const [host = '', ...parent] = name.split('.');
    const zone = this.names.find((candidate) => {
      const [label = '', ...rest] = candidate.split('.');
      return rest.join('.') === parent.join('.') && labelCovers(label, Number(host));
    });
    return zone === undefined ? undefined : { zone, name: `${host}.${zone}` };
  }
}

/** Reads `64/26` and `64-26` as a prefix, and `64-127` as a range. */
function labelCovers(label: string, host: number): boolean {
  const match = /^(\d+)([/-])(\d+)$/.exec(label);
  if (!match) return false;
  const [first, second] = [Number(match[1]), Number(match[3])];
  const isPrefix = match[2] === '/' || (second >= 25 && second <= 30);
  const last = isPrefix ? first + 2 ** (32 - second) - 1 : second;
  return host >= first && host <= last;
}
