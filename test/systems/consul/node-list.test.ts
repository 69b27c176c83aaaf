import { describe, expect, it } from 'vitest';
import { differenceOf, NodeListReader } from '../../../src/systems/consul/node-list.js';

const CALL = { method: 'GET', path: '/v1/catalog/nodes' } as const;

const node = (Node: string, more = {}) => ({ ID: '', Node, Address: '192.0.2.1', ModifyIndex: 1, ...more });
const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => node(name));
const namesOf = (nodes) => nodes.map(({ Node }) => Node).join('');

function reading() {
  const reader = new NodeListReader();
  return (list: unknown, status = 200) =>
    reader.read(CALL, { status, headers: {}, body: typeof list === 'string' ? list : JSON.stringify(list) });
}

describe('a list of nodes', () => {
  it.each([
    ['nothing changes', [a, b, c, d], '', ''],
    ['two change', [node('a', { ModifyIndex: 2 }), b, c, node('d', { Meta: {} })], 'ad', 'ad'],
    ['one leaves', [a, c, d], 'b', ''],
    ['two come', [a, node('x'), node('y'), b, c, d], '', 'xy'],
    ['all are replaced', [node('x')], 'abcd', 'x'],
  ])('differs only by what is new when %s', (_, list, gone, come) => {
    const read = reading();
    const [before, after] = [read([a, b, c, d]), read(list)];
    const { old, fresh } = differenceOf(before, after);

    expect(after).toEqual(list);
    expect([namesOf(old), namesOf(fresh)]).toEqual([gone, come]);
  });

  it.each([
    ['meta that looks like the end of a node', JSON.stringify([node('a', { Meta: { ID: '},{"ID":' } }), b])],
    ['a list within a node', JSON.stringify([node('a', { Peers: [c, d] }), b])],
    ['another order of fields', JSON.stringify([a, { Node: 'b', ...b }, c])],
    ['indentation', JSON.stringify([a, b], null, 4)],
  ])('is read rightly with %s', (_, text) => {
    const read = reading();
    read([a, b, c, d]);

    expect(read(text)).toEqual(JSON.parse(text));
  });

  it('is refused if it is cut short, holds something else, or comes with an error', () => {
    const read = reading();
    read([a, b]);

    expect(() => read(JSON.stringify([a, b]).slice(0, -1))).toThrow('not what Consul sends');
    expect(() => read([a, { ID: '' }])).toThrow('not what Consul sends');
    expect(() => read([a, b], 500)).toThrow('with 500');
  });
});
