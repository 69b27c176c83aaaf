import { type Subject, type Testimony, type Witness, weightiest } from '../../contracts/witness.js';
import type { Identity } from '../../model/identities.js';
import { SKEW } from '../../model/ledger/deaths.js';
import { formatTime } from '../../model/time.js';
import type { Chef } from './index.js';
import { isYetToJoin } from './successors.js';

/** Chef cannot reach a machine, so it confirms only its own deletions. To any other death it can only object. */
export function chefWitness(chef: Chef): Witness {
  async function onDeletion(identity: Identity, subject: Subject): Promise<Testimony> {
    const testimony = await lookFor(identity, subject);
    if (testimony.answer !== 'absent' || !isYetToJoin(subject.machine, identity)) return testimony;
    return {
      answer: 'unknown',
      reason: `${testimony.reason}, but only an earlier machine was seen under that name`,
    };
  }

  async function lookFor({ spelling }: Identity, { part }: Subject): Promise<Testimony> {
    if (part === 'client') {
      const clients = await chef.clientsUnder(spelling);
      return clients.some(({ publicKeys }) => Object.keys(publicKeys).length > 0)
        ? { answer: 'refuted', reason: `the client ${spelling} still has a key` }
        : { answer: 'absent', reason: `the client ${spelling} has no key` };
    }
    return (await chef.hasNode(spelling))
      ? { answer: 'refuted', reason: `the node ${spelling} still exists` }
      : { answer: 'absent', reason: `the node ${spelling} is gone` };
  }

  async function onDeath({ spelling, isShared }: Identity, { machine }: Subject): Promise<Testimony> {
    const diedAt = machine.retired ?? Number.POSITIVE_INFINITY;
    for (const { name, instanceId = '', lastRun = 0 } of await chef.nodesUnder(spelling)) {
      const isItsOwn = !isShared || machine.instanceIds.includes(instanceId);
      if (isItsOwn && lastRun > diedAt + SKEW)
        return {
          answer: 'present',
          reason: `the node ${name} ran at ${formatTime(lastRun)}, after the death`,
        };
    }
    return { answer: 'unknown', reason: `it cannot tell whether ${spelling} still runs` };
  }

  return {
    async testify(subject: Subject): Promise<Testimony> {
      const testifyOn = subject.reported ? onDeletion : onDeath;
      const testimonies = await Promise.all(
        subject.identities.map((identity) => testifyOn(identity, subject)),
      );
      return weightiest(testimonies) ?? { answer: 'unknown', reason: `it has no name for ${subject.name}` };
    },
  };
}
