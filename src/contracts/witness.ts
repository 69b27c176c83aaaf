import type { Identity } from '../model/identities.js';
import type { Machine } from '../model/ledger/machine.js';

/** A machine that is said to be dead. */
export interface Subject {
  name: string;
  machine: Machine;
  /** The names under which the witness may know it. */
  identities: Identity[];
  /** The death is the witness's own report that it has dropped the machine. */
  reported: boolean;
  /** The `part` of that report. */
  part?: string;
  /** Anyone may have made the death up, along with any sighting that links this host to another name. */
  forgeable: boolean;
}

export interface Testimony {
  /**
   * `present` is asked again for `patience` and then held, and so is `unknown`.
   * `refuted` is for a report that the witness itself shows to be untrue, and ends the matter.
   */
  answer: 'present' | 'absent' | 'unknown' | 'refuted';
  reason: string;
}

/** A system that can say whether a machine exists. Only `absent` retires one; an error must throw. */
export interface Witness {
  /** It is the platform that runs the machines, so a death that it confirms is outside the brake. */
  readonly isCloud?: boolean;
  testify(subject: Subject): Promise<Testimony>;
}

const BY_WEIGHT: Testimony['answer'][] = ['refuted', 'present', 'absent', 'unknown'];

/** Of several testimonies on one machine, any sign of life outweighs absence, and absence outweighs ignorance. */
export function weightiest(testimonies: Testimony[]): Testimony | undefined {
  return testimonies.toSorted((a, b) => BY_WEIGHT.indexOf(a.answer) - BY_WEIGHT.indexOf(b.answer))[0];
}
