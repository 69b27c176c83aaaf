import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { distinct, flatMap } from '../../src/model/lists.js';

const numbers = fc.array(fc.nat(3), { maxLength: 4 });

describe('flatMap', () => {
  it('gives what the built-in one gives', () => {
    const numbered = (list: number[], index: number) => list.map((number) => `${index} ${number}`);
    fc.assert(
      fc.property(fc.array(numbers, { maxLength: 3 }), (lists) => {
        expect(flatMap(lists, numbered)).toEqual(lists.flatMap(numbered));
      }),
    );
  });

  it('gives a new list even for one item, so that its caller may add to it', () => {
    const machine = { addresses: ['192.0.2.1'] };
    flatMap([machine], ({ addresses }) => addresses).push('192.0.2.2');
    expect(machine.addresses).toEqual(['192.0.2.1']);
  });
});

describe('distinct', () => {
  it('keeps the first of each, in order', () => {
    fc.assert(
      fc.property(numbers, (list) => {
        expect(distinct(list)).toEqual(list.filter((number, index) => list.indexOf(number) === index));
      }),
    );
  });
});
