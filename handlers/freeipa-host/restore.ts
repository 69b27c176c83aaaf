import type { Note, Removal, Restorer } from '../../src/contracts/handler.js';
import { valueAt } from '../../src/model/json.js';

/** Only the machine can enrol itself. An entry without its keytab would look restored, and let nobody in. */
export const restorer: Restorer = {
  plan: async (removals, { name }) => ({
    changes: [],
    left: removals.map((removal) => lossOf(removal, name)),
  }),
  apply: async () => {},
};

function lossOf({ key, old }: Removal, name: string): Note {
  const remedy = 'enrol the machine again, with "ipa-client-install --force-join"';
  if (valueAt(old, ['action']) === 'disable')
    return {
      key,
      summary: `the keytabs and certificates of ${name} and its services cannot come back: ${remedy}`,
    };

  const groups = valueAt(old, ['attributes', 'memberof_hostgroup']);
  const rejoin = Array.isArray(groups) ? `, and add it to its host groups (${groups.join(', ')})` : '';
  const lost = `the host entry ${name} cannot come back, nor its keytab, services, certificates and memberships`;
  return { key, summary: `${lost}: ${remedy}${rejoin}` };
}
