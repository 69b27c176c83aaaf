import type { IncomingEvent } from '../../model/events.js';
import { type ChefNodeFacts, factsOf } from '../../systems/chef/nodes.js';
import { type ChefSourceOptions, deletion, type NodeName, nodeNameOf, nodeSighting } from './events.js';

type Message = Record<string, unknown>;

/** Chef's ids are UUIDs. This is looser, and still lets nothing else of a body into the ledger. */
const ID = /^[\w-]{1,64}$/;

/**
 * Reads one data collector message, with no call to Chef. Undefined if it is irrelevant or unreadable.
 * Chef relays whatever a client posts, so a relayed message may tell of a run and of nothing else.
 */
export function translateCollectorMessage(
  value: unknown,
  options: ChefSourceOptions,
  isRelayed: boolean,
): IncomingEvent | undefined {
  const message = fieldsOf(value);
  const { message_type: kind, organization_name: organization } = message;
  if (options.organization !== undefined && organization !== options.organization) return undefined;
  if (kind === 'run_start' || kind === 'run_converge') return readRun(message, options);
  return kind === 'action' && !isRelayed ? readAction(message, options) : undefined;
}

/**
 * Any client can report a run under any name, and a death that gives only an id goes to the name that was seen with it.
 * So the id is left to the node itself, which the run has just saved.
 */
function readRun(message: Message, options: ChefSourceOptions): IncomingEvent | undefined {
  const node = nodeNameOf(message.node_name, options);
  if (!node) return undefined;
  const { addresses, guid = idOf(message.entity_uuid) } = factsIn(message.node, node);
  return nodeSighting(node, options, { addresses, guid }, { active: true });
}

/** It is left undated: `recorded_at` is the caller's clock, which may be 15 minutes off. */
function readAction(message: Message, options: ChefSourceOptions): IncomingEvent | undefined {
  const { task, entity_type: entity, entity_name: name } = message;
  if (entity === 'node') return readNodeAction(message, options);
  if (entity === 'client') return readClientAction(name, message, options);
  const isKeyLoss = entity === 'key' && task === 'delete' && message.parent_type === 'client';
  return isKeyLoss ? readClientAction(message.parent_name, message, options) : undefined;
}

function readNodeAction(message: Message, options: ChefSourceOptions): IncomingEvent | undefined {
  const { task, entity_name: name, requestor_type: requestorType, requestor_name: requestor } = message;
  const node = nodeNameOf(name, options);
  if (!node) return undefined;
  if (task === 'delete') return { ...deletion(node, options), ...senderOf(message, options) };
  if (task !== 'create' && task !== 'update') return undefined;

  // Anyone may edit a dead machine's node.
  const isActivity = task === 'create' || (requestorType === 'client' && requestor === name);
  return nodeSighting(node, options, factsIn(message.data, node), isActivity ? { active: true } : {});
}

function readClientAction(
  name: unknown,
  message: Message,
  options: ChefSourceOptions,
): IncomingEvent | undefined {
  const client = nodeNameOf(name, options);
  if (!client || isValidator(client, message)) return undefined;
  if (message.task === 'create') return nodeSighting(client, options, {}, { part: 'client', active: true });
  if (message.task !== 'delete') return undefined;
  return { ...deletion(client, options, { part: 'client' }), ...senderOf(message, options) };
}

/** A deletion carries no data, so there only the customary name can tell. */
function isValidator({ spelling }: NodeName, { data, organization_name: organization }: Message): boolean {
  return (
    fieldsOf(data).validator === true || [`${organization}-validator`, 'chef-validator'].includes(spelling)
  );
}

function factsIn(data: unknown, { spelling }: NodeName): Partial<ChefNodeFacts> {
  return fieldsOf(data).name === spelling ? (factsOf(data) ?? {}) : {};
}

function senderOf(
  { id }: Message,
  { system }: ChefSourceOptions,
): Pick<IncomingEvent, 'senderId' | 'senderScope'> {
  return { senderId: idOf(id), senderScope: `chef ${system}` };
}

function idOf(value: unknown): string | undefined {
  return typeof value === 'string' && ID.test(value) ? value : undefined;
}

function fieldsOf(value: unknown): Message {
  return typeof value === 'object' && value !== null ? (value as Message) : {};
}
