import type { Subject, Successor, Testimony, Witness } from '../../contracts/witness.js';
import { type Identity, wasDropped } from '../../model/identities.js';
import { SKEW, STARTS_WITHIN } from '../../model/ledger/order.js';
import { SECOND } from '../../model/time.js';
import { weightiest } from '../../toolkit/testimony.js';
import { cameAfterDeath, isAnotherMachine } from '../ownership.js';
import type { CacheEntry, Fingerprints, Grains, KeyEntry } from './entries.js';

/** What the witness asks of `Salt`. */
interface Master {
  silence: number;
  keys(id: string): Promise<Fingerprints>;
  keysUnder(spellings: string[]): Promise<KeyEntry[]>;
  fingerprintsUnder(spellings: string[]): Promise<KeyEntry[]>;
  acceptedAt(id: string): Promise<number | undefined>;
  deniedAt(id: string): Promise<number | undefined>;
  answers(id: string, keys: Fingerprints): Promise<boolean>;
  grains(id: string): Promise<Grains | undefined>;
  cached(spellings: string[]): Promise<CacheEntry[]>;
}

/** An accepted key, with what is behind it. */
interface Minion {
  id: string;
  mark: string;
  acceptedAt?: number;
  /** `unstarted`: its key is new, and no minion has used it yet. */
  state: 'answers' | 'silent' | 'unstarted';
  addresses?: string[];
  successor?: Successor;
}

/**
 * Salt calls a machine absent only if this master knew it and it does not answer. Silence alone proves nothing:
 * a minion can forge the death of a host that never ran Salt.
 */
