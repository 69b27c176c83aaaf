// What the systems' `starter.ts` files share.

import { accessSync, constants, statSync } from 'node:fs';
import { isIP } from 'node:net';
import { resolve } from 'node:path';
import { causeOf, readSecretFile } from '../config/secret-files.js';
import type { StarterOption } from '../contracts/starter.js';
import { formatEndpoint, isHostAddress, parseEndpoint } from '../model/addresses.js';
import { InputError, messageOf } from '../model/errors.js';
import { parseZoneName } from '../model/names.js';
import { inField } from '../model/text.js';

export const ZONE_OPTION: StarterOption = [
  '--zone <zones...>',
  'more zones beside the domain, such as reverse zones',
];

export function zonesOf(domain: string, others: string[] = []): string[] {
  return [...new Set([domain, ...others.map((zone) => inField('--zone', () => parseZoneName(zone)))])];
}

/** A URL stands as it is. A host gets the system's usual scheme and port. */
export function urlOf(option: string, server: string, usual: { scheme: string; port: number }): string {
  // Such text must not be quoted back.
  if (server.includes('@')) throw new InputError(`${option}: it must not hold a user name or a password`);
  if (/^https?:\/\//.test(server) && URL.canParse(server)) return server;
  const endpoint = inField(option, () => parseEndpoint(server, usual.port));
  return new URL(`${usual.scheme}://${formatEndpoint(endpoint)}`).origin;
}

/** The rule that protects the server at this URL. Loopback is every machine's, and so names none. */
export function protectionOf(url: string): string[] {
  const host = new URL(url).hostname.replace(/^\[|]$/g, '');
  return host === 'localhost' || (isIP(host) && !isHostAddress(host)) ? [] : [host];
}

/** What was given may be the secret itself, so no error repeats it. */
export function readSecretOption(option: string, file: string): string {
  try {
    return readSecretFile(file);
  } catch (error) {
    throw new InputError(`${option}: ${messageOf(error).replace(file, 'the file')}`);
  }
}

/** The full path of a file that holds a secret, once that is known to be readable. */
export function secretPathOf(option: string, file: string): string {
  readSecretOption(option, file);
  return resolve(file);
}

/** The same for any file. A bundle of authorities may be far larger than a secret. */
export function readablePathOf(option: string, file: string): string {
  try {
    accessSync(file, constants.R_OK);
  } catch (error) {
    throw new InputError(`${option}: the file cannot be read: ${causeOf(error)}`);
  }
  const stats = statSync(file);
  if (!stats.isFile()) throw new InputError(`${option}: it is not a file`);
  if (stats.size === 0) throw new InputError(`${option}: the file is empty`);
  return resolve(file);
}
