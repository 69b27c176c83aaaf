import type { Handler } from '../../contracts/handler.js';
import type { Witness } from '../../contracts/witness.js';
import { type Claim, REBUILD } from '../../model/events.js';
import { type HostRecord, ledgerOf } from '../../model/host.js';
import type { Identify } from '../../model/identities.js';
import { areComparableIds } from '../../model/ids.js';
import { type Suspicion, suspicionAfterCreation, suspicionOfStranger } from '../../model/rebuilds.js';
import type { NewClaim } from '../../store/hosts.js';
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

/** The same, for a system that can only show which machine it has under the name. */
export async function suspicionFromIds(
  host: HostRecord,
  creation: Claim,
  idsInTheWay: NonNullable<Handler['idsInTheWay']>,
  bootWindow: number,
): Promise<Suspicion | undefined> {
  const { id, instanceId } = creation;
  const ledger = ledgerOf(host);
  const { claim, lives: [life] = [] } = ledger.interpretations.get(id) ?? {};
  if (instanceId === undefined || !claim || !life) return undefined;
  const suspicion =
    suspicionAfterCreation(host, ledger, claim, bootWindow) ?? suspicionOfStranger(host, ledger, id);
  if (!suspicion) return undefined;

  const { instanceIds, addresses } = life;
  const found = await idsInTheWay({ name: host.name, instanceIds, addresses });
  const otherId = found.find((each) => !instanceIds.includes(each) && areComparableIds(each, instanceId));
  return otherId === undefined ? undefined : { ...suspicion, signs: { ...suspicion.signs, otherId } };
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

function reasonFor({ creation, holder, otherId }: Suspicion['signs']): string {
  if (otherId) return `an entry under this name has the id ${otherId}, and keeps a new machine out`;
  if (!creation) return 'a system shows a newcomer under this name, and nobody announced a creation';
  return holder
    ? 'a creation with no new instance id may be a restart, or a new machine'
    : "a system has an entry under this name already, which may be an earlier machine's";
}
