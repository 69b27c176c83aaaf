import { expect, it } from 'vitest';
import { mergePlans } from '../../handlers/plans.js';
import { catalog } from '../../src/app/catalog.js';
import { concernedWith } from '../../src/engine/handlers.js';

const followers = catalog.handlers.map(({ type, accepts }) => ({
  name: type,
  system: 'any',
  systemHoldsKeys: true,
  accepts,
  after: ['finder'],
}));
const concerned = (claim) => concernedWith(claim, followers).map(({ name }) => name);

it("gives another handler's stale entry only to a handler that follows up on removals", () => {
  expect(concerned({ type: 'entry.stale', handler: 'finder' })).toEqual(['salt-pillar']);
});

it('gives a revocation to no handler of DNS or of your own', () => {
  expect(concerned({ type: 'key.revoked' })).toContain('salt-key');
  for (const type of ['dns', 'module', 'command'])
    expect(concerned({ type: 'key.revoked' })).not.toContain(type);
});

it('waits on all the names of a machine when one of them has to wait', () => {
  expect(mergePlans([{ changes: [] }, { changes: [], later: 'not yet' }]).later).toBe('not yet');
});
