/** Those that say how to read a request. Any other may carry a key, whatever it is called. */
const PLAIN_HEADERS = [
  'accept',
  'accept-charset',
  'accept-encoding',
  'accept-language',
  'cache-control',
  'content-type',
  'prefer',
  'x-http-method',
  'x-http-method-override',
  'x-method-override',
  'x-requested-by',
  'x-requested-with',
];

/** Its value is an ordinary word, such as DELETE, and blanking that would garble the log. */
export function isPlainHeader(name: string): boolean {
  return PLAIN_HEADERS.includes(name.toLowerCase());
}

/** A server may quote a token back without the scheme before it, such as "Bearer". */
export function secretsInHeader(name: string, value: string): string[] {
  const [, token] = /^\s*\S+\s+(\S.*)$/.exec(value) ?? [];
  return token && /authorization$/i.test(name) ? [value, token] : [value];
}
