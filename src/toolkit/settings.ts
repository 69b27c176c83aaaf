import Type, { type TObject, type TProperties, type TSchemaOptions, type TString } from 'typebox';
import { parseEndpoint, parseNetwork } from '../model/addresses.js';
import { parseHostName } from '../model/names.js';
import { DAY, formatDuration, parseDuration } from '../model/time.js';

/** What every program needs, and no secret. */
export const BASIC_VARIABLES = ['PATH', 'HOME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];

/** A mapping in which an unknown key is an error. */
export function Section<Properties extends TProperties>(
  properties: Properties,
  options: TSchemaOptions = {},
): TObject<Properties> {
  return Type.Object(properties, { ...options, additionalProperties: false });
}

const parsers = new Map<string, (text: string) => unknown>();

/** The parser behind each `format` that `Parsed` has declared. */
export const formats: ReadonlyMap<string, (text: string) => unknown> = parsers;

/**
 * Declares a kind of string that `parse` must accept. The loader reports what `parse` throws, with the line,
 * so a factory can parse the same string without a care.
 */
export function Parsed(
  format: string,
  parse: (text: string) => unknown,
): (options?: TSchemaOptions) => TString {
  parsers.set(format, parse);
  return (options = {}) => Type.String({ ...options, format });
}

const LONGEST_PERIOD = 24 * DAY;

/** Zero would turn the brake off, or make a timer spin. A timer cannot be set much further ahead than the longest. */
function parsePeriod(text: string): number {
  const period = parseDuration(text);
  if (period > 0 && period <= LONGEST_PERIOD) return period;
  throw new Error(`must be more than 0, and at most ${formatDuration(LONGEST_PERIOD)}`);
}

export const Period = Parsed('period', parsePeriod);
export const Duration = Parsed('time-span', parseDuration);
export const HostName = Parsed('host-name', parseHostName);
export const Cidr = Parsed('network', parseNetwork);
export const DnsServer = Parsed('dns-server', (text) => parseEndpoint(text, 53));

/** A value that is kept out of logs and error messages. */
export function Secret(options: TSchemaOptions = {}): TString {
  return Type.String({ minLength: 1, ...options, writeOnly: true });
}

/** A header's value, which is a secret unless the header is known to hold none. */
export function HeaderValue(): TString {
  return Secret({ format: 'header' });
}

/** A path, which the loader makes absolute from the config file's folder. */
export function Path(options: TSchemaOptions = {}): TString {
  return Type.String({ minLength: 1, ...options, format: 'path' });
}
