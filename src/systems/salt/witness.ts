import { type Subject, type Testimony, type Witness, weightiest } from '../../contracts/witness.js';
import type { Identity } from '../../model/identities.js';
import type { KeyEntry, Salt } from './index.js';

/**
 * Salt calls a machine absent only if this master knew it and it does not answer. Silence alone proves nothing:
 * a minion can forge the death of a host that never ran Salt.
 */
export function saltWitness(salt: Salt): Witness {
  async function testifyOn(identity: Identity, { name, reported, forgeable }: Subject): Promise<Testimony> {
    const entries = await salt.fingerprintsUnder([identity.spelling]);
    const accepted = entries.filter(({ keys }) => keys.accepted !== undefined);
    if (reported && accepted[0])
      return { answer: 'refuted', reason: `the key of ${accepted[0].id} is still accepted` };

    for (const { id, keys } of accepted) {
      const isSuccessors = identity.isShared && identity.otherMarks.includes(keys.accepted ?? '');
      if (!isSuccessors && (await salt.answers(id, keys)))
        return { answer: 'present', reason: `the minion ${id} answers` };
    }

    // A minion can claim any instance id, and so must not be able to die in another host's place.
    const canConfirm = !forgeable || identity.host === name;
    if (canConfirm && (await didKnow(identity, accepted))) {
      return { answer: 'absent', reason: `the minion ${identity.spelling} does not answer` };
    }
    return { answer: 'unknown', reason: `the master does not know this machine as ${identity.spelling}` };
  }

  /** Where the ledger has seen keys under the name, it knows whose they were. Otherwise the master's own traces count. */
  async function didKnow(
    { wasKnown, isUnseen, marks, spelling }: Identity,
    accepted: KeyEntry[],
  ): Promise<boolean> {
    if (!isUnseen) return wasKnown || accepted.some(({ keys }) => marks.includes(keys.accepted ?? ''));
    // `salt-cloud -d` takes the key and leaves the cache.
    return accepted.length > 0 || (await salt.cached([spelling])).length > 0;
  }

  return {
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
