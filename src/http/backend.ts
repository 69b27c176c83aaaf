import type { IncomingMessage } from 'node:http';
import type { NoteActions, PartRoute } from '../contracts/route.js';
import type { Source } from '../contracts/source.js';
import type { System } from '../contracts/system.js';
import type { Intake, Origin } from '../engine/intake/intake.js';
import type { RetireOrder } from '../engine/intake/retirement.js';
import type { LeftoverList } from '../engine/leftovers/list.js';
import type { FindReport } from '../engine/look/find.js';
import type { RetirementPreview } from '../engine/look/retirement.js';
import type { Query } from '../engine/look/search.js';
import type { Observer } from '../engine/monitoring/observer.js';
import type { StatusReader } from '../engine/monitoring/status-reader.js';
import type { Operator } from '../engine/operator.js';
import type { EventSummary, Reports } from '../engine/reports/reports.js';
import type { UnknownName } from '../engine/reports/search.js';
import type { Waiting } from '../engine/reports/waiting.js';
import type { RestoreAnswer, RestoreOrder } from '../engine/restore/restore.js';
import type { SkipOrder } from '../engine/skip.js';
import type { Sweeper } from '../engine/sweep/sweeper.js';
import type { Clock } from '../model/time.js';
import type { AccessSettings } from './access.js';

export interface ConfiguredSource extends Origin {
  source: Source;
}

export interface RoutedType {
  routes: PartRoute<unknown>[];
  parts: ReadonlyMap<string, unknown>;
}

/** What the routes stand on. */
export interface Backend {
  domain: string | undefined;
  access: AccessSettings;
  sources: Map<string, ConfiguredSource>;
  systems: Map<string, System>;
  /** Each type of system or handler that has routes, with those of it that the config has. */
  routedTypes(): Promise<RoutedType[]>;
  /** How an operator's own events are read, where they name no source. */
  defaultSource: ConfiguredSource;
  intake: Intake;
  waiting: Waiting;
  reports: Reports;
  observer: Observer;
  statusReader: StatusReader;
  operator: Operator;
  sweeper: Sweeper;
  leftovers: LeftoverList;
  restore(order: RestoreOrder): Promise<RestoreAnswer>;
  skip(order: SkipOrder): Promise<string[]>;
  unknownNames(names: string[]): Promise<Map<string, UnknownName>>;
  find(query: Query): Promise<FindReport>;
  previewRetirements(order: RetireOrder): Promise<RetirementPreview[]>;
  note: NoteActions;
  /** The OpenAPI document. */
  describeApi(): Promise<Record<string, unknown>>;
  now: Clock;
}

/** Blocks for as long as `?wait=` asked, or until the caller hangs up. */
export function settled<T extends EventSummary>(
  { waiting }: Backend,
  request: Pick<IncomingMessage, 'socket'>,
  events: T[],
  wait: number,
): Promise<T[]> {
  return waiting.settled(events, wait, () => !request.socket.destroyed);
}