export function saltWitness(salt: Master): Witness {
  async function testifyOn(identity: Identity, subject: Subject): Promise<Testimony> {
    const { spelling } = identity;
    const ping = pingAhead(identity, subject);
    // A sweep asks about many at once, for which the wheel would send every key of the fleet.
    const entries = await (subject.isUnlisted
      ? salt.keysUnder([spelling])
      : salt.fingerprintsUnder([spelling]));
    const accepted = entries.filter(({ keys }) => keys.accepted !== undefined);
    if (subject.reported && accepted[0])
      return { answer: 'refuted', reason: `the key of ${accepted[0].id} is still accepted` };

    const minions = await Promise.all(
      accepted.map((entry) => examine(entry, identity, subject, ping(entry))),
    );
    const own = minions.filter(({ successor }) => !successor);
    const living = own.find(({ state }) => state !== 'silent');
    if (living?.state === 'answers')
      return { answer: 'present', reason: `the minion ${living.id} answers`, addresses: living.addresses };
    if (living) {
      const reason = `the key of ${living.id} is new, and its minion has yet to start`;
      return { answer: 'present', reason, isRecorded: true };
    }

    const successor =
      minions.find((each) => each.successor)?.successor ?? awaitingAcceptance(entries, identity, subject);
    const aside = successor ? `, and another machine has a key as ${successor.spelling}` : '';
    // A minion can claim any instance id, and so must not be able to die in another host's place.
    const canConfirm = !subject.forgeable || identity.host === subject.name;
    const [silent] = own;
    const newcomer = silent && subject.mayBeRebuilt ? await deniedBeside(silent, entries) : undefined;
    if (!canConfirm || !(await didKnow(identity, own, successor))) {
      const reason = `the master does not know this machine as ${spelling}${aside}`;
      return { answer: 'unknown', reason, successor, newcomer, mustLast: silent && salt.silence };
    }
    if (!silent)
      return {
        answer: 'absent',
        reason: `the key of ${spelling} is gone${aside}`,
        successor,
        isEntryGone: true,
      };
    const reason = `the minion ${silent.id} does not answer${aside}`;
    return {
      answer: 'absent',
      reason,
      successor,
      newcomer,
      mustLast: salt.silence,
      enrolledAt: silent.acceptedAt,
    };
  }

  /** A proven death's minion is pinged while its key is being read. That ping counts only for a key that it was seen with. */
  function pingAhead({ spelling, marks }: Identity, subject: Subject): (entry: KeyEntry) => Promise<boolean> {
    const isWorthIt = subject.isProven && !subject.reported && marks.length > 0;
    const early = isWorthIt ? salt.answers(spelling, { accepted: marks[0] }) : undefined;
    early?.catch(() => {});
    return ({ id, keys }) =>
      early && id === spelling && marks.includes(keys.accepted ?? '') ? early : salt.answers(id, keys);
  }

  async function examine(
    { id, keys }: KeyEntry,
    identity: Identity,
    subject: Subject,
    ping = salt.answers(id, keys),
  ): Promise<Minion> {
    const { accepted: mark = '' } = keys;
    const { machine, mayHaveSuccessor, earliest = Number.POSITIVE_INFINITY } = subject;
    const diedAt = machine.retired ?? Number.POSITIVE_INFINITY;
    // A key's age takes the runner, which is slow. The machine's own key, just after its death, needs none.
    const isPlainlyOwn = identity.marks.includes(mark) && !mayHaveSuccessor && Date.now() - diedAt < SKEW;
    const [answers, acceptedAt] = await Promise.all([ping, isPlainlyOwn ? undefined : salt.acceptedAt(id)]);

    const isUnstarted = !answers && (acceptedAt ?? 0) > earliest && !(await hasRunSince(id, acceptedAt ?? 0));
    const state = answers ? 'answers' : isUnstarted ? 'unstarted' : 'silent';
    // Until a minion has started, the grains under its id are its predecessor's.
    const grains = answers ? await salt.grains(id) : undefined;
    const clues = { mark, addresses: [], ...grains, enrolledAt: acceptedAt };
    const isAnother =
      state === 'silent'
        ? cameAfterDeath(acceptedAt ?? 0, subject) ||
          (identity.isShared && identity.otherMarks.includes(mark))
        : isAnotherMachine(clues, identity, subject);
    // A successor may have come during the ping, and must not be noted with its predecessor's key.
    const present = isAnother && answers ? await salt.keys(id) : keys;
    if ((present.accepted ?? mark) !== mark) return examine({ id, keys: present }, identity, subject);
    const successor = { spelling: id, mark, addresses: [], ...grains };
    // Where the death is surely its own, a machine that never came up is not waited for any longer.
    const hasFailedToStart =
      isUnstarted && !mayHaveSuccessor && Date.now() > (acceptedAt ?? 0) + STARTS_WITHIN;
    return {
      id,
      mark,
      acceptedAt,
      state: hasFailedToStart ? 'silent' : state,
      addresses: grains?.addresses,
      successor: isAnother ? successor : undefined,
    };
  }

  async function deniedBeside({ id, mark }: Minion, entries: KeyEntry[]): Promise<Testimony['newcomer']> {
    const { denied = mark } = entries.find((entry) => entry.id === id)?.keys ?? {};
    return denied === mark ? undefined : { mark: denied, since: await salt.deniedAt(id) };
  }

  async function hasRunSince(id: string, time: number): Promise<boolean> {
    const { written = {} } = (await salt.cached([id.toLowerCase()])).find((cache) => cache.id === id) ?? {};
    // The cache keeps whole seconds.
    return Object.values(written).some((at) => at + SECOND > time);
  }

  /** Where the ledger has seen keys under the name, it knows whose they were. Otherwise the master's own traces count. */
  async function didKnow(identity: Identity, own: Minion[], successor?: Successor): Promise<boolean> {
    const { wasKnown, isUnseen, marks, spelling } = identity;
    if (!isUnseen) return wasKnown || own.some(({ mark }) => marks.includes(mark));
    // `salt-cloud -d` takes the key and leaves the cache.
    return own.length > 0 || (!successor && (await salt.cached([spelling])).length > 0);
  }

  return {
    showsRebuilds: true,
    async hasEntry(identities: Identity[]): Promise<boolean> {
      const entries = await salt.fingerprintsUnder(identities.map(({ spelling }) => spelling));
      return entries.some(({ keys }) => keys.accepted !== undefined);
    },
    async testify(subject: Subject): Promise<Testimony> {
      const testimonies = await Promise.all(
        subject.identities.map((identity) => testifyOn(identity, subject)),
      );
      return (
        weightiest(testimonies) ?? { answer: 'unknown', reason: `the master has no name for ${subject.name}` }
      );
    },
  };
}

/** A new machine that is asking to be let in. Such a key may also be a clone's from long ago, so it takes a reason to expect one. */
function awaitingAcceptance(
  entries: KeyEntry[],
  identity: Identity,
  subject: Subject,
): Successor | undefined {
  if (!identity.hasNewcomer && !identity.isShared && !subject.mayHaveSuccessor) return undefined;
  for (const { id, keys } of entries) {
    const mark = [keys.denied, keys.pending].find(
      (offered) =>
        offered !== undefined &&
        offered !== keys.accepted &&
        !identity.marks.includes(offered) &&
        !wasDropped(offered, identity),
    );
    if (mark !== undefined) return { spelling: id, mark, tentative: true, addresses: [] };
  }
  return undefined;
}
