import type { Logger } from 'pino';
import { batched } from '../async/batch.js';
import { isClaim, type LedgerEvent } from '../model/events.js';
import { inFleetUntil } from '../model/fleet.js';
import { CROWDED, type HostRecord, keyFor, ledgerOf, NO_HANDLER, openClaimsOf } from '../model/host.js';
import { deathsOf } from '../model/ledger/machine.js';
import { chunksOf } from '../model/lists.js';
import { copiesAmong } from '../model/repeats.js';
import { bareResult } from '../model/results.js';
import { expiredIn, finishedIn, nextTidying, RETENTION, surplusOf } from '../model/surplus.js';
import { type Clock, MINUTE, SECOND } from '../model/time.js';
import type { Connection } from './connection.js';
import { Directory } from './directory.js';
import type { Hosts } from './hosts.js';
import { keys } from './keys.js';

const HOSTS_A_ROUND = 200;
const EXPIRED = bareResult('skipped', 'no event ever gave a name for this instance id');
const BRAKE_KEYS = [keys.admitted, keys.taken, keys.allowed, keys.scaledIn, keys.trips, keys.fleet];

/** Moves settled events out of the way, and forgets them after the retention. `append.lua` recalls them at need. */
export class Archive {
  private readonly fleetCount: FleetCount;

  constructor(
    private readonly connection: Connection,
    private readonly hosts: Hosts,
    private readonly now: Clock,
    private readonly log: Logger,
  ) {
    this.fleetCount = new FleetCount(connection, hosts, now);
  }

  /** Tidies some of the hosts that are due. Any number of processes may do so at once. */
  async tidy(): Promise<void> {
    await this.fleetCount.update();
    const now = this.now();
    const [due] = await this.connection.use((redis) =>
      Promise.all([
        redis.zrangebyscore(keys.tidy, '-inf', now, 'LIMIT', 0, HOSTS_A_ROUND),
        ...BRAKE_KEYS.map((key) => redis.zremrangebyscore(key, '-inf', now - RETENTION)),
      ]),
    );
    await this.tidyAll(due);
  }

  readonly isCrowded = batched((names: string[]) => this.areCrowded(names), { size: 256, concurrency: 2 });

  /** Tidies a host ahead of its turn. Callers who ask at the same time share that. */
  readonly tidyNow = batched((names: string[]) => this.tidyAll(names), { size: 256, concurrency: 1 });

  private areCrowded(names: string[]): Promise<boolean[]> {
    return this.connection.use((redis) =>
      Promise.all(names.map(async (name) => Number(await redis.hget(keys.host(name), 'n')) > CROWDED)),
    );
  }

  private async tidyAll(names: string[]): Promise<undefined[]> {
    const now = this.now();
    await Promise.all(
      [...new Set(names)].map(async (name) => this.tidyHost(await this.hosts.read(name), now)),
    );
    return names.map(() => undefined);
  }

  private async tidyHost(stored: HostRecord, now: number): Promise<void> {
    const expired = expiredIn(stored, now);
    const host = { ...stored, results: new Map(stored.results) };
    for (const { id } of expired) host.results.set(keyFor(id, NO_HANDLER), EXPIRED);
    const surplus = surplusOf(host, now);
    const leaving = new Set(surplus);
    const staying = host.events.filter((event) => !leaving.has(event));
    const repeats = copiesAmong(surplus, host);
    const others = surplus.filter((event) => !repeats.has(event));
    const stayingIds = instanceIdsIn(staying);
    const leavingIds = [...instanceIdsIn(surplus)].filter((id) => !stayingIds.has(id));
    const replaced = ledgerOf(host).lives.filter((life) => life.replacedBy && deathsOf(life).length === 0);
    const isTidied = await this.connection.run<number>('tidy', {
      ...placeInFleet(surplus.length > 0 ? { ...host, events: staying } : host, now),
      retention: RETENTION,
      expired: expired.map(({ id }) => id),
      expiredResult: JSON.stringify(EXPIRED),
      events: others.map(({ id }) => id),
      reach: latestTimeOf(others),
      repeats: [...repeats].map(({ id }) => id),
      // Just short of their time, or each further repeat would recall them all.
      repeatsReach: latestTimeOf([...repeats]) - 1,
      finished: finishedIn(host).map(({ id }) => id),
      leavingIds,
      replacedIds: replaced.flatMap(({ instanceIds }) => instanceIds).filter((id) => !stayingIds.has(id)),
      next: nextTidying(host, surplus, now),
    });
    for (const { id, type, source, instanceId } of isTidied ? expired : [])
      this.log.warn({ event: id, type, source, instanceId }, 'an unresolved event has expired');
  }
}

