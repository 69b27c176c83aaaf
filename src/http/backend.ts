import type { Request } from 'express';
import type { Source } from '../contracts/source.js';
import type { Intake, Origin } from '../engine/intake.js';
import type { Operator } from '../engine/operator.js';
import type { EventSummary, Reports } from '../engine/reports.js';
import type { Waiting } from '../engine/waiting.js';
import { quote } from '../model/errors.js';
import { parseHostName } from '../model/names.js';
import { inField } from '../model/text.js';
import type { Clock } from '../model/time.js';
import { NotFoundError } from './errors.js';

export interface ConfiguredSource extends Origin {
  source: Source;
}

/** What the routes stand on. */
export interface Backend {
  domain: string | undefined;
  adminToken: string | undefined;
  sources: Map<string, ConfiguredSource>;
  /** How an operator's own events are read, where they name no source. */
  defaultSource: ConfiguredSource;
  intake: Intake;
  waiting: Waiting;
  reports: Reports;
  operator: Operator;
  now: Clock;
}

export function sourceNamed({ sources }: Backend, name: string): ConfiguredSource {
  const source = sources.get(name);
  if (!source) throw new NotFoundError(`there is no source named ${quote(name)}`);
  return source;
}

/** Blocks for as long as `?wait=` asked, or until the caller hangs up. */
export function settled<T extends EventSummary>(
  { waiting }: Backend,
  request: Request,
  events: T[],
  wait: number,
): Promise<T[]> {
  return waiting.settled(events, wait, () => !request.socket.destroyed);
}

export function hostIn({ domain }: Backend, request: Request<{ name: string }>): string {
  return inField('name', () => parseHostName(request.params.name, domain));
}
