import type { Logger } from 'pino';
import { slots } from '../async/batch.js';
import { awaitsBrake, hasChangedAnything, isHeldByBrake } from '../model/brake.js';
import { decide, type Instruction } from '../model/decisions.js';
import type { Action, Attribution, Claim } from '../model/events.js';
import { type HostRecord, openClaimsOf, resultsOf } from '../model/host.js';
import { newEventId } from '../model/ids.js';
import { isOpen, type OpenStatus } from '../model/results.js';
import { isNarrow, type Selection, selectsHost } from '../model/selection.js';
import type { Clock } from '../model/time.js';
import type { OperatorAction } from '../store/controls.js';
import type { Store } from '../store/store.js';
import { burstUnderWay } from './reports/brake.js';
import { type Gone, goneAmong } from './reports/gone.js';
import type { Queues } from './scheduler/queues.js';

/** `brake` is only what the brake holds, on every host. */
type Scope = { host: string } | { event: string } | 'all' | 'brake';

export interface Order extends Attribution, Selection {
  action: Action;
  scope: Scope;
  /** For `discard`: only the events that have work in one of these. */
  status?: OpenStatus[];
  /** For `discard`: and only those whose status as a whole is one of them. */
  only?: boolean;
  /** For `discard`: also take back what is still waiting its turn. */
  pending?: boolean;
}

/** What has become of the brake's trip. It is `none` if there was none. */
export type TripOutcome = 'reset' | 'stays' | 'none';

/** Work that a discard was not asked to end, and ended, as it takes an event back from all handlers. */
export interface OtherWork {
  id: string;
  name: string;
  handler: string;
  status: OpenStatus;
}

export interface Outcome {
  /** The ids of the events that it applied to. */
  events: string[];
  /** Only for a discard. */
  discards: Discard[];
}

/** A claim under one name, as it stood when it was discarded. */
interface Discard {
  name: string;
  claim: Pick<Claim, 'id' | 'source' | 'arrived'>;
  /** The brake held it, or it had yet to come to the brake. */
  wasAtBrake: boolean;
  hadChangedAnything: boolean;
  alongside: OtherWork[];
}

const HOSTS_AT_ONCE = 512;

/** What an operator can do. Each action goes into the history, with who did it and why. */
export class Operator {
  constructor(
    private readonly store: Store,
    private readonly queues: Queues,
    private readonly now: Clock,
    private readonly log: Logger,
  ) {}

  /** On a host, an event, or all hosts. */
  async carryOut(order: Order & { scope: Exclude<Scope, 'brake'> }): Promise<Outcome> {
    const { action, scope } = order;
    const isWhole = scope === 'all' && !isNarrow(order) && order.status === undefined;
    // The brake is reset first, so that nothing it holds meanwhile is passed over.
    if (isWhole) await this.record(`${action} all`, order);
    const outcome = await this.decide(order);
    if (scope === 'all' && !isWhole && outcome.events.length > 0) await this.record(`${action} some`, order);
    return outcome;
  }

  /**
   * Takes only what the brake holds. A narrowed order leaves it tripped, since the sender that tripped it may
   * still be sending, and a reset would give that one a whole new burst.
   */
  async answerBrake(
    order: Omit<Order, 'scope' | 'status'> & { action: 'release' | 'discard' },
    per: number,
  ): Promise<Outcome & { trip: TripOutcome }> {
    const burstAfter = burstUnderWay(await this.store.controls.latestTrip(per));
    const action = `brake ${order.action}` as const;
    const isWhole = !isNarrow(order);
    const wasReset = isWhole && (await this.record(action, order));
    const outcome = await this.decide({ ...order, scope: 'brake' }, burstAfter);
    if (!isWhole && outcome.events.length > 0) await this.record(action, order);
    if (wasReset) return { ...outcome, trip: 'reset' };
    return { ...outcome, trip: isWhole || burstAfter === undefined ? 'none' : 'stays' };
  }

  /** Lets new events pass again. What the brake holds stays held. */
  async resetBrake({ reason, by }: Attribution): Promise<TripOutcome> {
    const wasReset = await this.record('brake reset', { reason, by });
    this.log.info({ action: 'brake reset', reason, by }, 'operator action');
    return wasReset ? 'reset' : 'none';
  }

  /** Lets so many hosts past the brake, whose events arrive within `duration`. It replaces any allowance before it. */
  async allow(hosts: number, duration: number, { reason, by }: Attribution): Promise<void> {
    const allowance = { action: 'brake allow', hosts, for: duration, reason, by } as const;
    await this.store.controls.perform({ time: this.now(), ...allowance });
    this.log.info(allowance, 'operator action');
  }

  /** While paused, events are still stored, and no change is started. */
  async setPaused(action: 'pause' | 'resume', { reason, by }: Attribution): Promise<void> {
    await this.record(action, { reason, by });
    this.log.info({ action, reason, by }, 'operator action');
  }

