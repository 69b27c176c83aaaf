import { InputError } from '../../model/errors.js';
import type { IncomingEvent, Report } from '../../model/events.js';
import { parseHostName } from '../../model/names.js';
import type { ChefNodeFacts } from '../../systems/chef/nodes.js';

/** How one source reads what its server says. */
export interface ChefSourceOptions {
  system: string;
  /** A server that has none, like goiardi, takes messages of any. */
  organization: string | undefined;
  authoritative: boolean;
  domain: string | undefined;
}

export interface NodeName {
  /** As Chef spells it. */
  spelling: string;
  /** As the ledger does. */
  name: string;
}

type Details = Omit<Report, 'spelling'>;

/** Chef takes names that are no host's, such as `db:1`. Those are nobody to sexton. */
export function nodeNameOf(spelling: unknown, { domain }: ChefSourceOptions): NodeName | undefined {
  if (typeof spelling !== 'string' || spelling !== spelling.trim()) return undefined;
  try {
    return { spelling, name: parseHostName(spelling, domain) };
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export function nodeSighting(
  { name, spelling }: NodeName,
  { system }: ChefSourceOptions,
  { addresses = [], instanceId, guid }: Partial<ChefNodeFacts>,
  details: Details = {},
): IncomingEvent {
  const report = { spelling, mark: guid, ...details };
  return { type: 'node.seen', name, system, addresses, instanceId, report };
}

/** The loss of a node or, where `details` name that part, of its client. */
export function deletion(
  { name, spelling }: NodeName,
  { system, authoritative }: ChefSourceOptions,
  details: Details = {},
): IncomingEvent {
  const reported = { name, system, addresses: [], report: { spelling, ...details } };
  if (authoritative) return { type: 'instance.destroyed', ...reported, confirmWith: [system] };
  return { type: details.part === 'client' ? 'key.revoked' : 'node.deleted', ...reported };
}
