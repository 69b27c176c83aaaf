import type { IncomingHttpHeaders } from 'node:http';
import { UnauthorizedError } from '../../contracts/source.js';
import { InputError } from '../../model/errors.js';
import { textAt } from '../messages.js';
import { typeOf } from './translate.js';

/** The code to send back, if this is the handshake of Event Grid's own schema. Its `validationUrl` is never fetched. */
export function validationCodeIn(event: unknown): string | undefined {
  const isValidation = typeOf(event)?.toLowerCase() === 'microsoft.eventgrid.subscriptionvalidationevent';
  return isValidation ? textAt(event, 'data', 'validationCode') : undefined;
}

/** With no `names`, any event subscription that has the credentials may subscribe. */
export function checkSubscriber(headers: IncomingHttpHeaders, names: string[]): void {
  const given = String(headers['aeg-subscription-name'] ?? '').toLowerCase();
  if (names.length === 0 || names.some((name) => name.toLowerCase() === given)) return;
  throw new UnauthorizedError('"aeg-subscription-name" is not in this source\'s "eventSubscriptions"');
}

/** The CloudEvents handshake. It needs no credentials, as it grants nothing: each event must still bring them. */
export function allowOrigin(headers: IncomingHttpHeaders): Record<string, string> {
  const origin = String(headers['webhook-request-origin'] ?? '');
  if (!/^[a-z0-9][a-z0-9.-]{0,252}$/i.test(origin))
    throw new InputError('the handshake needs a host name in "WebHook-Request-Origin"');
  return { 'WebHook-Allowed-Origin': origin, 'WebHook-Allowed-Rate': '*', Allow: 'POST' };
}
