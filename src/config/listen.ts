import { type Endpoint, parseEndpoint } from '../model/addresses.js';

export const DEFAULT_LISTEN = '127.0.0.1:8470';

/** A port alone listens on loopback. */
export function parseListen(text: string): Endpoint {
  return parseEndpoint(/^\d+$/.test(text.trim()) ? `127.0.0.1:${text.trim()}` : text);
}
