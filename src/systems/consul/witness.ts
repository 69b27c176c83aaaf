import { type Testimony, type Witness, weightiest } from '../../contracts/witness.js';
import type { Identity } from '../../model/identities.js';
import { statusOf } from './objects.js';
import { idOf, isExternal, type Presence, signOfLife } from './presence.js';

/** Gossip tells whether a machine's agent runs. Of a machine that has no agent, Consul knows nothing. */
export function consulWitness(presenceOf: (name: string) => Promise<Presence>): Witness {
  return {
    async testify({ name, identities }) {
      const testimonies = await Promise.all(
        identities.map(async (identity) => testimonyOn(identity, await presenceOf(identity.spelling))),
      );
      return weightiest(testimonies) ?? unknown(`it has no name for ${name}`);
    },
  };
}

function testimonyOn({ spelling, marks, otherMarks, isShared }: Identity, presence: Presence): Testimony {
  const { member } = presence;
  if (isExternal(presence)) return unknown(`${spelling} is an external node, with no agent to ask`);
  if (!member) return unknown(`it has no member ${spelling}`);

  const id = idOf(presence) ?? '';
  const isItsOwn = marks.length > 0 ? marks.includes(id) : !isShared && !otherMarks.includes(id);
  if (!isItsOwn) {
    // With no other machine known, this may be the same one, whose agent has lost its data.
    const answer = marks.length > 0 && isShared ? 'absent' : 'unknown';
    return { answer, reason: `${spelling} is another agent's name now` };
  }

  const sign = signOfLife(presence);
  return sign === undefined
    ? { answer: 'absent', reason: `the member ${spelling} has ${statusOf(member)}` }
    : { answer: 'present', reason: `${spelling} may be running: ${sign}` };
}

function unknown(reason: string): Testimony {
  return { answer: 'unknown', reason };
}
