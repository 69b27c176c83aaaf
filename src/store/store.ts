import type { Logger } from 'pino';
import type { KeyValueStore } from '../contracts/part-context.js';
import { messageOf } from '../model/errors.js';
import type { Clock } from '../model/time.js';
import { AddressIndex } from './addresses.js';
import { Archive } from './archive.js';
import { AuditIndex } from './audit.js';
import { Backfill } from './backfill.js';
import { Connection, type RedisAddress, StoreUnavailableError, UnfitStoreError } from './connection.js';
import { Controls } from './controls.js';
import { Directory } from './directory.js';
import { Filer, type IntakeRules } from './filer.js';
import { Heartbeat, type HeartbeatOptions } from './heartbeat.js';
import { Hosts } from './hosts.js';
import { admit, assertReadable, type Tolerance } from './inspection.js';
import { RedisKeyValueStore } from './key-values.js';
import { FORMAT_VERSION, keys } from './keys.js';
import { Leases } from './leases.js';
import { LeftoverStore } from './leftovers.js';
import { Listings } from './listings.js';
import { Locks } from './locks.js';
import { LossWatch } from './losses.js';
import { Notices } from './notices.js';
import { Outlook } from './outlook.js';
import { Replicas } from './replicas.js';
import { Sweeps } from './sweeps.js';
import { Vitals } from './vitals.js';

interface StoreOptions extends Tolerance, IntakeRules, HeartbeatOptions {
  address: RedisAddress;
  /** It is not stamped, nor tried for writes, and does not count as one of a service's connections. */
  onlyReads?: true;
}

/** Everything that sexton keeps. Each method throws `StoreUnavailableError` while Redis cannot be used. */
export class Store {
  readonly filer: Filer;
  readonly hosts: Hosts;
  readonly directory: Directory;
  readonly leases: Leases;
  readonly heartbeat: Heartbeat;
  readonly controls: Controls;
  readonly archive: Archive;
  readonly locks: Locks;
  readonly sweeps: Sweeps;
  readonly listings: Listings;
  readonly vitals: Vitals;
  readonly notices: Notices;
  readonly leftovers: LeftoverStore;
  readonly addresses: AddressIndex;
  readonly audit: AuditIndex;
  readonly backfill: Backfill;
  readonly outlook: Outlook;
  private readonly connection: Connection;
  private readonly replicas: Replicas;
  private readonly losses: LossWatch;
  private readonly rules: IntakeRules;

  private constructor(options: StoreOptions, now: Clock, log: Logger) {
    const connection = new Connection(
      options.address,
      (client) => (options.onlyReads ? assertReadable(client) : admit(client, options, this.replicas, log)),
      log,
      options.onlyReads && 'sexton-reader',
    );
    this.connection = connection;
    this.rules = { ...options };
    this.replicas = new Replicas(connection, options, log);
    this.losses = new LossWatch(connection, now, log);
    this.filer = new Filer(connection, this.replicas, now, this.rules);
    this.hosts = new Hosts(connection, this.replicas, now);
    this.directory = new Directory(connection, now);
    this.heartbeat = new Heartbeat(connection, this.replicas, options, now, log);
    this.leases = new Leases(connection, this.replicas, this.heartbeat, this.losses, now, this.rules);
    this.controls = new Controls(connection, this.replicas, this.losses, now, log);
    this.locks = new Locks(connection, this.replicas, this.losses, now);
    this.listings = new Listings(connection);
    this.sweeps = new Sweeps(connection);
    this.vitals = new Vitals(connection);
    this.notices = new Notices(connection, now);
    this.leftovers = new LeftoverStore(connection, this.replicas, now);
    this.addresses = new AddressIndex(connection);
    this.audit = new AuditIndex(connection, now);
    this.backfill = new Backfill(connection, this.hosts, this.controls);
    this.outlook = new Outlook(connection);
    this.archive = new Archive(connection, this.hosts, now, log);
  }

  /** Refuses a Redis that is unfit. One that is merely away is waited for in the background. */
  static async open(options: StoreOptions, now: Clock, log: Logger): Promise<Store> {
    const store = new Store(options, now, log);
    await store.connection.firstAttempt();
    await store.assertWritable().catch((error: unknown) => {
      if (!(error instanceof UnfitStoreError)) return;
      store.close();
      throw error;
    });
    // Before any event is taken, so that none of today's counts as older than a gap.
    await store.heartbeat.beat().catch(() => {});
    await store.losses.look().catch(() => {});
    return store;
  }

  /** For a command that runs with no service. It leaves no trace in Redis, and fails at once if that is away. */
  static async openToRead(address: RedisAddress, now: Clock, log: Logger): Promise<Store> {
    const unused = { allowEviction: true, backlogLimit: 0, leaders: {}, isWorker: false };
    const store = new Store({ address, onlyReads: true, ...unused }, now, log);
    await store.connection.firstAttempt();
    await store.controls.isPaused().catch((error: unknown) => {
      store.close();
      throw new StoreUnavailableError(`the ledger cannot be read: ${messageOf(error)}`);
    });
    return store;
  }

  get address(): RedisAddress {
    return this.connection.address;
  }

  /** For a reload. They hold from the next write on. */
  useRules(rules: IntakeRules): void {
    Object.assign(this.rules, rules);
  }

  keyValues<Value>(name: string): KeyValueStore<Value> {
    return new RedisKeyValueStore(this.connection, this.replicas, name);
  }

  /** Looks for what changes under an open connection: data that is lost, and replicas that are added. */
  async watch(): Promise<void> {
    await this.losses.look();
    await this.connection.use((redis) => this.replicas.review(redis));
  }

  /** A write, since a replica, or a Redis that is out of memory or disk, still answers PING. */
  async assertWritable(): Promise<void> {
    await this.replicas.confirm(() =>
      this.connection.use((redis) => redis.hsetnx(keys.control, 'format', FORMAT_VERSION)),
    );
  }

  close(): void {
    this.connection.close();
  }
}
