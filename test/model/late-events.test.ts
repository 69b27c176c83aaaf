import { describe, expect, it } from 'vitest';
import type { Claim, Evidence, LedgerEvent } from '../../src/model/events.js';
import { outlivedCreation } from '../../src/model/ledger/deaths.js';
import { fold } from '../../src/model/ledger/fold.js';
import { MINUTE } from '../../src/model/time.js';
import { born, died, ip, machinesOf, nextId, revoked, seen } from '../support/claims.js';

const noId = undefined;
const undated = (...ips: number[]) => ({ dated: false, ips });
const readingOf = ({ id }: Claim, ...events: LedgerEvent[]) => fold(events).interpretations.get(id);

describe('a creation with no id, at the address of an earlier machine', () => {
  const earlier = [born(0, noId, undated(1)), died(60, noId, undated(1)), born(65, noId, undated(2))];

  it("may be that machine's for 15 minutes after its death", () => {
    const birth = born(70, noId, undated(1));
    expect(readingOf(birth, ...earlier, birth).kind).toBe('doubt');
  });

  it('is a restart of the holder after that', () => {
    expect(machinesOf(...earlier, born(200, noId, undated(1)))).toEqual(['? 1 0-60', '? 1 65-']);
  });
});

describe('a death with no id and no time, at the address from before the last creation', () => {
  const births = [born(0, noId, undated(1)), born(100, noId, undated(2)), born(101, noId, undated(2))];

  it('shows that creation to be a new machine', () => {
    const { lives } = fold([...births, died(105, noId, undated(1))]);
    expect(lives).toMatchObject([
      { addresses: [ip(1)], born: 0, retired: births[1].time - 1 },
      { addresses: [ip(2)], formerAddresses: [], retired: null },
    ]);
  });

  it("does so though another machine's death came in between", () => {
    const { holders, lives } = fold([...births, died(10, noId, undated(9)), died(105, noId, undated(1))]);
    expect([lives[0].retired, holders]).toMatchObject([births[1].time - 1, [{ addresses: [ip(2)] }]]);
  });

  it('shows nothing of a creation that it cannot have come before', () => {
    expect(machinesOf(...births, died(200, noId, undated(1)))).toEqual(['? 2 0-', '? 1 -200']);
  });
});

describe('a restart at a new address that may be older than the creation before it', () => {
  const [first, second] = [born(0, 'a', undated(1)), born(5, 'a', undated(2))];
  const answer = (absent: string[]): Evidence => ({
    id: nextId(),
    type: 'witness.answered',
    time: second.time,
    arrived: second.time,
    targets: [second.id],
    absent,
    reason: '',
  });

  it.each([
    ['keeps both addresses until a witness tells', [], [2, 1], []],
    ['moves the machine if it was found there', [answer([second.id])], [2], [1]],
    ['gives its address up again if the machine stayed', [answer([])], [1], [2]],
  ])('%s', (_, evidence, present, former) => {
    expect(fold([first, second, ...evidence]).holders).toMatchObject([
      { addresses: present.map(ip), formerAddresses: former.map(ip) },
    ]);
  });
});

describe('a revocation by name, with no time', () => {
  const drop = revoked(105, noId, undated());
  const doubtAfter = (death: number) =>
    readingOf(drop, born(0, 'a'), died(death, 'a'), born(102, 'b'), drop).doubt;

  it('is in doubt if the machine before may still have been living', () => {
    expect(doubtAfter(100)).toBe('it may have happened before b took the name');
  });

  it("is the holder's if that machine was long dead", () => {
    expect(doubtAfter(30)).toBeUndefined();
  });
});

describe('a death with no id, at an address that the holder never announced', () => {
  const birth = born(0, noId, undated(1));

  it('may be that of a holder that has had the name for long', () => {
    const death = died(120, noId, undated(2));
    expect(readingOf(death, birth, death)).toMatchObject({ rival: { addresses: [ip(1)], retired: null } });
  });

  it("is a predecessor's where the holder is new", () => {
    const death = died(10, noId, undated(2));
    expect(readingOf(death, birth, death)).toMatchObject({ kind: 'death', rival: undefined });
  });

  it('is not that of a machine that died at the address hours before', () => {
    const history = [birth, died(60, noId, undated(1)), born(300, noId, undated(2))];
    expect(machinesOf(...history, died(305, noId, undated(1)))).toEqual(['? 1 0-60', '? 2 300-', '? 1 -305']);
  });

  it('is not that of a holder that only reported the address', () => {
    const history = [born(0, 'b', { ips: [2] }), seen(1, noId, { ips: [1] })];
    expect(machinesOf(...history, died(60, noId, { ips: [1] }))).toContain('b 2 0-');
  });

  it("is a predecessor's, however late, beside a holder that announced none", () => {
    const history = [birth, died(60, noId, undated(1)), born(61, noId, undated())];
    expect(fold([...history, died(300, noId, undated(1))]).holders).toHaveLength(1);
  });

  it('is in doubt just after a creation at that address, as the machine before may have moved there', () => {
    const death = died(105, noId, undated(2));
    expect(readingOf(death, birth, born(100, noId, undated(2)), death).kind).toBe('doubt');
  });
});

it('a death at the address of a machine that died long ago may be a replay, beside a holder with no address', () => {
  const death = died(100, noId, undated(1));
  const reading = readingOf(death, died(0, noId, undated(1)), born(50, noId, undated()), death);
  expect(reading).toMatchObject({
    kind: 'death',
    lives: [{ born: null }],
    rival: { retired: null },
    doubt: expect.stringMatching(/repeat/),
  });
});

it.each([
  ['outlived a creation with no id if its old key signed in after it', 101, true],
  ['may have died before a creation with no id if its key signed in only before it', 99, false],
])('a machine %s', (_, minute, outlived) => {
  const report = { spelling: 'web1', mark: 'F' };
  const sighting = seen(1, noId, { system: 'salt', report, activeAt: minute * MINUTE });
  const [restart, death] = [born(100, noId, undated()), died(105, noId, undated())];
  const { lives } = fold([born(0, noId, undated()), sighting, restart]);
  expect(outlivedCreation(death, restart, lives[0])).toBe(outlived);
});
