import { expect, it } from 'vitest';
import { differenceOf } from '../../../src/systems/consul/watch.js';

const node = (Node: string, more = {}) => ({ ID: '', Node, Address: '192.0.2.1', ModifyIndex: 1, ...more });
const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => node(name));
const namesOf = (nodes) => nodes.map(({ Node }) => Node).join('');

it.each([
  ['nothing changes', [a, b, c, d], '', ''],
  ['one is written', [node('a', { ModifyIndex: 2 }), b, c, d], 'a', 'a'],
  [
    'a restored cluster has other meta at the same index',
    [a, b, c, node('d', { Meta: { a: 'b' } })],
    'd',
    'd',
  ],
  ['one leaves', [a, c, d], 'b', ''],
  ['two come', [a, node('x'), node('y'), b, c, d], '', 'xy'],
  ['all are replaced', [node('x')], 'abcd', 'x'],
])('two listings differ only by what is new when %s', (_, list, gone, come) => {
  const { old, fresh } = differenceOf([a, b, c, d], structuredClone(list));

  expect([namesOf(old), namesOf(fresh)]).toEqual([gone, come]);
});
