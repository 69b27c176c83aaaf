import { batched } from '../../../async/batch.js';
import { PermanentError } from '../../../model/errors.js';
import { flatMap } from '../../../model/lists.js';
import type { DnsTransport } from '../transport/transport.js';
import { type Rcode, sizeOf } from '../wire/message.js';
import { DnsRefusal, isAclDenial, ZoneClosed } from './errors.js';
import type { NameUpdate } from './updates.js';

const NAMES_PER_MESSAGE = 100;
/** Of 65,535, this leaves room for the header, the zone and the signature. */
const BYTES_PER_MESSAGE = 64_000;

/** Resolves with the rcode that this name's update would have had in a message of its own. */
export type SendUpdate = (update: NameUpdate) => Promise<Rcode>;

type Outcome = Rcode | Error;

/** Gathers concurrent updates of one zone into few messages. */
export function batchedUpdates(transport: DnsTransport, zone: string): SendUpdate {
  async function sendAll(updates: NameUpdate[]): Promise<Outcome[]> {
    const outcomes = new Map<NameUpdate, Outcome>();

    // A message is all or nothing, and its reply does not say who was at fault. Halving finds out.
    async function settle(message: NameUpdate[]): Promise<void> {
      const outcome = await sendMessage(transport, zone, message).catch((error: Error) => error);
      if (message.length > 1 && mayBeDueToOneName(outcome)) {
        const half = Math.ceil(message.length / 2);
        await Promise.all([settle(message.slice(0, half)), settle(message.slice(half))]);
      } else {
        for (const update of message) outcomes.set(update, outcome);
      }
    }

    await Promise.all(pack(updates).map(settle));
    return updates.map((update) => outcomes.get(update) ?? tooLarge(update));
  }

  // All that waits is taken at once, so it queues in the transport, which fails it together in an outage.
  return batched(sendAll, { size: Number.POSITIVE_INFINITY, concurrency: 1 });
}

/**
 * Sorts updates into messages, leaving out any that fits none. A name appears once in a message: the server
 * would merge its prerequisites into one set, and test them all before the first edit.
 */
function pack(updates: NameUpdate[]): NameUpdate[][] {
  const messages: { byName: Map<string, NameUpdate>; room: number }[] = [];
  for (const update of updates) {
    const size = sizeOf(update.prerequisites) + sizeOf(update.updates);
    if (size > BYTES_PER_MESSAGE) continue;
    let message = messages.find(
      ({ byName, room }) => byName.size < NAMES_PER_MESSAGE && size <= room && !byName.has(update.name),
    );
    if (!message) {
      message = { byName: new Map(), room: BYTES_PER_MESSAGE };
      messages.push(message);
    }
    message.byName.set(update.name, update);
    message.room -= size;
  }
  return messages.map(({ byName }) => [...byName.values()]);
}

function tooLarge({ name }: NameUpdate): Error {
  return new PermanentError(`${name} has more values than fit in one DNS message`);
}

async function sendMessage(transport: DnsTransport, zone: string, message: NameUpdate[]): Promise<Rcode> {
  async function send(names: NameUpdate[]): Promise<Rcode> {
    const reply = await transport.overTcp({
      opcode: 'UPDATE',
      name: zone,
      type: 'SOA',
      prerequisites: flatMap(names, ({ prerequisites }) => prerequisites),
      updates: flatMap(names, ({ updates }) => updates),
    });
    return reply.rcode;
  }

  try {
    const rcode = await send(message);
    if (rcode !== 'REFUSED') return rcode;
    // A policy has nothing to refuse in an empty update.
    if ((await send([])) === 'REFUSED') throw new ZoneClosed(transport.server, zone);
    // The zone may have thawed between those two.
    return await send(message);
  } catch (error) {
    if (await isAclDenial(error, transport, zone)) return 'REFUSED';
    throw error;
  }
}

function mayBeDueToOneName(outcome: Outcome): boolean {
  // A server that stumbles over a value never gets to the signature, so its FORMERR comes unsigned.
  if (outcome instanceof Error) return outcome instanceof DnsRefusal && outcome.rcode === 'FORMERR';
  return outcome !== 'NOERROR' && outcome !== 'NOTAUTH' && outcome !== 'NOTIMP';
}
