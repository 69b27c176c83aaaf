import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { registryHandler } from '../../handlers/registry/handler.js';
import { HOUR, MINUTE } from '../../src/model/time.js';
import { ip, SEEDED } from '../support/claims.js';
import { deathOf, machine } from './custom/harness.js';

const NAME = 'web1.example.test';
const END = Date.UTC(2026, 0, 1);

const maybe = <T>(...values: T[]) => fc.constantFrom(undefined, ...values);
const anyTime = fc.constantFrom(...[-300, -30, -5, 0.5, 5, 30].map((minutes) => END + minutes * MINUTE));
const anyId = maybe('i-a', 'i-b', 'i-c', '4711');
const anyAddresses = fc.subarray([ip(1), ip(2), ip(3)], { maxLength: 2 });
const anyMarks = fc.subarray(['m', 'n'], { maxLength: 1 });
const anyMachine = fc
  .tuple(anyId, anyAddresses, fc.option(anyTime))
  .map(([id, addresses, born]) => ({ ...machine(id, ...addresses), born }));

const anyCase = fc.record({
  item: fc.record({
    instanceId: anyId,
    mark: maybe('m', 'n'),
    addresses: anyAddresses,
    enrolledAt: fc.option(anyTime, { nil: undefined, freq: 2 }),
    activeAt: fc.option(anyTime, { nil: undefined, freq: 2 }),
    alive: maybe('it is up'),
    blocksSuccessor: fc.boolean(),
    isCredential: fc.boolean(),
  }),
  kind: fc.constantFrom('retirement', 'drop', 'revocation'),
  meansAll: fc.boolean(),
  dead: anyMachine,
  holders: fc.array(anyMachine, { maxLength: 2 }),
  marks: anyMarks,
  otherMarks: anyMarks,
  isSelfRegistered: fc.boolean(),
});

function handlerWith(item: object, more: object) {
  const find = async () => [{ key: 'k', summary: 'the item', ...item }];
  return registryHandler({ find, async remove() {}, usesFullNames: true, ...more }, undefined);
}

async function outcomeOf({ item, kind, meansAll, dead, holders, marks, otherMarks, ...registry }) {
  const isShared = holders.length > 0;
  const work = { kind, machines: [dead], time: END, earliest: END, meansAll: meansAll && !isShared };
  const { changes, left, hold, alive } = await handlerWith(item, registry).plan({
    name: NAME,
    work,
    holders,
    identities: [{ spelling: NAME, host: NAME, marks, otherMarks, isShared }],
    journalled: [],
    predatesHolders: Math.min(...holders.map(({ born }) => (born ?? 0) - HOUR)),
  });
  const goes = changes.length > 0 && hold === undefined && alive === undefined;
  return { changes, left, goes, isAllMeant: kind === 'retirement' && work.meansAll };
}

/** Most cases do not meet a rule's premise, so enough of them must. */
async function check(applies: (situation, outcome) => unknown, holds: (situation, outcome) => void) {
  let met = 0;
  const property = fc.asyncProperty(anyCase, async (situation) => {
    const outcome = await outcomeOf(situation);
    if (!applies(situation, outcome)) return;
    met++;
    holds(situation, outcome);
  });
  await fc.assert(property, SEEDED);
  expect(met).toBeGreaterThan(20);
}

const hasId = ({ instanceIds }, { instanceId }) => instanceIds.includes(instanceId);
const stays = (_situation, { goes }) => expect(goes).toBe(false);