function latestTimeOf(events: LedgerEvent[]): number {
  return events.reduce((latest, { time }) => Math.max(latest, time), 0);
}

function instanceIdsIn(events: LedgerEvent[]): Set<string> {
  return new Set(events.filter(isClaim).flatMap(({ instanceId }) => instanceId ?? []));
}

const RECOUNTS_A_ROUND = 200;

/** The pause between two looks at a host with open work, as a share of how long that has been open. */
const PAUSE_SHARE = 0.1;
const LONGEST_PAUSE = 5 * MINUTE;

/**
 * Keeps the brake's count of the fleet true. `lua/brake.lua` takes each event at its word as it is stored, but only
 * a host's whole ledger tells a late death from the holder's, or shows that a death was taken back.
 */
class FleetCount {
  constructor(
    private readonly connection: Connection,
    private readonly hosts: Hosts,
    private readonly now: Clock,
  ) {}

  /** Checks some of the hosts that are due. Any number of processes may do so at once. */
  async update(): Promise<void> {
    const isCounted = await this.connection.use((redis) => redis.hexists(keys.control, 'fleetCounted'));
    if (isCounted === 0) await this.countAll();
    await this.recount(this.now());
  }

  /** A store of format 1 has hosts and no count. */
  private async countAll(): Promise<void> {
    const { connection } = this;
    const names = await new Directory(connection, this.now).matching('');
    for (const some of chunksOf(names, RECOUNTS_A_ROUND))
      await connection.use((redis) => redis.zadd(keys.recount, ...some.flatMap((name) => [0, name])));
    let checked: number;
    do checked = await this.recount(0);
    while (checked > 0);
    await connection.use((redis) => redis.hset(keys.control, 'fleetCounted', 1));
  }

  /** A host that changes meanwhile stays due. */
  private async recount(dueBy: number): Promise<number> {
    const { connection, hosts, now } = this;
    const due = await connection.use((redis) =>
      redis.zrangebyscore(keys.recount, '-inf', dueBy, 'LIMIT', 0, RECOUNTS_A_ROUND),
    );
    await Promise.all(
      due.map(async (name) => connection.run('tidy', placeInFleet(await hosts.read(name), now()))),
    );
    return due.length;
  }
}

/** What `lua/tidy.lua` needs in order to set a host's place in the fleet. */
function placeInFleet(host: HostRecord, now: number): object {
  const until = inFleetUntil(ledgerOf(host));
  return {
    now,
    host: host.name,
    revision: host.revision,
    inFleetUntil: until === Number.POSITIVE_INFINITY ? '+inf' : until,
    recountAt: until === undefined ? undefined : nextLookAt(host, now),
  };
}

/** Until its work has ended, a death can be confirmed, refuted or discarded. */
function nextLookAt(host: HostRecord, now: number): number | undefined {
  const open = openClaimsOf(host);
  if (open.length === 0) return undefined;
  const latest = open.reduce((time, { arrived }) => Math.max(time, arrived), 0);
  return now + Math.round(Math.min(Math.max((now - latest) * PAUSE_SHARE, SECOND), LONGEST_PAUSE));
}
