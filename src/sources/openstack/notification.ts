import { isMapping, tryJson, valueAt } from '../../model/json.js';

/** All that sexton takes from a notification. The rest stays behind, such as the user's token under `_context_*`. */
export interface Notification {
  eventType: string;
  messageId?: string;
  timestamp?: string;
  instanceId?: string;
  project?: string;
  /** The guest's own name. `host` and `node` name the hypervisor. */
  hostName?: string;
  displayName?: string;
  addresses: string[];
  launchedAt?: string;
  deletedAt?: string;
}

/** Reads either of Nova's formats, bare or in the oslo envelope. Undefined for anything else. */
export function parseNotification(value: unknown): Notification | undefined {
  const message = decoded(valueAt(value, ['oslo.message'])) ?? value;
  const eventType = textIn(message, 'event_type');
  if (eventType === undefined) return undefined;

  const server = contentOf(decoded(valueAt(message, ['payload'])));
  const ports = [valueAt(server, ['ip_addresses']), valueAt(server, ['fixed_ips'])].flat();
  return {
    eventType,
    messageId: textIn(message, 'message_id'),
    timestamp: textIn(message, 'timestamp'),
    instanceId: textIn(server, 'uuid') ?? textIn(server, 'instance_id'),
    project: textIn(server, 'tenant_id') ?? textIn(server, 'project_id'),
    hostName: textIn(server, 'host_name') ?? textIn(server, 'hostname'),
    displayName: textIn(server, 'display_name'),
    addresses: ports.flatMap((port) => textIn(contentOf(port), 'address') ?? []),
    launchedAt: textIn(server, 'launched_at') ?? textIn(server, 'created_at'),
    deletedAt: textIn(server, 'deleted_at') ?? textIn(server, 'terminated_at'),
  };
}

/** The bus holds JSON inside a string, which a relay may have parsed already. */
function decoded(value: unknown): unknown {
  return typeof value === 'string' ? tryJson(value) : value;
}

/** The versioned format wraps each object. */
function contentOf(object: unknown): unknown {
  return valueAt(object, ['nova_object.data']) ?? object;
}

/** The unversioned format writes "" for what it does not know. */
function textIn(object: unknown, key: string): string | undefined {
  const value = isMapping(object) ? object[key] : undefined;
  return (typeof value === 'string' && value.trim()) || undefined;
}
