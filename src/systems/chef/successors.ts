import type { Identity } from '../../model/identities.js';
import type { Machine } from '../../model/ledger/machine.js';

/**
 * Chef has had a node under this name, but never this machine's. A deletion names no machine, and so falls to the
 * holder, though it may be the predecessor's node that went, to make way for it.
 */
export function isYetToJoin({ born }: Machine, { wasKnown, isUnseen, marks }: Identity): boolean {
  return born !== null && !isUnseen && !wasKnown && marks.length === 0;
}