describe('whatever the facts', () => {
  it('plans or leaves each item, and never both', () =>
    check(
      () => true,
      (_, { changes, left }) => expect(changes.length + left.length).toBe(1),
    ));

  it('removes nothing that shows life', () => check(({ item }) => item.alive, stays));

  it("removes nothing with a holder's own id", () =>
    check(
      ({ item, dead, holders }) => holders.some((each) => hasId(each, item)) && !hasId(dead, item),
      stays,
    ));

  it('removes nothing that was enrolled well after the end', () =>
    check(({ item }) => item.enrolledAt > END + MINUTE, stays));

  it("removes nothing that was enrolled in a holder's time, unless an id or a mark says whose it is", () =>
    check(
      ({ item, holders, isSelfRegistered }) =>
        isSelfRegistered &&
        !item.instanceId &&
        !item.mark &&
        holders.some(({ born }) => born !== null && item.enrolledAt >= born),
      stays,
    ));

  it("removes nothing with another's mark, unless its id or an operator says so", () =>
    check(
      ({ item, dead, otherMarks }, { isAllMeant }) =>
        otherMarks.includes(item.mark) && !hasId(dead, item) && !isAllMeant,
      stays,
    ));

  it('removes only credentials for a revoked key', () =>
    check(({ kind, item }) => kind === 'revocation' && !item.isCredential, stays));

  it('removes beside a holder only what is tied to the dead machine', () =>
    check(
      ({ holders }, { goes }) => goes && holders.length > 0,
      (_, { changes }) => expect(changes[0].tied).toBe(true),
    ));

  it("never passes off what has the dead machine's id as no ghost, at a vacant name", () =>
    check(
      ({ item, dead, holders }) => hasId(dead, item) && holders.length === 0 && !(item.enrolledAt > END),
      (_, { left }) => expect(left.filter(({ isNoGhost }) => isNoGhost)).toEqual([]),
    ));

  it("removes a silent item with the dead machine's id from a vacant name", () =>
    check(
      ({ item, kind, dead, holders }) =>
        kind !== 'revocation' &&
        hasId(dead, item) &&
        holders.length === 0 &&
        !item.alive &&
        !(item.enrolledAt > END),
      (_, { goes }) => expect(goes).toBe(true),
    ));

  it.each([{ keep: 'it is an admin' }, { server: 'a server' }])(
    "lets no system's rule remove %o",
    async (fact) => {
      const decide = () => ({ action: 'remove', tied: true });
      const property = fc.asyncProperty(anyCase, async (situation) => {
        const { changes } = await outcomeOf({ ...situation, item: { ...situation.item, ...fact }, decide });
        expect(changes).toEqual([]);
      });
      await fc.assert(property, { ...SEEDED, numRuns: 200 });
    },
  );
});

describe.each([true, false])('where isSelfRegistered is %s, a sign of life', (isSelfRegistered) => {
  it.each([
    ["with the machine's id speaks for it", { instanceId: 'i-a' }, { answer: 'present' }],
    ['with only its name speaks for it', {}, { answer: 'present' }],
    [
      'with another id shows a successor',
      { instanceId: 'i-b' },
      { answer: 'unknown', successor: { instanceId: 'i-b' } },
    ],
  ])('%s', async (_, facts, testimony) => {
    const { witness } = handlerWith({ alive: 'it is up', ...facts }, { showsLife: true, isSelfRegistered });

    expect(await witness.testify({ name: NAME, machine: machine('i-a'), identities: [] })).toMatchObject(
      testimony,
    );
  });
});

it.each([
  ['removes', 'i-b', true],
  ['leaves', 'vm-12', false],
])(
  "%s the listed item i-a at the dead machine's address, beside the holder %s",
  async (_, holder, expected) => {
    const { goes } = await outcomeOf({
      item: { instanceId: 'i-a', addresses: [ip(1)] },
      kind: 'retirement',
      dead: machine(undefined, ip(1)),
      holders: [machine(holder)],
      marks: [],
      otherMarks: [],
    });
    expect(goes).toBe(expected);
  },
);

it("holds two machines' listed items under the short name and the full one", async () => {
  const find = async (name: string) => [{ key: name, summary: name, addresses: [ip(name === NAME ? 1 : 2)] }];
  const handler = registryHandler({ find, hasOneItemEach: true, async remove() {} }, 'example.test');

  expect((await handler.plan(deathOf(machine()))).hold).toContain('several machines');
});

describe('for a machine that the system has under another name', () => {
  const OTHER = 'ip-10-0-0-1.example.test';
  const item = { key: 'k', summary: 'the node', alive: 'it is up' };
  const find = async (name: string) => (name === OTHER ? [item] : []);

  it('finds its sign of life there', async () => {
    const { witness } = handlerWith({}, { find, showsLife: true });
    const identities = [{ spelling: OTHER, isUnseen: false }];

    expect(await witness.testify({ name: NAME, machine: machine('i-a'), identities })).toMatchObject({
      answer: 'present',
    });
  });

  it('takes another machine there for no successor', async () => {
    const another = async (name: string) => (await find(name)).map((it) => ({ ...it, instanceId: 'i-b' }));
    const { witness } = handlerWith({}, { find: another, showsLife: true });
    const identities = [{ spelling: OTHER, isUnseen: false }];

    const testimony = await witness.testify({ name: NAME, machine: machine('i-a'), identities });

    expect(testimony).toEqual({ answer: 'unknown', reason: `nothing under ${NAME} shows life` });
  });

  it('finds a restored item there', async () => {
    const { restore } = handlerWith(
      {},
      { find, restore: { read: () => ({ ...item, name: OTHER }), create() {} } },
    );

    expect((await restore.plan([{ old: {} }], { name: NAME })).changes).toEqual([]);
  });
});
