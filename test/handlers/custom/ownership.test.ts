import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { customHandler } from '../../../handlers/custom/handler.js';
import { masker } from '../../../src/model/masking.js';
import { ip, SEEDED } from '../../support/claims.js';
import { deathOf, machine, NO_CONTEXT } from './harness.js';

const TERMS = { domain: undefined, deadline: 5000, secrets: [], finder: 'find', concurrency: 1 };
const handlerFinding = (answer: unknown, removesByValue = true) =>
  customHandler({ find: () => answer, remove() {}, removesByValue }, TERMS);
const planOf = (answer: unknown, view = deathOf(DEAD), removesByValue = true) =>
  handlerFinding(answer, removesByValue).plan(view, NO_CONTEXT);

const DEAD = machine('a', ip(1));
const HEIR = machine('b', ip(2));

describe('whose an entry is', () => {
  it.each([
    ['only the name, with no holder', {}, DEAD, [], 'goes by name'],
    ['any address, where the dead one is unknown', { addresses: [ip(9)] }, machine(), [], 'goes by name'],
    ["the dead machine's address", { addresses: [ip(1)] }, DEAD, [HEIR], 'goes'],
    [
      'an address that it once had',
      { addresses: [ip(7)] },
      { ...DEAD, formerAddresses: [ip(7)] },
      [HEIR],
      'goes',
    ],
    ['its id and another address', { instanceId: 'a', addresses: [ip(9)] }, DEAD, [HEIR], 'goes'],
    ['only the name, with a holder', {}, DEAD, [HEIR], 'stays'],
    ["the holder's address", { addresses: [ip(2)] }, DEAD, [HEIR], 'stays'],
    [
      'an address that the holder has taken over',
      { addresses: [ip(1)] },
      DEAD,
      [machine('b', ip(1))],
      'stays',
    ],
    [
      'an address that the holder took over, and has since left',
      { addresses: [ip(1)] },
      DEAD,
      [{ ...HEIR, formerAddresses: [ip(1)] }],
      'stays',
    ],
    ['an address that the holder may have taken over', { addresses: [ip(1)] }, DEAD, [machine('b')], 'stays'],
    ["an unannounced successor's address", { addresses: [ip(9)] }, DEAD, [], 'stays'],
    [
      "an unannounced successor's id at the old address",
      { instanceId: 'z', addresses: [ip(1)] },
      DEAD,
      [],
      'stays',
    ],
  ])('with %s', async (_case, marks, dead, holders, fate) => {
    const { changes, left } = await planOf([{ key: 'k', ...marks }], deathOf(dead, ...holders));

    const fates = [
      ...changes.map(({ tied }) => (tied ? 'goes' : 'goes by name')),
      ...left.map(() => 'stays'),
    ];
    expect(fates).toEqual([fate]);
  });

  it('never lets a removal by name run while anything at the name may belong to another machine', async () => {
    const anyId = fc.constantFrom(undefined, 'a', 'b', 'c');
    const anyAddresses = fc.subarray([ip(1), ip(2), ip(3)]);
    const anyMachine = fc.tuple(anyId, anyAddresses).map(([id, addresses]) => machine(id, ...addresses));
    const anyEntries = fc.array(fc.record({ instanceId: anyId, addresses: anyAddresses }), { maxLength: 3 });

    const property = fc.asyncProperty(
      anyEntries,
      anyMachine,
      fc.array(anyMachine, { maxLength: 2 }),
      async (found, dead, holders) => {
        const entries = found.map((marks, index) => ({ key: `k${index}`, ...marks }));
        const { changes, left } = await planOf(entries, deathOf(dead, ...holders), false);
        expect(changes.length + left.length).toBe(entries.length);
        if (holders.length + left.length > 0) expect(changes).toEqual([]);
      },
    );
    await fc.assert(property, { ...SEEDED, numRuns: 500 });
  });

  it.each([
    ['holds', 'different ids at one address', ['a', ip(1)], ['b', ip(1)]],
    ['removes', 'no address in common', [undefined, ip(1)], [undefined, ip(2)]],
    ['removes', 'one id at different addresses', ['a', ip(1)], ['a', ip(2)]],
    ['removes', 'an address in common', [undefined, ip(1), ip(2)], [undefined, ip(2)]],
    ['removes', 'nothing to tell them apart', [undefined, ip(1)], [undefined]],
  ])('for a death by name, %s two entries with %s', async (fate, _case, ...found) => {
    const entries = found.map(([instanceId, ...addresses], at) => ({ key: `k${at}`, instanceId, addresses }));

    const { changes, hold } = await planOf(entries, deathOf(machine()));

    expect([changes.length, hold ? 'holds' : 'removes']).toEqual([2, fate]);
  });

  it('passes on a sign of life', async () => {
    expect((await planOf([{ key: 'k', alive: 'it is up' }])).alive).toBe('it is up');
  });
});

describe('a malformed answer fails for good, and names the field', () => {
  it.each([
    [undefined, 'entries: expected a list, but got nothing'],
    [{ changes: [] }, 'entries: expected a list, but got an object'],
    [Array(1), 'entries[0]: expected an object, but got nothing'],
    [[{ key: 7 }], 'entries[0].key: expected text, but got a number'],
    [[{ key: ' ' }], 'entries[0].key: it is empty'],
    [[{ key: 'k' }, { key: 'k' }], 'entries[1].key: "k" is used twice'],
    [[{ key: 'k', address: ip(1) }], 'entries[0]: unknown field "address"'],
    [[{ key: 'k', addresses: ip(1) }], 'entries[0].addresses: expected a list, but got text'],
    [[{ key: 'k', addresses: ['192.0.2.1:80'] }], 'entries[0].addresses[0]: "192.0.2.1:80" is not an IPv4'],
    [[{ key: 'k', summary: 'a\u001b[2J' }], 'entries[0].summary: "a\\u001b[2J" holds a control character'],
    [[{ key: 'k', data: 1n }], 'entries[0].data: it cannot be written as JSON'],
    [[{ key: 'k', data: 'x'.repeat(70_000) }], 'entries[0].data: its JSON is longer than 65536'],
    [Array(1001).fill({ key: 'k' }), 'entries: there are 1001'],
  ])('case %#', async (answer, flaw) => {
    await expect(planOf(answer)).rejects.toMatchObject({
      name: 'PermanentError',
      message: expect.stringContaining(`find gave a malformed answer: ${flaw}`),
    });
  });
});

it('blanks a secret, even one that was cut short', () => {
  const mask = masker(['0123456789abcdef\n', 'hunter2', 'pw']);

  expect(mask('6789abcdef: 0123456789abcdef, hunter2, pw 🙂')).toBe('[secret]: [secret], [secret], pw 🙂');
});
