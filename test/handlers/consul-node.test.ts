import { expect, it } from 'vitest';
import { ownerOf } from '../../handlers/consul-node/ownership.js';

const [OLD, NEW] = ['192.0.2.1', '192.0.2.2'];

it.each([
  ['never had', [], 'theirs'],
  ['had before a restart', [OLD], 'unknown'],
])("judges a node at the dead machine's address, which the successor %s", (_, formerAddresses, owner) => {
  const presence = { node: { Node: 'web1', Address: OLD } };
  const host = {
    duty: { kind: 'retirement', machines: [{ addresses: [OLD], formerAddresses: [] }] },
    holders: [{ addresses: [NEW], formerAddresses }],
  };
  expect(ownerOf(presence, { marks: [], otherMarks: [] }, host)).toBe(owner);
});
