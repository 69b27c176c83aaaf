import querystring from 'node:querystring';
import { InputError } from '../../model/errors.js';

const PORTS = { amqp: 5672, amqps: 5671 };

/** In seconds. With the broker's 60, a silent link would be noticed after three minutes. */
const HEARTBEAT = 15;

/** What a broker's URL says, as amqplib takes it. */
interface BrokerAddress {
  protocol: keyof typeof PORTS;
  hostname: string;
  port: number;
  /** Still URL-encoded. */
  vhost: string;
  username?: string;
  password?: string;
  heartbeat: number;
}

/** No error repeats the URL, which may hold a password. */
export function parseBrokerUrl(text: string): BrokerAddress {
  const url = /^amqps?:\/\/[^/]/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  // A second "@" comes of Nova's list of brokers. One after the host comes of a bare "/", "?" or "#" in the password,
  // whose start would pass for the port, and be shown.
  if (!url || /@.*,.*@/.test(text) || (url.pathname + url.search + url.hash).includes('@')) {
    throw new InputError(
      "expected one broker's URL, such as amqps://user:password@host:5671/vhost, with the password URL-encoded",
    );
  }
  const heartbeat = url.searchParams.get('heartbeat') ?? String(HEARTBEAT);
  if (!/^\d{1,4}$/.test(heartbeat)) throw new InputError('its heartbeat must be a number of seconds');

  const protocol = url.protocol === 'amqps:' ? 'amqps' : 'amqp';
  return {
    protocol,
    hostname: url.hostname.replace(/^\[|]$/g, ''),
    port: Number(url.port) || PORTS[protocol],
    vhost: url.pathname.slice(1),
    username: querystring.unescape(url.username) || undefined,
    password: querystring.unescape(url.password) || undefined,
    heartbeat: Number(heartbeat),
  };
}
