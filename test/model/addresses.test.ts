import { describe, expect, it } from 'vitest';
import {
  formatEndpoint,
  parseAddress,
  parseEndpoint,
  parseNetwork,
  reverseName,
} from '../../src/model/addresses.js';

describe('an address', () => {
  it.each([
    [' 192.0.2.1 ', '192.0.2.1'],
    ['2001:0DB8:0000:0000:0000:0000:0000:0001', '2001:db8::1'],
    ['2001:db8:0:0:1:0:0:1', '2001:db8::1:0:0:1'],
    ['[2001:db8::1]', '2001:db8::1'],
    ['fe80::1%eth0', 'fe80::1'],
    ['::ffff:192.0.2.1', '192.0.2.1'],
    ['::FFFF:c000:201', '192.0.2.1'],
  ])('written %j is %s', (text, address) => {
    expect(parseAddress(text)).toBe(address);
  });

  it.each(['', '192.0.2', '192.0.2.256', '192.0.2.010', '192.0.2.1/24', '2001::db8::1', 'web1'])(
    'written %j is refused rather than guessed at',
    (text) => {
      expect(() => parseAddress(text)).toThrow('is not an IPv4 or IPv6 address');
    },
  );

  it('has its PTR under the reverse tree of its family', () => {
    expect(reverseName('192.0.2.1')).toBe('1.2.0.192.in-addr.arpa');
    expect(reverseName('2001:db8::a')).toBe(`a.${'0.'.repeat(23)}8.b.d.0.1.0.0.2.ip6.arpa`);
  });
});

describe('a network', () => {
  const addresses = ['192.0.2.7', '192.0.2.8', '2001:db8::1'];

  it.each([
    ['192.0.2.0/29', ['192.0.2.7']],
    ['192.0.2.8', ['192.0.2.8']],
    ['0.0.0.0/0', ['192.0.2.7', '192.0.2.8']],
    ['2001:DB8::/32', ['2001:db8::1']],
  ])('%s holds %j', (text, members) => {
    expect(addresses.filter(parseNetwork(text))).toEqual(members);
  });

  it.each(['192.0.2.0/33', '192.0.2.0/', '192.0.2.0/-1', '192.0.2.0/24/8'])(
    'written %s is refused',
    (text) => {
      expect(() => parseNetwork(text)).toThrow('prefix length must be 0 to 32');
    },
  );
});

describe('an endpoint', () => {
  it.each([
    ['ns1.example.test', 'ns1.example.test:53'],
    ['192.0.2.1:5353', '192.0.2.1:5353'],
    ['2001:db8::1', '[2001:db8::1]:53'],
    ['[::1]:5353', '[::1]:5353'],
  ])('written %s is %s', (text, endpoint) => {
    expect(formatEndpoint(parseEndpoint(text, 53))).toBe(endpoint);
  });

  it.each(['ns1', 'ns1:65536', 'http://ns1:53', ':53'])('written %s is refused without a default', (text) => {
    expect(() => parseEndpoint(text)).toThrow('is not a host and port');
  });
});
