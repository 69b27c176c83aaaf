import { isHostAddress } from '../../model/addresses.js';
import type { Allowed } from '../../model/allowed.js';
import { type Claim, type IncomingEvent, LOOKUP, meaningOf, WITNESS } from '../../model/events.js';
import { newEventId, sightingId } from '../../model/ids.js';
import type { NewClaim } from '../../store/filer.js';
import { concernedWith, type HandlerProfile } from '../handlers.js';

export interface Origin {
  name: string;
  uniqueNames: boolean;
  /** Its sender never repeats or reorders events. */
  inOrder?: boolean;
  /** Its sender is the platform that runs the machines. */
  isCloud?: boolean;
  /** The witnesses that must confirm its deaths. */
  confirmWith?: string[];
  /** The system that lists its machines, and so knows the names and addresses that its events lack. */
  system?: string;
  allow?: Allowed;
  /** The name of the API token, where an operator brings the events. */
  by?: string;
}

export interface Arrival {
  arrived: number;
  /** Those that may owe work for it. */
  handlers: HandlerProfile[];
  /** For a drop, the one that it is addressed to. */
  handler?: string;
  /** A configured system can show life. */
  hasWitnesses?: boolean;
}

/** What the ledger will keep of an incoming event, with the handlers that owe work for it. */
export function draftClaim(
  origin: Origin,
  incoming: IncomingEvent,
  { arrived, handlers, handler, hasWitnesses }: Arrival,
): NewClaim {
  const {
    type,
    senderId,
    senderScope = origin.name,
    time,
    instanceId,
    location,
    addresses,
    system,
    report,
    listed,
    mayHaveMore,
    suspicion,
  } = incoming;
  // A cloud's name for a machine need not be its host name. The inventory knows that, so it is asked by the id.
  const isLabel = origin.isCloud && origin.system !== undefined && instanceId !== undefined;
  const [name, label] = isLabel ? [undefined, incoming.name] : [incoming.name, undefined];
  const confirmWith = witnessesFor(incoming, origin, handler);
  const concerned = concernedWith({ type, system, handler }, handlers);
  const rehearsing = concerned.filter(({ dryRun }) => dryRun);
  const lacksAddresses = type === 'instance.created' && !addresses.some(isHostAddress);
  const lookUpIn =
    instanceId !== undefined && (lacksAddresses || name === undefined) ? origin.system : undefined;
  const isDeath = meaningOf({ type, system, handler }) === 'death';
  // Other claims get a verdict only if a handler sends for one.
  const needsVerdict = confirmWith !== undefined || (isDeath && hasWitnesses && concerned.length > 0);
  const leaders = [...(lookUpIn && lacksAddresses ? [LOOKUP] : []), ...(needsVerdict ? [WITNESS] : [])];
  const claim: Claim = {
    id: type === 'node.seen' && name !== undefined ? sightingId(incoming) : newEventId(arrived),
    type,
    source: origin.name,
    by: origin.by,
    time: time ?? arrived,
    dated: time !== undefined,
    arrived,
    instanceId,
    location,
    addresses,
    system,
    report,
    confirmWith,
    forgeable: incoming.confirmWith && true,
    activeAt: report?.active && (time ?? arrived),
    handler,
    nameless: name === undefined || undefined,
    label,
    listed,
    mayHaveMore,
    suspicion,
    lookUpIn,
    sharedNames: !origin.uniqueNames || undefined,
    hasSenderId: (isDeath && senderId !== undefined) || undefined,
    inOrder: origin.inOrder || undefined,
    fromCloud: origin.isCloud || undefined,
    handlers: [...leaders, ...concerned.map(({ name }) => name)],
    dryRun: rehearsing.length > 0 ? rehearsing.map(({ name }) => name) : undefined,
  };
  return { claim, name, senderKey: senderId === undefined ? undefined : `${senderScope}:${senderId}` };
}

/** A death needs its witnesses, and so does a birth that would replace a machine whose name it may merely share. */
function witnessesFor(
  { type, system, confirmWith = [] }: IncomingEvent,
  origin: Origin,
  handler?: string,
): string[] | undefined {
  if (confirmWith.length === 0 && !origin.confirmWith?.length) return undefined;
  const meaning = meaningOf({ type, system, handler });
  const retires = meaning === 'death' || (meaning === 'birth' && !origin.uniqueNames);
  return retires ? [...new Set([...confirmWith, ...(origin.confirmWith ?? [])])] : undefined;
}
