import type { Change, HandlerType, HostView, Identity, Note, Plan } from '../src/contracts/handler.js';
import { Section } from '../src/contracts/settings.js';
import type { KeyEntry, KeyState, Salt } from '../src/systems/salt/index.js';
import { grainsTie, isAnothersKey, mergePlans, stillAnswers } from './salt-evidence.js';

interface Key {
  id: string;
  state: KeyState;
  fingerprint: string;
}

interface Deletion extends Change {
  target: Key;
}

const schema = Section({});

/** Deletes a dead machine's keys in every state, so that its successor is no longer denied. It never accepts one. */
export const saltKey: HandlerType<typeof schema, Salt> = {
  type: 'salt-key',
  schema,
  systems: ['salt'],
  actsOnBirths: false,
  actsOnDrops: true,
  // A whole burst should share one ping and one rotation of the session key.
  concurrency: 1024,

  create: (_settings, salt) => ({
    async plan(host: HostView): Promise<Plan<Deletion>> {
      const plans = await Promise.all(
        host.identities.map(async (identity) => {
          const entries = await salt.keysUnder([identity.spelling]);
          return Promise.all(entries.map((entry) => planEntry(entry, identity, host, salt)));
        }),
      );
      return mergePlans(plans.flat());
    },

    async apply(changes: Deletion[]): Promise<void> {
      const keys = changes.map(({ target }) => target);
      const fingerprintsOf = (id: string): object =>
        Object.fromEntries(keys.filter((key) => key.id === id).map((key) => [key.state, key.fingerprint]));
      await Promise.all(
        [...new Set(keys.map(({ id }) => id))].map((id) => salt.deleteKeys(id, fingerprintsOf(id))),
      );
    },

    check: () => salt.checkKeyDeletion(),
  }),
};

async function planEntry(
  entry: KeyEntry,
  identity: Identity,
  host: HostView,
  salt: Salt,
): Promise<Plan<Deletion>> {
  const { duty } = host;
  const keys = keysOf(entry);
  const accepted = keys.find(({ state }) => state === 'accepted');

  // The master has dealt with the key itself. What remains is a rejection, or someone asking to be let in.
  if (duty.kind === 'drop' && duty.reported) {
    const left = keys.map((key) => leftover(key, 'a reported revocation deletes no key'));
    return { changes: [], left, skip: accepted && `the key of ${entry.id} is still accepted` };
  }

  const isShared = identity.isShared || isAnothersKey(entry.keys.accepted, identity);
  const isAcceptedTied = accepted !== undefined && (await isTied(accepted, entry, identity, host, salt));
  const plan: Required<Pick<Plan<Deletion>, 'changes' | 'left'>> = { changes: [], left: [] };
  for (const key of keys) {
    const isAnothers = identity.otherMarks.includes(key.fingerprint);
    const isOwn = identity.marks.includes(key.fingerprint) && !isAnothers;
    const tied = isOwn || (isAcceptedTied && key.fingerprint === accepted?.fingerprint);
    if (duty.kind === 'drop' && key.state === 'rejected')
      plan.left.push(leftover(key, 'it keeps the machine out'));
    else if (tied || !(isShared || isAnothers)) plan.changes.push(deletion(key, tied));
    else plan.left.push(leftover(key, "it may be a successor's"));
  }
  if (!accepted || duty.kind === 'drop') return plan;

  const isDeleted = plan.changes.some(({ target }) => target === accepted);
  const deniesHolder =
    identity.isShared && (entry.keys.denied ?? accepted.fingerprint) !== accepted.fingerprint;
  if (!isDeleted && !deniesHolder) return plan;
  if (await stillAnswers(entry, identity, host, salt))
    return isDeleted ? { alive: `the minion ${entry.id} still answers`, ...plan } : plan;
  if (isDeleted) return plan;
  return {
    changes: [...plan.changes, deletion(accepted, false)],
    left: plan.left.filter(({ key }) => key !== keyOf(accepted)),
    hold: `another key of ${entry.id} is denied, and nothing shows whose the accepted one is`,
  };
}

/** Without a known fingerprint, an accepted key can still be tied by its age, or by the grains written under it. */
async function isTied(
  key: Key,
  entry: KeyEntry,
  identity: Identity,
  host: HostView,
  salt: Salt,
): Promise<boolean> {
  const isKnown = identity.marks.includes(key.fingerprint) || isAnothersKey(key.fingerprint, identity);
  if (isKnown) return false;
  const predatesHolders =
    host.holders.length > 0 && (entry.acceptedAt ?? Number.POSITIVE_INFINITY) < host.predatesHolders;
  return predatesHolders || grainsTie(entry.id, identity, host, salt);
}

function keysOf({ id, keys }: KeyEntry): Key[] {
  return Object.entries(keys).map(([state, fingerprint]) => ({ id, state: state as KeyState, fingerprint }));
}

function deletion(target: Key, tied: boolean): Deletion {
  const summary = `delete ${describe(target)}`;
  return {
    key: keyOf(target),
    summary,
    destructive: true,
    tied,
    addresses: [],
    echo: target.id,
    old: { ...target },
    target,
  };
}

function leftover(key: Key, why: string): Note {
  return { key: keyOf(key), summary: `${describe(key)}: ${why}` };
}

function keyOf({ id, state, fingerprint }: Key): string {
  return `key ${id} ${state} ${fingerprint}`;
}

function describe({ id, state, fingerprint }: Key): string {
  return `the ${state} key of ${id} (${fingerprint.slice(0, 11)})`;
}