  /**
   * What a discard comes too late for: what its own events had removed and, if it was of many hosts, what their
   * sources' other events in the same burst had.
   */
  async goneBefore(discards: Discard[], order: Pick<Order, 'scope' | 'match'>, per: number): Promise<Gone> {
    const burst = typeof order.scope === 'string' ? discards.filter(({ wasAtBrake }) => wasAtBrake) : [];
    const sources = new Set(burst.map(({ claim }) => claim.source));
    const [after, until] = await this.spanAround(burst, per);
    const passed = burst.length > 0 ? await this.store.controls.passedBrake(after, until) : [];

    const begun = discards.filter(({ hadChangedAnything }) => hadChangedAnything);
    const own = new Set(begun.map(({ claim }) => claim.id));
    return goneAmong(
      [...passed.filter((name) => selectsHost(order, name)), ...begun.map(({ name }) => name)],
      ({ id, source, arrived }) =>
        own.has(id) || (sources.has(source) && after < arrived && arrived <= until),
      this.store.hosts,
    );
  }

  /** When the events of their burst arrived. If they came during a trip, that goes back to the burst that tripped it. */
  private async spanAround(discards: Discard[], per: number): Promise<[after: number, until: number]> {
    const arrivals = discards.map(({ claim }) => claim.arrived).sort((a, b) => a - b);
    const [first = 0, last = 0] = [arrivals[0], arrivals.at(-1)];
    const trip = await this.store.controls.latestTrip(per);
    const isOfTrip = trip !== undefined && first <= (trip.resetAt ?? first);
    return [Math.min(first - per, isOfTrip ? trip.burstAfter : first), last + per];
  }

  /** Says whether it has ended a trip of the brake. */
  private record(
    action: OperatorAction['action'],
    { reason, by, source, match }: Attribution & Selection,
  ): Promise<boolean> {
    return this.store.controls.perform({ time: this.now(), action, source, match: match?.text, reason, by });
  }

  private async decide(order: Order, burstAfter?: number): Promise<Outcome> {
    const { action, scope, source, match, reason, by } = order;
    const instruction: Instruction = {
      action,
      statuses: statusesFor(order),
      only: order.only,
      source,
      reason,
      by,
      event: typeof scope === 'object' && 'event' in scope ? scope.event : undefined,
      // An order for many hosts must not remove every machine that still shows life.
      endsWait: action === 'release' && typeof scope === 'object',
      brake: scope === 'brake' ? { burstAfter } : undefined,
    };
    const outcomes = await this.decideIn(order, instruction);
    // An event that is still being filed under its id's names would be pending at the rest of them, and be carried out.
    if (instruction.statuses.includes('pending')) {
      const wakes = await this.store.filer.finishSpreading();
      for (const outcome of await this.decideIn(order, instruction)) outcomes.push(outcome);
      await this.queues.wake(wakes);
    }
    const events = [...new Set(outcomes.flatMap(({ events }) => events))];
    this.log.info(
      { action, scope, source, match: match?.text, reason, by, events: events.length },
      'operator action',
    );
    return { events, discards: outcomes.flatMap(({ discards }) => discards) };
  }

  private async decideIn(order: Order, instruction: Instruction): Promise<Outcome[]> {
    const inTurn = slots(HOSTS_AT_ONCE);
    const all = await this.hostsIn(order.scope, instruction.statuses);
    const hosts = all.filter((name) => selectsHost(order, name));
    return Promise.all(hosts.map((host) => inTurn(() => this.decideOn(host, instruction))));
  }

  private async hostsIn(scope: Scope, statuses: readonly OpenStatus[]): Promise<string[]> {
    if (typeof scope === 'string') return this.store.hosts.withStatus(statuses);
    return 'host' in scope ? [scope.host] : (await this.store.hosts.locate([scope.event])).flat();
  }

  private async decideOn(name: string, instruction: Instruction): Promise<Outcome> {
    for (;;) {
      const host = await this.store.hosts.read(name);
      const now = this.now();
      const ruling = decide(host, instruction, newEventId(now), now);
      if (!ruling) return { events: [], discards: [] };
      const events = ruling.decision.targets;
      const discards = instruction.action === 'discard' ? discardsAt(host, events, instruction.statuses) : [];
      const wakes = await this.store.hosts.decide({ ...ruling, host });
      if (!wakes) continue;
      await this.queues.wake(wakes);
      return { events, discards };
    }
  }
}

function statusesFor({ action, scope, status, pending }: Order): OpenStatus[] {
  if (action === 'release') return ['held'];
  if (action === 'retry') return ['failed'];
  // Failed and unresolved events are mostly true deaths, so they go only when pointed at.
  const stuck: OpenStatus[] =
    status ?? (typeof scope === 'string' ? ['held'] : ['held', 'failed', 'unresolved']);
  return pending ? [...stuck, 'pending'] : stuck;
}

function discardsAt(host: HostRecord, events: string[], asked: readonly OpenStatus[]): Discard[] {
  const { name } = host;
  const taken = new Set(events);
  return openClaimsOf(host)
    .filter(({ id }) => taken.has(id))
    .map((claim) => {
      const { id, source, arrived } = claim;
      return {
        name,
        claim: { id, source, arrived },
        wasAtBrake: isHeldByBrake(host, claim) || awaitsBrake(host, claim),
        hadChangedAnything: hasChangedAnything(host, claim),
        // Work that only waits for the rest is no news.
        alongside: resultsOf(host, claim).flatMap(([handler, { status, derived }]) =>
          isOpen(status) && !derived && !asked.includes(status) ? [{ id, name, handler, status }] : [],
        ),
      };
    });
}
