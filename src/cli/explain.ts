import type { IncomingHttpHeaders } from 'node:http';
import type { Parts } from '../app/parts.js';
import type { Received } from '../contracts/source.js';
import type { ConfiguredSource } from '../http/backend.js';
import { whyNotAllowed } from '../model/allowed.js';
import { InputError, quote } from '../model/errors.js';
import type { IncomingEvent } from '../model/events.js';
import { formatTime } from '../model/time.js';
import { indent } from './render.js';
import type { Session } from './session.js';

/** Shows how a source would read a saved body. It needs the config alone, and connects to nothing. */
export async function explain(
  session: Session,
  body: Buffer,
  { source, header = [] }: { source?: string; header?: string[] },
): Promise<void> {
  const headers: IncomingHttpHeaders = Object.fromEntries(header.map(parseHeader));
  const { pino } = await import('pino');
  const { loadConfig } = await import('../config/load.js');
  const { catalog } = await import('../app/catalog.js');
  const { createParts, withoutLocks } = await import('../app/parts.js');

  const config = loadConfig(session.configPath, catalog);
  const parts = createParts(config, pino({ level: 'silent' }), withoutLocks);
  try {
    const origin = source === undefined ? parts.defaultSource : sourceNamed(source, parts);
    if (!origin.source.read) throw new InputError(`--source: ${origin.name} reads no saved events`);
    const {
      incomingEvents,
      ignored,
      reasons = [],
      reply,
    } = await origin.source.read(body, Date.now(), headers);
    const events = incomingEvents.map((incoming) => ({
      ...toEvent(incoming),
      forbidden: origin.allow && whyNotAllowed(origin.allow, incoming),
    }));
    session.print({ source: origin.name, events, ignored, reasons, reply }, () => [
      ...events.flatMap(describeEvent),
      ...describeIgnored({ ignored, reasons }),
      ...(reply ? [`reply: ${JSON.stringify(reply)}`] : []),
      `${origin.name} reads ${events.length} and ignores ${ignored}. Nothing was sent.`,
    ]);
  } finally {
    await parts.close();
  }
}

/** A line for each reason, and one for the messages that came with none. */
export function describeIgnored({ ignored, reasons = [] }: Pick<Received, 'ignored' | 'reasons'>): string[] {
  const unexplained = ignored - reasons.length;
  const rest = unexplained === 1 ? '1 message that announces' : `${unexplained} messages that announce`;
  return [...reasons, ...(unexplained > 0 ? [`${rest} nothing`] : [])].map((reason) => `ignored: ${reason}`);
}

function parseHeader(text: string): [string, string] {
  const [, name, value = ''] = /^\s*([\w-]+)\s*:(.*)$/.exec(text) ?? [];
  // It is not quoted, since it may be a credential.
  if (name === undefined) throw new InputError('--header: expected "Name: value"');
  return [name.toLowerCase(), value.trim()];
}

function sourceNamed(name: string, { sources }: Parts): ConfiguredSource {
  const source = sources.get(name);
  if (source) return source;
  const known = [...sources.keys()].join(', ') || 'none';
  throw new InputError(`--source: there is none named ${quote(name)} (configured: ${known})`);
}

/** As in the API, what is unknown is null. */
function toEvent({ type, name, instanceId, addresses, time, senderId, system }: IncomingEvent) {
  return {
    type,
    name: name ?? null,
    instanceId: instanceId ?? null,
    addresses,
    time: time === undefined ? null : formatTime(time),
    senderId: senderId ?? null,
    system: system ?? null,
  };
}

function describeEvent(event: ReturnType<typeof toEvent> & { forbidden?: string }): string[] {
  const { type, name, instanceId, addresses, time, senderId, system, forbidden } = event;
  const details = [
    `time: ${time ?? 'none, so its arrival counts'}`,
    `sender's id: ${senderId ?? 'none in the body'}`,
    ...(system === null ? [] : [`system: ${system}`]),
    ...(name === null ? ['name: none, so it must be learned from the instance id'] : []),
    ...(forbidden ? [`forbidden: ${forbidden}`] : []),
  ];
  return [
    [type, name, instanceId, ...addresses].filter((part) => part !== null).join(' '),
    ...indent(details),
  ];
}
