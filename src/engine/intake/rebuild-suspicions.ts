import type { Witness } from '../../contracts/witness.js';
import { type Claim, REBUILD } from '../../model/events.js';
import { type HostRecord, ledgerOf } from '../../model/host.js';
import type { Identify } from '../../model/identities.js';
import { type Suspicion, suspicionAfterCreation, suspicionOfStranger } from '../../model/rebuilds.js';
import type { NewClaim } from '../../store/filer.js';
import { type Arrival, draftClaim } from './claims.js';

interface RebuildDependencies {
  system: string;
  witness: Witness;
  identify: Identify;
  bootWindow: number;
}

/** Whether these creations of one machine give reason to ask a system if the name was rebuilt. */
export async function suspicionAfter(
  host: HostRecord,
  [first, ...later]: [Claim, ...Claim[]],
  { system, witness, identify, bootWindow }: RebuildDependencies,
): Promise<Suspicion | undefined> {
  const ledger = ledgerOf(host);
  const latest = ledger.interpretations.get((later.at(-1) ?? first).id)?.claim;
  const ofHolder = latest && suspicionAfterCreation(host, ledger, latest, bootWindow);
  if (ofHolder || !witness.hasEntry) return ofHolder;

  const ofStranger = suspicionOfStranger(host, ledger, first.id);
  if (!ofStranger) return undefined;
  const identities = await identify({
    system,
    host,
    ledger,
    lives: [],
    holders: ledger.holders,
    claim: first,
  });
  // If the system is away, the verdict asks it until it is back.
  return (await witness.hasEntry(identities).catch(() => true)) ? ofStranger : undefined;
}

export function draftSuspicion(name: string, { time, signs }: Suspicion, arrival: Arrival): NewClaim {
  // Several handlers may come to it at once, and the sender's id makes one event of theirs.
  const senderId = [signs.creation, signs.sighting].join(' ');
  const draft = draftClaim(
    { name: REBUILD, uniqueNames: true },
    { type: 'rebuild.suspected', name, senderId, time, addresses: [] },
    arrival,
  );
  return { ...draft, claim: { ...draft.claim, signs, reason: reasonFor(signs) } };
}

function reasonFor({ creation, holder }: Suspicion['signs']): string {
  if (!creation) return 'a system shows a newcomer under this name, and nobody announced a creation';
  return holder
    ? 'a creation with no new instance id may be a restart, or a new machine'
    : "a system has an entry under this name already, which may be an earlier machine's";
}
