import { type Subject, type Testimony, type Witness, weightiest } from '../../contracts/witness.js';
import type { Identity } from '../../model/identities.js';
import type { Salt } from './index.js';

/**
 * Salt calls a machine absent only if this master knew it and it does not answer. Silence alone proves nothing:
 * a minion can forge the death of a host that never ran Salt.
 */
export function saltWitness(salt: Salt): Witness {
  async function testifyOn(identity: Identity, reported: boolean): Promise<Testimony> {
    const entries = await salt.keysUnder([identity.spelling]);
    const accepted = entries.filter(({ keys }) => keys.accepted !== undefined);
    if (reported && accepted[0])
      return { answer: 'refuted', reason: `the key of ${accepted[0].id} is still accepted` };

    for (const { id, keys } of accepted) {
      const isSuccessors = identity.isShared && identity.otherMarks.includes(keys.accepted ?? '');
      if (!isSuccessors && (await salt.answers(id, keys)))
        return { answer: 'present', reason: `the minion ${id} answers` };
    }

    // `salt-cloud -d` takes the key and leaves the cache. Where the ledger has seen the key, it knows better.
    const hasLeftCache = async (): Promise<boolean> =>
      identity.marks.length === 0 && (await salt.cached([identity.spelling])).length > 0;
    if (accepted.length > 0 || identity.wasKnown || (await hasLeftCache())) {
      return { answer: 'absent', reason: `the minion ${identity.spelling} does not answer` };
    }
    return { answer: 'unknown', reason: `the master does not know a minion ${identity.spelling}` };
  }

  return {
    async testify({ name, identities, reported }: Subject): Promise<Testimony> {
      const testimonies = await Promise.all(identities.map((identity) => testifyOn(identity, reported)));
      return weightiest(testimonies) ?? { answer: 'unknown', reason: `the master has no name for ${name}` };
    },
  };
}
