import { describe, expect, it } from 'vitest';
import { parseProtection } from '../../src/model/protection.js';

describe('protection', () => {
  const protection = parseProtection(
    ['NS*.example.test.', 'vault', '192.0.2.0/29', '2001:DB8::1'],
    'example.test',
  );

  it.each([
    [['ns1.example.test'], [], 'ns1.example.test is protected by "NS*.example.test."'],
    [['vault.example.test'], [], 'vault.example.test is protected by "vault"'],
    [['web1.example.test'], ['192.0.2.9', '192.0.2.7'], '192.0.2.7 is protected by "192.0.2.0/29"'],
    [[], ['2001:db8::1'], '2001:db8::1 is protected by "2001:DB8::1"'],
  ])('names the rule that covers %j with %j', (names, addresses, reason) => {
    expect(protection(names, addresses)).toBe(reason);
  });

  it('covers nothing else', () => {
    expect(protection(['vault.other.test', 'dns1.example.test'], ['192.0.2.8'])).toBeUndefined();
  });

  it.each(['192.0.2', '192.0.2.0/40', 'ns[12]', ''])('refuses %j, which would protect nothing', (rule) => {
    expect(() => parseProtection([rule])).toThrow(/is not an? /);
  });
});
